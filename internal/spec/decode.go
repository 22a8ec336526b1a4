package spec

import (
	"math"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// decoder fills a struct from YAML nodes. Unlike the library's own, it goes on
// after a mistake and remembers the line of every value.
type decoder struct {
	doc                  *document
	values, bytes, depth int
	stopped              bool
	fields               map[reflect.Type][]field
}

// shapeChecker is a type with a rule that struct tags cannot state, such as "exactly one of these keys".
type shapeChecker interface{ checkShape(at *location) }

// decode fills the struct that target points to and checks its structure. It
// returns nil when the document cannot be read at all.
func (d *document) decode(target any, secret bool) *location {
	node := d.parse()
	if node == nil {
		return nil
	}
	root := &location{doc: d, line: node.Line, secret: secret}
	run := &decoder{doc: d, fields: map[reflect.Type][]field{}}
	run.value(node, reflect.ValueOf(target).Elem(), root)
	if run.stopped || root.faulty {
		return nil
	}
	return root
}

// enter follows an alias and counts the node against the limits. When it
// returns a node, the caller must call leave.
func (d *decoder) enter(node *yaml.Node, at *location) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	d.values++
	d.bytes += len(node.Value)
	top := &location{doc: d.doc, line: at.line}
	switch {
	case d.stopped || d.doc.atFaultLimit():
	case d.values > maxValues:
		top.fail("the file passes the limit of %d values, with its aliases expanded", maxValues)
	case d.bytes > maxExpandedBytes:
		top.fail("the file passes the limit of %d MiB, with its aliases expanded", maxExpandedBytes>>20)
	case d.depth >= maxDepth:
		top.fail("the file passes the limit of %d levels of nesting, or an alias refers to itself", maxDepth)
	default:
		d.depth++
		return node
	}
	d.stopped = true
	return nil
}

func (d *decoder) leave() { d.depth-- }

func (d *decoder) value(node *yaml.Node, target reflect.Value, at *location) {
	if node = d.enter(node, at); node == nil {
		return
	}
	defer d.leave()
	switch {
	case !knownTag(node):
		at.fail("YAML tags are not supported: quote a value that starts with !")
	case isBareAnchor(node) && target.Kind() == reflect.String:
		at.fail("has an anchor and no value: quote a value that starts with &")
	case !isNull(node):
		at.isSet = true
		if target.Kind() == reflect.Pointer {
			target.Set(reflect.New(target.Type().Elem()))
			target = target.Elem()
		}
		if wanted := d.fill(node, target, at); wanted != "" {
			at.fail("must be %s, not %s", wanted, describe(node))
		}
	}
}

// isBareAnchor recognises a value such as &secret, which YAML reads as an anchor on null.
func isBareAnchor(node *yaml.Node) bool { return isNull(node) && node.Anchor != "" && node.Value == "" }

// fill sets the target. If the node has the wrong type, it returns the wanted one in words, such as "a list".
func (d *decoder) fill(node *yaml.Node, target reflect.Value, at *location) (wanted string) {
	switch kind := target.Kind(); {
	case kind == reflect.Interface:
		d.untyped(node, target, at)
	case kind == reflect.Slice && node.Kind == yaml.SequenceNode:
		d.list(node, target, at)
	case kind == reflect.Slice:
		return "a list"
	case kind == reflect.Struct && node.Kind == yaml.MappingNode:
		d.object(node, target, at)
	case kind == reflect.Map && node.Kind == yaml.MappingNode:
		d.dictionary(node, target, at)
	case kind == reflect.Struct, kind == reflect.Map:
		return "a map"
	case kind == reflect.Bool:
		if node.Kind != yaml.ScalarNode || describe(node) != "a boolean" {
			return "true or false"
		}
		target.SetBool(scalar(node) == true)
	case kind == reflect.Int:
		if node.Kind != yaml.ScalarNode {
			return "a whole number"
		}
		number, ok := wholeNumber(node)
		if !ok {
			return "a whole number"
		}
		if math.Abs(number) > math.MaxInt32 {
			at.fail("passes the limit of %d for a number", math.MaxInt32)
			return ""
		}
		target.SetInt(int64(number))
	case node.Kind != yaml.ScalarNode:
		return "a string"
	default:
		target.SetString(text(node, at))
	}
	return ""
}

// untyped decodes a user's value as JSON values.
func (d *decoder) untyped(node *yaml.Node, target reflect.Value, at *location) {
	var filled reflect.Value
	switch node.Kind {
	case yaml.SequenceNode:
		filled = reflect.ValueOf(new([]any)).Elem()
		d.list(node, filled, at)
	case yaml.MappingNode:
		filled = reflect.ValueOf(new(map[string]any)).Elem()
		d.dictionary(node, filled, at)
	default:
		filled = reflect.ValueOf(scalar(node))
	}
	if filled.IsValid() {
		target.Set(filled)
	}
}

func (d *decoder) list(node *yaml.Node, target reflect.Value, at *location) {
	target.Set(reflect.MakeSlice(target.Type(), 0, 0))
	for i, item := range node.Content {
		if d.stopped {
			return
		}
		loc := at.index(i)
		loc.line = item.Line
		target.Set(reflect.Append(target, reflect.Zero(target.Type().Elem())))
		d.value(item, target.Index(i), loc)
		if !d.stopped && !loc.isSet && target.Type().Elem().Kind() != reflect.Interface {
			loc.fail("the list item is empty")
		}
	}
}

func (d *decoder) dictionary(node *yaml.Node, target reflect.Value, at *location) {
	target.Set(reflect.MakeMap(target.Type()))
	for _, e := range d.entries(node, at, func(key string) string { return key }) {
		loc := at.at(e.key.Value)
		loc.line = e.key.Line
		if !e.keyMayBeShown(at) {
			loc.path = at.path + ".*"
		}
		element := reflect.New(target.Type().Elem()).Elem()
		d.value(e.value, element, loc)
		// A null entry, such as `staging:`, counts as an empty map, so that its required keys are checked.
		if !d.stopped && !loc.isSet && element.Kind() == reflect.Struct {
			d.object(&yaml.Node{Kind: yaml.MappingNode}, element, loc)
		}
		target.SetMapIndex(reflect.ValueOf(text(e.key, loc)), element)
	}
}

func (d *decoder) object(node *yaml.Node, target reflect.Value, at *location) {
	if d.fields[target.Type()] == nil {
		d.fields[target.Type()] = fieldsOf(target.Type())
	}
	fields := d.fields[target.Type()]
	entries := d.entries(node, at, strings.ToLower)
	for _, e := range entries {
		f, ok := findField(fields, e.key.Value)
		if !ok && !d.doc.atFaultLimit() && !isFreeKey(e.key.Value, at.path == "") {
			f, ok = d.unknown(e, entries, fields, at)
		}
		if ok {
			loc := at.at(f.name)
			loc.line, loc.secret = e.key.Line, at.secret || f.secret
			d.value(e.value, target.Field(f.index), loc)
		}
	}
	if d.stopped {
		return
	}
	for _, f := range fields {
		checkField(f, fields, target, at)
	}
	if rule, ok := target.Addr().Interface().(shapeChecker); ok {
		rule.checkShape(at)
	}
}

// unknown reports a key that no field has. It returns the field that was probably meant, if any,
// so that the value is decoded into it and a misspelt required key is not also reported as missing.
func (d *decoder) unknown(e entry, entries []entry, fields []field, at *location) (field, bool) {
	names := fieldNames(fields)
	loc := at.onLine(e.key.Line)
	if d.doc.lenient {
		loc.warn("unknown key %s is ignored; %s", e.name(at), advice(e.key.Value, names))
		return field{}, false
	}
	loc.fail("unknown key %s; %s", e.name(at), advice(e.key.Value, names))
	f, ok := findField(fields, Nearest(e.key.Value, names))
	return f, ok && !slices.ContainsFunc(entries, func(other entry) bool { return strings.EqualFold(other.key.Value, f.name) })
}

func checkField(f field, fields []field, parent reflect.Value, at *location) {
	content := parent.Field(f.index)
	if content.IsZero() && !f.required && !f.needed {
		return
	}
	loc := at.at(f.name)
	absent := !loc.isSet || content.Kind() == reflect.String && content.String() == ""
	switch {
	case absent && f.required && f.enum != nil:
		loc.fail("is required; the choices are %s", listed(f.enum))
	case absent && f.required:
		loc.fail("is required")
	case !absent && f.enum != nil && !slices.Contains(f.enum, content.String()):
		help := advice(content.String(), f.enum)
		if content.Interface() == ManifestType("parallel") {
			help = "dependsOn has replaced it"
		}
		loc.fail("%s is not supported; %s", value(content.String()), help)
	case f.nonNegative && content.Int() < 0:
		loc.fail("must not be negative")
	case f.sibling != "":
		sibling, _ := findField(fields, f.sibling)
		chosen := parent.Field(sibling.index).String()
		if absent && f.needed && chosen == f.when {
			loc.fail("is required when %s is %s", f.sibling, f.when)
		} else if !absent && chosen != f.when && slices.Contains(sibling.enum, chosen) {
			loc.warn("has no effect when %s is %s", f.sibling, chosen)
		}
	}
}
