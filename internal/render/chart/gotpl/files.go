package gotpl

import (
	"encoding/base64"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gobwas/glob"
)

// Files is a template's .Files: the chart's other files by name.
type Files map[string][]byte

// Get returns a file's text, or "".
func (f Files) Get(name string) string { return string(f[name]) }

// GetBytes returns a file's bytes, or none.
func (f Files) GetBytes(name string) []byte { return append([]byte{}, f[name]...) }

// Lines returns a file's lines.
func (f Files) Lines(name string) []string {
	if len(f[name]) == 0 {
		return []string{}
	}
	return strings.Split(strings.TrimSuffix(f.Get(name), "\n"), "\n")
}

// Glob returns the files that match. As in Helm, a bad pattern matches all.
func (f Files) Glob(pattern string) Files {
	matcher, err := glob.Compile(pattern, '/')
	matched := Files{}
	for name, content := range f {
		if err != nil || matcher.Match(name) {
			matched[name] = content
		}
	}
	return matched
}

// AsConfig returns the files as the data of a ConfigMap.
func (f Files) AsConfig() string {
	return f.asData(func(content []byte) string { return string(content) })
}

// AsSecrets returns the files as the data of a Secret.
func (f Files) AsSecrets() string { return f.asData(base64.StdEncoding.EncodeToString) }

func (f Files) asData(encode func([]byte) string) string {
	data := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		data[path.Base(name)] = encode(f[name])
	}
	return toYAML(data)
}
