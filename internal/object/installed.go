package object

import (
	"slices"
	"strings"
)

// Installed returns what to apply to put a live object back as it is now: its values at the fields that we or an earlier
// installer own, in it or in another state of it. The other state adds the fields that an apply has taken from someone else.
func (o Object) Installed(other Object) Object {
	applied, _ := slices.Concat(o.ownedBy(isOurs), other.ownedBy(isOurs)).pick(map[string]any(o)).(map[string]any)
	fields, _ := slices.Concat(o.installedFields(applied), other.installedFields(applied)).pick(map[string]any(o)).(map[string]any)
	body := Object(cloneMap(fields))
	body["apiVersion"], body["kind"] = o["apiVersion"], o["kind"]
	body.SetMeta("name", o.Name())
	if o.Namespace() != "" {
		body.SetMeta("namespace", o.Namespace())
	}
	body.DropServerFields()
	return body
}

func (o Object) installedFields(applied Object) owned {
	return judgeManagers(o, applied, true).ownedBy(self, installer)
}

// pick returns the owned parts of a value.
func (n owned) pick(value any) any {
	if n.atomic() {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		picked := map[string]any{}
		for name := range value {
			if child := n.child("f:" + name); len(child) > 0 && value[name] != nil {
				picked[name] = child.pick(value[name])
			}
		}
		return picked
	case []any:
		return n.pickItems(value)
	}
	return value
}

func (n owned) pickItems(list []any) []any {
	picked, keyed := []any{}, n.items()
	for _, item := range list {
		if i := slices.IndexFunc(keyed, func(key ownedItem) bool { return key.statedBy(item) }); i >= 0 {
			picked = append(picked, keyed[i].node.pick(item))
		} else if n.hasValue(item) {
			picked = append(picked, item)
		}
	}
	return picked
}

// hasValue reports whether an item of a list that is merged value by value is owned.
func (n owned) hasValue(item any) bool {
	for _, fields := range n {
		for name := range fields {
			text, isValue := strings.CutPrefix(name, "v:")
			if !isValue {
				continue
			}
			if holder, err := Parse(`{"v":` + text + `}`); err == nil && Equal(holder["v"], item) {
				return true
			}
		}
	}
	return false
}
