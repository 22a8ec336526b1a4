package helmfile

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/sops"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// documentsKey holds, among a release's values, the YAML documents that its patches, transformers and templated
// manifests evaluate to. They are fed by the same secrets and generated values, and so need the same decoys
// and the same record. They are taken out before a chart sees the values.
const documentsKey = "\x00documents"

// The keys of a release that change its objects, in the order in which helmfile applies them.
const (
	jsonPatches           = "jsonPatches"
	strategicMergePatches = "strategicMergePatches"
	transformers          = "transformers"
)

// document describes the entry with the same index in the list under documentsKey.
type document struct {
	// key is the release's key that it came from, or "" for a manifest.
	key string
	at  spec.Position
}

// addDocuments evaluates a release's patches and transformers, and the templates of a directory of manifests.
func (e *evaluation) addDocuments(r *release, n *node, in scope) error {
	var contents []any
	add := func(key string, found []*node) {
		for _, content := range found {
			if e.checkDocument(key, content) {
				r.documents, contents = append(r.documents, document{key, content.at}), append(contents, content.value())
			}
		}
	}
	if r.git == nil && e.files.allow(r.ref.Path) == nil && layoutOf(r.ref.Path) == plainManifests {
		found, err := e.templatedManifests(r.ref.Path, in)
		if err := e.recordFailure(placed(n.at, err)); err != nil {
			return err
		}
		add("", found)
	}
	for _, key := range []string{jsonPatches, strategicMergePatches, transformers} {
		for _, entry := range n.get(key).list() {
			found, err := e.documentsOf(entry, n.get("missingFileHandler").text(), in)
			if err == nil && key == jsonPatches {
				found, err = e.withOperations(found, in)
			}
			if err := e.recordFailure(placed(entry.at, err)); err != nil {
				return err
			}
			add(key, found)
		}
	}
	if len(contents) > 0 && r.values != nil {
		r.values[documentsKey] = contents
	}
	return nil
}

func (e *evaluation) templatedManifests(dir string, in scope) (found []*node, err error) {
	paths, err := manifestFiles(e.files, dir)
	for _, path := range paths {
		if err == nil && strings.HasSuffix(path, templateSuffix) {
			var documents []*node
			documents, err = e.documentsIn(path, in)
			found = append(found, documents...)
		}
	}
	return found, err
}

// documentsOf returns an entry that is a map, or the documents of the files that it names.
func (e *evaluation) documentsOf(entry *node, missingFileHandler string, in scope) (found []*node, err error) {
	if entry.isMap() {
		return []*node{entry}, nil
	}
	pattern, err := e.expand(entry, in)
	if err != nil {
		return nil, err
	}
	paths, err := e.matchEntry(in.dir, pattern, entry.at, missingFileHandler)
	for _, path := range paths {
		if err == nil {
			var documents []*node
			documents, err = e.documentsIn(path, in)
			found = append(found, documents...)
		}
	}
	return found, err
}

func (e *evaluation) documentsIn(path string, in scope) ([]*node, error) {
	out, err := e.valuesText(e.files, path, in)
	if err != nil {
		return nil, err
	}
	if sops.HasCiphertext(string(out.text)) {
		return nil, fmt.Errorf("%s is encrypted with SOPS, and helmfile decrypts only the files under secrets", e.files.show(path))
	}
	return out.documents(e.warn)
}

// withOperations reads the operations of each JSON patch that gives a path in their place.
func (e *evaluation) withOperations(patches []*node, in scope) ([]*node, error) {
	for i, patch := range patches {
		if name := patch.get("path").text(); name != "" {
			found, err := e.documentsIn(resolve(in.dir, name), in)
			if err != nil {
				return nil, err
			}
			if len(found) == 1 {
				patches[i] = patch.with("patch", found[0])
			}
		}
	}
	return patches, nil
}

// checkDocument records what is wrong with the shape of a document, and reports whether nothing is.
func (e *evaluation) checkDocument(key string, content *node) bool {
	switch {
	case key == jsonPatches && (!content.get("target").isMap() || len(content.get("patch").list()) == 0):
		e.refuse(content.at, "an entry of jsonPatches needs a target, and a list of operations under patch")
	case key != jsonPatches && (content.get("kind").text() == "" || content.get("metadata").get("name").text() == ""):
		e.refuse(content.at, "this document needs a kind and a metadata.name")
	default:
		return true
	}
	return false
}

// takeDocuments returns a chart's input without the documents, and those as items, each with the shadows that its secrets give it.
func (j *job) takeDocuments(input chart.Input) (_ chart.Input, manifests, configs []render.Item) {
	take := func(values *map[string]any) []any {
		contents, found := (*values)[documentsKey].([]any)
		if found {
			*values = maps.Clone(*values)
			delete(*values, documentsKey)
		}
		return contents
	}
	actual, decoys, strict := take(&input.Values), take(&input.Decoy), take(&input.StrictDecoy)
	disguised, newDisguised := take(&input.Helmfile.Disguised), take(&input.Helmfile.NewDisguised)
	for i, d := range j.documents {
		it := render.Item{Source: d.at.String(), Object: d.object(actual, i)}
		shadow := func(contents []any) object.Object {
			if o := d.object(contents, i); !object.Equal(o, it.Object) {
				return o
			}
			return nil
		}
		it.SecretShadow, it.StrictShadow = shadow(decoys), shadow(strict)
		it.GeneratedShadow, it.NewValueShadow = shadow(disguised), shadow(newDisguised)
		if d.key == "" {
			manifests = append(manifests, it)
		} else {
			configs = append(configs, it)
		}
	}
	return input, manifests, configs
}

// object returns the ith document as a manifest or as the configuration of a transformer, or nil if there is none.
func (d document) object(contents []any, i int) object.Object {
	if i >= len(contents) {
		return nil
	}
	content, _ := asMap(contents[i])
	if d.key == jsonPatches || d.key == strategicMergePatches {
		var patch, target any = content, nil
		if d.key == jsonPatches {
			patch, target = content["patch"], content["target"]
		}
		text, _ := json.Marshal(patch) // Only an infinite number has no JSON, and kustomize refuses the empty patch.
		content = map[string]any{
			"apiVersion": "builtin", "kind": "PatchTransformer", "metadata": map[string]any{"name": fmt.Sprint(d.key, "-", i)},
			"patch": string(text), "target": target,
		}
	}
	return object.Object(content).Clone()
}
