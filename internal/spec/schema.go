package spec

import (
	"reflect"

	"github.com/invopop/jsonschema"
)

// Schema returns the JSON Schema of a File, GenesisSecret or Hint. It states
// the structure that the decoder enforces, from the same tags.
func Schema(file any) *jsonschema.Schema {
	t := reflect.TypeOf(file)
	root := (&jsonschema.Reflector{Anonymous: true, ExpandedStruct: true}).ReflectFromType(t)
	refine(root, t, root.Definitions, map[*jsonschema.Schema]bool{})
	root.Properties.Set("metadata", &jsonschema.Schema{Description: "Free for other tools."})
	root.Properties.Set("$schema", &jsonschema.Schema{Description: "For editors. It is never fetched."})
	return root
}

// refine adds the rules that come from our own struct tags, which the jsonschema library does not read.
func refine(s *jsonschema.Schema, t reflect.Type, definitions jsonschema.Definitions, done map[*jsonschema.Schema]bool) {
	if s.Ref != "" && t.Kind() == reflect.Struct {
		s = definitions[t.Name()]
	}
	switch {
	case t.Kind() == reflect.Pointer:
		refine(s, t.Elem(), definitions, done)
	case t.Kind() == reflect.Slice:
		refine(s.Items, t.Elem(), definitions, done)
	case t.Kind() == reflect.Map:
		refine(s.AdditionalProperties, t.Elem(), definitions, done)
	case t.Kind() == reflect.Struct && !done[s]:
		done[s] = true
		s.PatternProperties = map[string]*jsonschema.Schema{"^x-": jsonschema.TrueSchema}
		for _, f := range fieldsOf(t) {
			property, fieldType := s.Properties.Value(f.name), t.Field(f.index).Type
			if f.required && f.enum == nil && fieldType.Kind() == reflect.String {
				property.MinLength = new(uint64(1))
			}
			if f.needed {
				s.AllOf = append(s.AllOf, &jsonschema.Schema{If: keyIs(f.sibling, f.when), Then: withNonEmptyKey(f.name)})
			}
			refine(property, fieldType, definitions, done)
		}
	}
}

// withKey is the schema of a map whose key is present and fits a rule.
func withKey(key string, rule *jsonschema.Schema) *jsonschema.Schema {
	s := &jsonschema.Schema{Required: []string{key}, Properties: jsonschema.NewProperties()}
	s.Properties.Set(key, rule)
	return s
}

func keyIs(key string, constant any) *jsonschema.Schema {
	return withKey(key, &jsonschema.Schema{Const: constant})
}

func withNonEmptyKey(key string) *jsonschema.Schema {
	return withKey(key, &jsonschema.Schema{MinLength: new(uint64(1))})
}

func oneKeyOf(keys ...string) []*jsonschema.Schema {
	choices := make([]*jsonschema.Schema, len(keys))
	for i, key := range keys {
		choices[i] = &jsonschema.Schema{Required: []string{key}}
	}
	return choices
}

// JSONSchemaExtend states checkShape's rule in the schema.
func (Manifest) JSONSchemaExtend(s *jsonschema.Schema) {
	s.If = withKey("includes", &jsonschema.Schema{MinItems: new(uint64(1))})
	s.Else = withKey("name", &jsonschema.Schema{Pattern: namePattern, MaxLength: new(uint64(maxNameLength))})
	s.Else.Required = append(s.Else.Required, "type")
	s.Else.If = keyIs("type", TypeORAS)
	s.Else.Then = &jsonschema.Schema{Required: []string{"oras"}}
	s.Else.Else = withNonEmptyKey("path")
}

// JSONSchemaExtend states checkShape's rule in the schema.
func (Var) JSONSchemaExtend(s *jsonschema.Schema) {
	s.If = keyIs("from", FromStatic)
	s.Then = &jsonschema.Schema{OneOf: oneKeyOf("static", "staticSlice", "staticMap")}
}

// JSONSchemaExtend states checkShape's rule in the schema.
func (SecretOutput) JSONSchemaExtend(s *jsonschema.Schema) {
	s.OneOf = oneKeyOf("kubernetesSecret", "stdout")
}
