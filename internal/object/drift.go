package object

import "slices"

// Answer records how a server answered an apply: a digest of its value for
// each applied field that it did not return as shown. That covers rewritten
// quantities, defaults inside atomic fields, webhooks, masks and folds.
type Answer map[Pointer]string

// RecordAnswer compares the shown form of an applied object with the server's reply.
func RecordAnswer(shown, reply Object, ignored []Pointer, digest Digester) Answer {
	answer := Answer{}
	walkFields(shown, reply, ignored, func(at Pointer, shown, live any) any {
		answer[at] = digest(live)
		return shown
	})
	return answer
}

// Drift says how to compare a live object with what was applied.
type Drift struct {
	Answer  Answer
	Digest  Digester
	Ignored []Pointer
	// Opaque hides live values, for an object that may hold a secret anywhere.
	Opaque bool
}

// Show returns shown, with the live value of each field that moved since the apply.
func (d Drift) Show(shown, live Object) Object {
	drifted := walkFields(shown, live, d.Ignored, func(at Pointer, shown, live any) any {
		switch recorded, ok := d.Answer[at]; {
		case ok && recorded == d.Digest(live):
			return shown
		case d.Opaque && live != nil:
			return Changed
		default:
			return cloneValue(live)
		}
	})
	drifted.Fold()
	return drifted
}

// fieldWalk visits the fields that an apply of shown owns, in the units in
// which the server merges them. So what it finds is what an apply would undo.
type fieldWalk struct {
	ignored []Pointer
	// differs gives the result for a field whose live value is not the shown
	// one. A nil live value is an absent field, and a nil result drops it.
	differs func(at Pointer, shown, live any) any
}

func walkFields(shown, live Object, ignored []Pointer, differs func(Pointer, any, any) any) Object {
	everyone := live.ownedBy(func(Object) bool { return true })
	return fieldWalk{ignored, differs}.fields("", shown, live, everyone)
}

func (w fieldWalk) fields(at Pointer, shown, live map[string]any, node owned) map[string]any {
	out := make(map[string]any, len(shown))
	for name, value := range shown {
		if result := w.value(at.Child(name), value, live[name], node.child("f:"+name)); result != nil || value == nil {
			out[name] = result
		}
	}
	return out
}

func (w fieldWalk) value(at Pointer, shown, live any, node owned) any {
	if shown == nil || slices.Contains(w.ignored, at) || Equal(shown, live) {
		return shown
	}
	switch shown := shown.(type) {
	case map[string]any:
		if live, ok := live.(map[string]any); ok && (len(shown) == 0 || !node.atomic()) {
			return w.fields(at, shown, live, node)
		}
	case []any:
		live, _ := live.([]any)
		if items := node.items(); len(items) > 0 {
			return w.keyedItems(at, shown, live, items)
		}
		if node.isSet() && !slices.ContainsFunc(shown, func(want any) bool {
			return !slices.ContainsFunc(live, func(have any) bool { return Equal(want, have) })
		}) {
			return shown
		}
	}
	if live = w.withoutIgnored(at, shown, live); Equal(shown, live) {
		return shown
	}
	return w.differs(at, shown, live)
}

// withoutIgnored gives live the shown values of the ignored fields inside an atomic one.
func (w fieldWalk) withoutIgnored(at Pointer, shown, live any) any {
	for _, ignored := range w.ignored {
		if ignored.Within(at) {
			inner := "/v" + ignored[len(at):]
			holder := Object{"v": cloneValue(live)}
			if value, stated := (Object{"v": shown}).At(inner); stated {
				holder.Set(inner, value)
			} else {
				holder.Remove(inner)
			}
			live = holder["v"]
		}
	}
	return live
}

func (w fieldWalk) keyedItems(at Pointer, shown, live []any, keys []ownedItem) []any {
	// Each live item, with its key; a pair is used up once it is matched.
	type pair struct {
		ownedItem
		live any
	}
	var pairs []pair
	for _, item := range live {
		if i := slices.IndexFunc(keys, func(key ownedItem) bool { return key.matches(item) }); i >= 0 {
			pairs = append(pairs, pair{keys[i], item})
		}
	}
	// An item that states its whole key chooses before one that leaves a part to the server.
	matched := make([]pair, len(shown))
	for _, fits := range []func(ownedItem, any) bool{ownedItem.statedBy, ownedItem.matches} {
		for i, item := range shown {
			if matched[i].live != nil {
				continue
			}
			if j := slices.IndexFunc(pairs, func(p pair) bool { return fits(p.ownedItem, item) }); j >= 0 {
				matched[i] = pairs[j]
				pairs = slices.Delete(pairs, j, j+1)
			}
		}
	}
	out := make([]any, 0, len(shown))
	for i, item := range shown {
		if result := w.value(at.Index(i), item, matched[i].live, matched[i].node); result != nil {
			out = append(out, result)
		}
	}
	return out
}
