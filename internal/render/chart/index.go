package chart

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"

	"github.com/tazuna/terraform-provider-tazuna/internal/memo"
)

// index is a repository's index.yaml.
type index struct {
	text   []byte
	charts memo.Map[string, []indexEntry]
}

type indexEntry struct {
	Version string
	Digest  string
	URLs    []string
}

// digest returns the entry's digest in the form of render.Digest, or "" if it has none.
func (e indexEntry) digest() string {
	if e.Digest == "" {
		return ""
	}
	return "sha256:" + strings.ToLower(strings.TrimPrefix(e.Digest, "sha256:"))
}

func (x *index) entries(name string) ([]indexEntry, error) {
	return x.charts.Compute(name, func() ([]indexEntry, error) {
		var one map[string][]indexEntry
		if yaml.Unmarshal(section(x.text, name), &one) == nil && len(one[name]) > 0 {
			return one[name], nil
		}
		var all struct{ Entries map[string][]indexEntry }
		parsed := json.Unmarshal(x.text, &all) == nil || yaml.Unmarshal(x.text, &all) == nil
		if !parsed || all.Entries == nil {
			return nil, errors.New("its index.yaml is not the index of a chart repository")
		}
		return all.Entries[name], nil
	})
}

// section returns one chart's lines from an index that is indented as Helm writes it, or nil.
// Parsing the whole of a large index takes seconds.
func section(text []byte, name string) []byte {
	_, entries, _ := bytes.Cut(text, []byte("\nentries:"))
	start := bytes.Index(entries, []byte("\n  "+name+":\n"))
	if start < 0 {
		return nil
	}
	end := start + len(name) + len("\n  :\n")
	for line := range bytes.Lines(entries[end:]) {
		inSection := bytes.HasPrefix(line, []byte("   ")) || bytes.HasPrefix(line, []byte("  -")) || len(bytes.TrimSpace(line)) == 0
		if !inSection {
			break
		}
		end += len(line)
	}
	return entries[start:end]
}

// newest returns the position of the version that a constraint picks: an exact match of its text, or else the highest that fits.
func newest(versions []string, constraint string) (int, error) {
	if i := slices.Index(versions, constraint); i >= 0 && constraint != "" {
		return i, nil
	}
	wanted, err := semver.NewConstraint(cmp.Or(constraint, "*"))
	if err != nil {
		return 0, fmt.Errorf("%q is neither a version nor a constraint such as ^1.2.0", constraint)
	}
	var best, highest *semver.Version
	position := 0
	for i, text := range versions {
		version, err := semver.NewVersion(text)
		if err != nil {
			continue
		}
		if highest == nil || version.GreaterThan(highest) {
			highest = version
		}
		if wanted.Check(version) && (best == nil || version.GreaterThan(best)) {
			best, position = version, i
		}
	}
	switch {
	case highest == nil:
		return 0, errors.New("it has no versions")
	case best == nil:
		return 0, fmt.Errorf("no version fits %q; the newest is %s", cmp.Or(constraint, "*"), highest.Original())
	}
	return position, nil
}
