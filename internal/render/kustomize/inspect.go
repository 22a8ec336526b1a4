package kustomize

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/types"
)

// gitAddress matches what kustomize would clone.
var gitAddress = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?is)^(git::)?((ssh|https?|file)://|github\.com[/:]|[a-z][a-z0-9-]*@.*[/:])`)
})

// inspect looks at a kustomization before kustomize acts on it, because
// kustomize fetches URLs and sets its schema with no hook of ours in between.
// It returns the text that kustomize should see.
func (f *files) inspect(dir, file string, content []byte) ([]byte, error) {
	if err := f.checkAliases(content); err != nil {
		return nil, err
	}
	f.secrets.scan(content)
	var k types.Kustomization
	if err := k.Unmarshal(content); err != nil {
		f.secrets.found = f.secrets.found || bytes.Contains(bytes.ToLower(content), []byte("secret"))
		return nil, f.explain(err)
	}
	dated := len(k.Bases)+len(k.ImageTags)+len(k.CommonLabels) > 0
	k.FixKustomization()
	if len(k.OpenAPI) > 0 && !f.alone {
		return nil, errNeedsOwnSchema
	}
	if len(k.HelmCharts) > 0 {
		return nil, errors.New("helmCharts is not supported; move the chart to a manifest of type helmfile")
	}
	f.origins.expect(f.short(file), dir, k.Resources)

	plugins := slices.Concat(k.Generators, k.Transformers, k.Validators)
	err := errors.Join(
		f.checkBases(dir, slices.Concat(k.Resources, k.Components, plugins)),
		f.checkURLs(loadedFiles(&k)),
	)
	if err != nil {
		return nil, err
	}
	for _, generator := range k.SecretGenerator {
		f.noteGenerator(dir, generator.KvPairSources)
	}
	for _, plugin := range plugins {
		if err := f.inspectPlugin(dir, plugin); err != nil {
			return nil, err
		}
	}
	if !f.alone && (len(plugins) > 0 || f.merges(dir, &k)) {
		schema.load()
	}
	if !dated {
		return content, nil
	}
	// kustomize complains of dated fields on standard error. These have exact successors.
	if len(k.CommonLabels) > 0 {
		k.Labels, k.CommonLabels = append(k.Labels, types.Label{Pairs: k.CommonLabels, IncludeSelectors: true}), nil
	}
	return json.Marshal(k)
}

// loadedFiles lists the references that kustomize fetches if they are URLs.
func loadedFiles(k *types.Kustomization) []string {
	references := slices.Concat(k.Crds, k.Configurations, []string{k.OpenAPI["path"]})
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) {
		references = append(references, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge {
		references = append(references, string(patch))
	}
	for _, replacement := range k.Replacements {
		references = append(references, replacement.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		references = slices.Concat(references, generator.EnvSources, generator.FileSources)
	}
	for _, generator := range k.SecretGenerator {
		references = slices.Concat(references, generator.EnvSources, generator.FileSources)
	}
	return references
}

func (f *files) checkBases(dir string, references []string) error {
	for _, reference := range references {
		if !gitAddress().MatchString(reference) && !isURL(reference) {
			continue
		}
		// kustomize tries a local file first, but clones if that does not parse.
		if f.artifact == "" && !isURL(reference) {
			if _, name, _ := f.resolve(filepath.Join(dir, reference)); name != "" {
				continue
			}
		}
		if err := f.allowRemote(reference); err != nil {
			return err
		}
	}
	return nil
}

func (f *files) checkURLs(references []string) error {
	for _, reference := range references {
		// A generator's file may be written as key=path.
		if _, path, _ := strings.Cut(reference, "="); isURL(path) {
			reference = path
		}
		if isURL(reference) {
			if err := f.allowRemote(reference); err != nil {
				return err
			}
		}
	}
	return nil
}

func isURL(reference string) bool {
	parsed, err := url.Parse(reference)
	return err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

// ErrOffline is in the error of a build that needs a remote file and may not fetch it.
var ErrOffline = errors.New("the provider is offline")

func (f *files) allowRemote(reference string) error {
	f.remote = true
	reference, _, _ = strings.Cut(withoutCredentials(reference), "?")
	switch {
	case f.artifact != "":
		return fmt.Errorf("%s is remote, and an artifact may use only its own files; copy it into the artifact", reference)
	case f.offline:
		return fmt.Errorf("%s is remote, and %w; keep a local copy, or unset offline", reference, ErrOffline)
	}
	return nil
}

// inspectPlugin checks an entry of generators, transformers or validators: the
// configuration of built-in plugins, inline or in a file or directory.
func (f *files) inspectPlugin(dir, entry string) error {
	factory := provider.NewDefaultDepProvider().GetResourceFactory()
	configs, err := factory.SliceFromBytes([]byte(entry))
	if err != nil {
		content, isDir := f.peek(dir, entry)
		if isDir {
			// Another kustomization builds the configuration, so it could name any URL.
			if f.artifact != "" {
				return fmt.Errorf("%s is a directory of plugin configuration, which an artifact may not use; list its files instead", entry)
			}
			f.remote, f.secrets.found = true, true
		}
		if err := f.checkAliases(content); err != nil {
			return err
		}
		configs, _ = factory.SliceFromBytes(content) // kustomize reports what does not parse.
	}
	for _, config := range configs {
		text, err := config.MarshalJSON()
		if err != nil {
			return f.explain(err)
		}
		var fields struct {
			types.KvPairSources
			Path, TargetFilePath string
			Paths                []string
			Replacements         []struct{ Path string }
		}
		_ = json.Unmarshal(text, &fields) // A field of another type is skipped, and names no file.
		references := slices.Concat(fields.Paths, fields.FileSources, fields.EnvSources, []string{fields.Path, fields.TargetFilePath, fields.EnvSource})
		for _, replacement := range fields.Replacements {
			references = append(references, replacement.Path)
		}
		if err := f.checkURLs(references); err != nil {
			return err
		}
		if config.GetKind() == "SecretGenerator" {
			f.noteGenerator(dir, fields.KvPairSources)
		}
	}
	return nil
}

func (f *files) noteGenerator(dir string, sources types.KvPairSources) {
	f.secrets.found = true
	f.secrets.pairs = append(f.secrets.pairs, sources.LiteralSources...)
	for _, file := range sources.EnvSources {
		content, _ := f.peek(dir, file)
		f.secrets.pairs = append(f.secrets.pairs, strings.Split(string(content), "\n")...)
	}
}

// merges reports whether a kustomization may hold a strategic-merge patch.
func (f *files) merges(dir string, k *types.Kustomization) bool {
	return len(k.PatchesStrategicMerge) > 0 || slices.ContainsFunc(k.Patches, func(patch types.Patch) bool {
		text := []byte(patch.Patch)
		if patch.Path != "" {
			text, _ = f.peek(dir, patch.Path)
		}
		return !isList(text)
	})
}

// isList reports whether YAML text opens with a list, as a JSON patch does.
func isList(text []byte) bool {
	for line := range bytes.Lines(text) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 && line[0] != '#' && string(line) != "---" {
			return line[0] == '[' || bytes.HasPrefix(line, []byte("- "))
		}
	}
	return false
}
