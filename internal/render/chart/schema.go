package chart

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	helm "helm.sh/helm/v3/pkg/chart"
)

// The compiler knows each file of a chart by the URL file:///NAME.
const schemaFile = "values.schema.json"

// valuesSchema is a compiled values.schema.json.
type valuesSchema struct {
	schema *jsonschema.Schema
	// remote lists the references that were not followed.
	remote []string
}

// validate checks a chart's values, and those of its subcharts, against their schemas.
func (r *release) validate(c *helm.Chart, values map[string]any) error {
	var faults []error
	if len(c.Schema) > 0 {
		compiled, err := r.loaded.schemas.Compute(&c.Schema[0], func() (*valuesSchema, error) { return compileSchema(c) })
		if err != nil {
			return fmt.Errorf("values.schema.json of chart %s: %w", c.Name(), err)
		}
		for _, reference := range compiled.remote {
			r.out.Warnings = append(r.out.Warnings, fmt.Sprintf(
				"values.schema.json of chart %s refers to %s, which is not fetched; the values under it are not checked",
				c.Name(), reference))
		}
		if err := compiled.schema.Validate(values); err != nil {
			_, details, _ := strings.Cut(err.Error(), "\n")
			faults = append(faults, fmt.Errorf("the values do not fit values.schema.json of chart %s:\n%s", c.Name(), details))
		}
	}
	for _, sub := range c.Dependencies() {
		if own, ok := values[sub.Name()].(map[string]any); ok {
			faults = append(faults, r.validate(sub, own))
		}
	}
	return errors.Join(faults...)
}

func compileSchema(c *helm.Chart) (*valuesSchema, error) {
	files := &schemaFiles{chart: c, remote: map[string]bool{}}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(files)
	schema, err := compiler.Compile(fileURL(schemaFile).String())
	return &valuesSchema{schema, slices.Sorted(maps.Keys(files.remote))}, err
}

// schemaFiles loads the documents that a schema refers to from the chart, and never from the network.
type schemaFiles struct {
	chart  *helm.Chart
	remote map[string]bool
}

func fileURL(name string) *url.URL { return &url.URL{Scheme: "file", Path: "/" + name} }

func (s *schemaFiles) read(name string) (text []byte, found bool) {
	if name == schemaFile {
		return s.chart.Schema, true
	}
	if i := slices.IndexFunc(s.chart.Files, func(f *helm.File) bool { return f.Name == name }); i >= 0 {
		return s.chart.Files[i].Data, true
	}
	return nil, false
}

// Load implements jsonschema.URLLoader.
func (s *schemaFiles) Load(address string) (any, error) {
	location, err := url.Parse(address)
	if err != nil || location.Scheme != "file" {
		s.remote[address] = true
		return map[string]any{}, nil
	}
	name := strings.TrimPrefix(location.Path, "/")
	text, found := s.read(name)
	if !found {
		return nil, errors.New("the chart has no such file")
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if root, ok := document.(map[string]any); ok {
		s.redirectReferences(root, name)
	}
	return document, err
}

// redirectReferences points each $ref that leaves a document at the chart's own file. Without that, an $id that is a URL
// would make "defs.json" mean a file on that server. A reference that really is remote is dropped, since an empty
// document in its place would lack the part that the reference points to.
func (s *schemaFiles) redirectReferences(root map[string]any, name string) {
	idKey := "$id"
	if draft, _ := root["$schema"].(string); strings.Contains(draft, "draft-04") {
		idKey = "id"
	}
	embedded := map[string]bool{}
	eachSchema(root, idKey, fileURL(name), func(_ map[string]any, base *url.URL) { embedded[base.String()] = true })
	rootID := baseOf(root, idKey, fileURL(name))
	eachSchema(root, idKey, fileURL(name), func(node map[string]any, base *url.URL) {
		text, _ := node["$ref"].(string)
		address, fragment, _ := strings.Cut(text, "#")
		reference, err := url.Parse(address)
		if err != nil || address == "" {
			return
		}
		target := base.ResolveReference(reference)
		if embedded[target.String()] {
			return
		}
		if file, found := s.ownFile(path.Dir(name), rootID, reference, target); found {
			node["$ref"] = fileURL(file).String() + "#" + fragment
		} else if target.Scheme != "file" {
			s.remote[target.String()] = true
			delete(node, "$ref")
		}
	})
}

// ownFile finds the file that a reference means, for a document in the chart's directory dir. That is the file
// that lies where the reference's target does from the document's $id, or else at the reference's relative path.
func (s *schemaFiles) ownFile(dir string, id, reference, target *url.URL) (name string, found bool) {
	var candidates []string
	idDir, _ := path.Split(id.Path)
	if rest, under := strings.CutPrefix(target.Path, cmp.Or(idDir, "/")); under && target.Host == id.Host {
		candidates = append(candidates, rest)
	}
	if !reference.IsAbs() && reference.Host == "" {
		candidates = append(candidates, reference.Path)
	}
	for _, candidate := range candidates {
		if _, found := s.read(path.Join(dir, candidate)); found {
			return path.Join(dir, candidate), true
		}
	}
	return "", false
}

// eachSchema visits every object in a JSON value, with the URL that its references are relative to.
func eachSchema(value any, idKey string, base *url.URL, visit func(node map[string]any, base *url.URL)) {
	switch value := value.(type) {
	case map[string]any:
		base = baseOf(value, idKey, base)
		visit(value, base)
		for _, item := range value {
			eachSchema(item, idKey, base, visit)
		}
	case []any:
		for _, item := range value {
			eachSchema(item, idKey, base, visit)
		}
	}
}

// baseOf applies a schema's id, if it has one, to the base URL of its parent.
func baseOf(node map[string]any, idKey string, parent *url.URL) *url.URL {
	text, _ := node[idKey].(string)
	address, _, _ := strings.Cut(text, "#")
	if id, err := url.Parse(address); err == nil && address != "" {
		return parent.ResolveReference(id)
	}
	return parent
}
