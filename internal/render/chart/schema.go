package chart

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	helm "helm.sh/helm/v3/pkg/chart"
)

const schemaURL = "file:///values.schema.json"

// valuesSchema is a compiled values.schema.json.
type valuesSchema struct {
	schema *jsonschema.Schema
	// remote lists the references that were not followed.
	remote []string
}

// validate holds a chart's values, and those of its subcharts, to their schemas.
func (r *release) validate(c *helm.Chart, values map[string]any) error {
	var faults []error
	if len(c.Schema) > 0 {
		compiled, err := r.loaded.schemas.Compute(&c.Schema[0], func() (*valuesSchema, error) { return compileSchema(c) })
		if err != nil {
			return fmt.Errorf("values.schema.json of chart %s: %w", c.Name(), err)
		}
		for _, reference := range compiled.remote {
			r.out.Warnings = append(r.out.Warnings, fmt.Sprintf(
				"values.schema.json of chart %s refers to %s, which is not fetched; the values under it are not checked", c.Name(), reference))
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
	schema, err := compiler.Compile(schemaURL)
	return &valuesSchema{schema, slices.Sorted(maps.Keys(files.remote))}, err
}

// schemaFiles serves a schema's references from the chart alone.
type schemaFiles struct {
	chart  *helm.Chart
	remote map[string]bool
}

func (s *schemaFiles) Load(url string) (any, error) {
	name, local := strings.CutPrefix(url, "file:///")
	if !local {
		s.remote[url] = true
		return map[string]any{}, nil
	}
	text := s.chart.Schema
	if url != schemaURL {
		i := slices.IndexFunc(s.chart.Files, func(f *helm.File) bool { return f.Name == name })
		if i < 0 {
			return nil, errors.New("the chart has no such file")
		}
		text = s.chart.Files[i].Data
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	ids := map[string]bool{}
	eachMap(document, func(node map[string]any) {
		if id, ok := node["$id"].(string); ok {
			ids[strings.TrimSuffix(id, "#")] = true
		}
	})
	// A remote reference is dropped, since an empty stand-in would lack the part that it points to.
	eachMap(document, func(node map[string]any) {
		reference, _ := node["$ref"].(string)
		target, _, _ := strings.Cut(reference, "#")
		if (strings.HasPrefix(target, "http://") || strings.HasPrefix(target, "https://")) && !ids[target] {
			s.remote[target] = true
			delete(node, "$ref")
		}
	})
	return document, err
}

func eachMap(value any, visit func(map[string]any)) {
	switch value := value.(type) {
	case map[string]any:
		visit(value)
		for _, item := range value {
			eachMap(item, visit)
		}
	case []any:
		for _, item := range value {
			eachMap(item, visit)
		}
	}
}
