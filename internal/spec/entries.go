package spec

import "go.yaml.in/yaml/v3"

// entry is a key of a YAML map, with its value.
type entry struct{ key, value *yaml.Node }

// keyMayBeShown reports whether a message may show the key. An unquoted secret with a comma or a colon in it can be parsed
// as a further key. Such a key mostly has no value, or is not a valid Secret key.
func (e entry) keyMayBeShown(parent *location) bool {
	if parent.doc.origin(e.key.Line).sensitive {
		return false
	}
	return !parent.secret || isSecretKey(e.key.Value) && !isNull(e.value)
}

// name returns the key as an argument for a message.
func (e entry) name(parent *location) any {
	switch {
	case !e.keyMayBeShown(parent):
		return hidden
	case parent.secret:
		return `"` + e.key.Value + `"`
	}
	return value(e.key.Value)
}

// entries returns a map's own entries, then those that its merge keys add.
// Two keys count as the same if identity maps them to the same text.
func (d *decoder) entries(node *yaml.Node, at *location, identity func(string) string) []entry {
	var all []entry
	var merged []*yaml.Node
	lines := map[string]int{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		line := node.Content[i].Line
		key := d.enter(node.Content[i], at)
		if key == nil {
			return nil
		}
		d.leave()
		e := entry{key: key, value: node.Content[i+1]}
		first, repeated := lines[identity(key.Value)]
		switch {
		case key.Kind != yaml.ScalarNode:
			at.onLine(line).fail("a key must be a string, not %s", describe(key))
		case key.ShortTag() == "!!merge" && e.value.Kind == yaml.SequenceNode:
			merged = append(merged, e.value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, e.value)
		case repeated:
			at.onLine(line).fail("the key %s is repeated; it is first set on line %d", e.name(at), d.doc.origin(first).line)
		default:
			lines[identity(key.Value)] = line
			all = append(all, e)
		}
	}
	for _, source := range merged {
		for _, e := range d.merge(source, at, identity) {
			if _, taken := lines[identity(e.key.Value)]; !taken {
				lines[identity(e.key.Value)] = e.key.Line
				all = append(all, e)
			}
		}
	}
	return all
}

func (d *decoder) merge(source *yaml.Node, at *location, identity func(string) string) []entry {
	node := d.enter(source, at)
	if node == nil {
		return nil
	}
	defer d.leave()
	if node.Kind != yaml.MappingNode {
		at.onLine(source.Line).fail("a merge key (<<) takes a map or a list of maps")
		return nil
	}
	return d.entries(node, at, identity)
}
