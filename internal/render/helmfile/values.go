package helmfile

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
	"github.com/tazuna/terraform-provider-tazuna/internal/textfile"
)

// chartValues merges, from low to high: valuesTemplate, values, secrets,
// extraValueFiles, and then what set, setTemplate, env and setString give.
func (e *evaluation) chartValues(n *node, in scope) (map[string]any, error) {
	var layers []map[string]any
	templated := n.get("valuesTemplate").list()
	for i, entry := range slices.Concat(templated, n.get("values").list()) {
		if !entry.isMap() {
			found, err := e.valuesFiles(entry, n, in)
			if err := e.recordFailure(placed(entry.at, err)); err != nil {
				return nil, err
			}
			layers = append(layers, found...)
			continue
		}
		if i < len(templated) {
			var err error
			if entry, err = e.expandTree(entry, in); err != nil {
				return nil, err
			}
		}
		e.warnOfBareWords(entry)
		values, _ := asMap(mapLeaves(entry.value(), asFloat))
		layers = append(layers, values)
	}
	prefix, handler := n.get("valuesPathPrefix").text(), n.get("missingFileHandler").text()
	secrets, err := e.decryptedValues(n.get("secrets"), prefix, handler, in, e.parseChartValues)
	if err := e.recordFailure(err); err != nil {
		return nil, err
	}
	layers = append(layers, secrets)
	for _, name := range e.options.ExtraValueFiles {
		from := e.rootFiles
		if filepath.IsAbs(name) {
			// The path comes from the user's tazuna.yaml, not from the artifact, so it may lie outside.
			from.artifact = ""
		}
		values, err := e.valuesFile(from, resolve(e.rootDir, name), in)
		if err != nil {
			return nil, placed(n.at, wrapUnplaced("extraValueFiles", err))
		}
		layers = append(layers, values)
	}
	values := mergeValues(layers...)
	if err := e.applySets(values, n, in); err != nil {
		return nil, err
	}
	e.refuseMarkersIn(values)
	e.refuseSecretReferences(values, n.at)
	return values, nil
}

func (e *evaluation) valuesFiles(entry, n *node, in scope) (layers []map[string]any, err error) {
	pattern, err := e.expand(entry, in)
	if err != nil {
		return nil, err
	}
	paths, err := e.matchEntry(in.dir, n.get("valuesPathPrefix").text()+pattern, entry.at, n.get("missingFileHandler").text())
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		values, err := e.valuesFile(e.files, path, in)
		if err != nil {
			return nil, placed(entry.at, err)
		}
		layers = append(layers, values)
	}
	return layers, nil
}

func (e *evaluation) valuesFile(from files, path string, in scope) (map[string]any, error) {
	in.checksMarkers = true
	out, err := e.valuesText(from, path, in)
	if err != nil {
		return nil, err
	}
	return e.parseChartValues(out)
}

// parseChartValues reads a values file as Helm does, which is not how helmfile reads inline values.
func (e *evaluation) parseChartValues(out output) (map[string]any, error) {
	if err := e.charge(len(out.text)); err != nil {
		return nil, err
	}
	mayHaveAliases := bytes.ContainsRune(out.text, '&') && bytes.ContainsRune(out.text, '*')
	if mayHaveAliases || bytes.ContainsRune(out.text, textfile.NoBreakSpace) {
		// Helm's parser would expand any aliases before a limit could be applied,
		// and would take a misplaced no-break space for a part of a key.
		if _, err := out.documents(ignoreWarning); isLiteral(err) {
			return nil, err
		}
	}
	values, err := chart.ParseValues(out.text)
	if err == nil {
		return values, nil
	}
	// Our own parser finds the line. What only Helm's refuses has none.
	if _, err := parseStateValues(out); err != nil {
		return nil, err
	}
	return nil, failAt(out.start, "%s: %v", invalidYAML, err)
}

// expandTree renders each key and text of an entry of valuesTemplate.
func (e *evaluation) expandTree(n *node, in scope) (_ *node, err error) {
	expanded := *n
	if _, ok := n.scalar.(string); ok {
		expanded.written, err = e.expand(n, in)
		expanded.scalar, expanded.bare = expanded.written, false
		return &expanded, err
	}
	expanded.items = slices.Clone(n.items)
	for i, item := range n.items {
		if expanded.items[i], err = e.expandTree(item, in); err != nil {
			return nil, err
		}
	}
	if n.isMap() {
		expanded.fields = map[string]*node{}
	}
	for _, key := range n.keys() {
		field := n.get(key)
		if key, err = e.expand(textNode(field.at, key), in); err != nil {
			return nil, err
		}
		if expanded.fields[key], err = e.expandTree(field, in); err != nil {
			return nil, err
		}
	}
	return &expanded, nil
}

// warnOfBareWords points out an unquoted yes, no, on or off. It stays text, so even "no" is true to a chart.
func (e *evaluation) warnOfBareWords(n *node) {
	if _, isFlag := parseFlag(n.text()); isFlag && n.bare && len(n.text()) > 1 {
		e.warn(n.at, "in inline values a bare yes, no, on or off is text, as in helmfile: write true or false, or quote it")
	}
	for _, item := range n.items {
		e.warnOfBareWords(item)
	}
	for _, key := range n.keys() {
		e.warnOfBareWords(n.get(key))
	}
}

// applySets follows Helm, which applies every --set, then --set-string, then --set-file.
func (e *evaluation) applySets(values map[string]any, n *node, in scope) error {
	var sets []*node
	for _, entry := range n.get("setTemplate").list() {
		expanded, err := e.expandTree(entry, in)
		if err != nil {
			return err
		}
		sets = append(sets, expanded)
	}
	sets = slices.Concat(sets, n.get("set").list(), e.envSets(n.get("env")))
	escape := strings.NewReplacer("{", `\{`, "}", `\}`, ",", `\,`).Replace
	var fromFiles []*node
	for i, entry := range slices.Concat(sets, n.get("setString").list()) {
		name, value, items := escape(entry.get("name").text()), escape(entry.get("value").text()), entry.get("values").texts()
		switch {
		case name == "":
			return failAt(entry.at, "an entry of set needs a name")
		case value != "":
		case entry.get("file").text() != "":
			fromFiles = append(fromFiles, entry)
			continue
		case len(items) > 0:
			for j := range items {
				items[j] = escape(items[j])
			}
			value = "{" + strings.Join(items, ",") + "}"
		default:
			// helmfile passes nothing for an empty value.
			continue
		}
		set := chart.Set
		if i >= len(sets) {
			set = chart.SetString
		}
		if err := set(values, name+"="+value); err != nil {
			return failAt(entry.at, "cannot set %s: %v", name, err)
		}
	}
	for _, entry := range fromFiles {
		content, err := e.files.read(resolve(in.dir, entry.get("file").text()))
		if err == nil {
			err = chart.SetLiteral(values, escape(entry.get("name").text()), string(content))
		}
		if err != nil {
			return placed(entry.at, err)
		}
	}
	return nil
}
