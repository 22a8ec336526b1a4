package object

import (
	"maps"
	"slices"
)

// Answer records how a server answered an apply: a digest of its value for
// each applied field that it did not return as shown. That covers rewritten
// quantities, defaults inside atomic fields, webhooks, masks and folds. It also has
// the order of each list that is merged by key or by value, under the list's pointer and "/-".
type Answer map[Pointer]string

// RecordAnswer compares the shown form of an applied object with the server's reply.
func RecordAnswer(shown, reply Object, ignored []Pointer, digest Digester) Answer {
	answer := Answer{}
	fieldWalk{
		ignored: ignored,
		differs: func(at Pointer, shown, live any) any {
			answer[at] = digest(live)
			return shown
		},
		isStoredNull: func(_ Pointer, live any, node owners) bool { return live != nil && len(node.ours) > 0 },
		reordered: func(at Pointer, order []int) bool {
			answer[orderOf(at)] = Digest(order)
			return false
		},
	}.object(shown, reply)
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
	drifted := fieldWalk{
		ignored: d.Ignored, differs: d.showValue, reordered: d.isReordered, skipsEqual: true,
		isStoredNull: func(at Pointer, _ any, _ owners) bool { return d.Answer[at] != "" },
	}.object(shown, live)
	return drifted.Folded()
}

func (d Drift) showValue(at Pointer, shown, live any) any {
	switch recorded, ok := d.Answer[at]; {
	case ok && recorded == d.Digest(live):
		return shown
	case d.Opaque && live != nil:
		return Changed
	default:
		return cloneValue(live)
	}
}

// isReordered is false for an answer with no order in it, because a webhook may have chosen the live one.
func (d Drift) isReordered(at Pointer, order []int) bool {
	recorded, ok := d.Answer[orderOf(at)]
	return ok && recorded != Digest(order)
}

func orderOf(list Pointer) Pointer { return list + "/-" }

// fieldWalk visits the fields that an apply of shown owns, in the units in
// which the server merges them. So what it finds is what an apply would undo.
type fieldWalk struct {
	ignored []Pointer
	// differs gives the result for a field whose live value is not the shown
	// one. A nil live value is an absent field, and a nil result drops it.
	differs func(at Pointer, shown, live any) any
	// reordered says whether a list is to be shown in its live order, which it gets as indexes of the shown items.
	reordered func(at Pointer, order []int) bool
	// isStoredNull says whether the server made a value of a null, as it does for a label or a quantity. Any other null states nothing.
	isStoredNull func(at Pointer, live any, node owners) bool
	// skipsEqual passes over what is live as shown.
	skipsEqual bool
}

// owners is one node of the managed fields: everyone's, and our own.
type owners struct{ all, ours owned }

func (n owners) child(name string) owners { return owners{n.all.child(name), n.ours.child(name)} }

func (w fieldWalk) object(shown, live Object) Object {
	return w.fields("", shown, live, owners{live.ownedBy(func(Object) bool { return true }), live.ownedBy(isOurs)})
}

func (w fieldWalk) fields(at Pointer, shown, live map[string]any, node owners) map[string]any {
	out := make(map[string]any, len(shown))
	for name, value := range shown {
		field, child := at.Child(name), node.child("f:"+name)
		switch {
		case value != nil:
			if result := w.value(field, value, live[name], child); result != nil {
				out[name] = result
			}
		case slices.Contains(w.ignored, field) || !w.isStoredNull(field, live[name], child):
			out[name] = nil
		case live[name] != nil:
			out[name] = w.differs(field, nil, live[name])
		}
	}
	return out
}

func (w fieldWalk) value(at Pointer, shown, live any, node owners) any {
	if shown == nil || slices.Contains(w.ignored, at) || w.skipsEqual && Equal(shown, live) {
		return shown
	}
	switch shown := shown.(type) {
	case map[string]any:
		// An empty map of ours looks atomic whatever it is. It really is once someone has taken it from us whole.
		isAtomic := node.all.atomic() && (len(shown) > 0 || len(node.ours) == 0)
		if live, ok := live.(map[string]any); ok && !isAtomic {
			return w.fields(at, shown, live, node)
		}
	case []any:
		live, _ := live.([]any)
		if items := node.all.items(); len(items) > 0 {
			return w.keyedItems(at, shown, live, items, node)
		}
		if places := placesIn(live, shown); node.all.isSet() && !slices.Contains(places, -1) {
			return w.inLiveOrder(at, shown, places)
		}
	}
	if live = w.withoutIgnored(at, shown, live); Equal(shown, live) {
		return shown
	}
	return w.differs(at, shown, live)
}

// placesIn returns the index that each of some values has in a list, or -1.
func placesIn(list, values []any) (places []int) {
	for _, value := range values {
		places = append(places, slices.IndexFunc(list, func(item any) bool { return Equal(item, value) }))
	}
	return places
}

// inLiveOrder sorts items by their places in the live list, if someone has reordered them.
// An apply would put them back, and the order of containers or env has meaning.
func (w fieldWalk) inLiveOrder(at Pointer, items []any, places []int) []any {
	if len(items) < 2 {
		return items
	}
	order := make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return places[a] - places[b] })
	if !w.reordered(at, order) {
		return items
	}
	sorted := make([]any, len(items))
	for i, from := range order {
		sorted[i] = items[from]
	}
	return sorted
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

func (w fieldWalk) keyedItems(at Pointer, shown, live []any, keys []ownedItem, node owners) []any {
	matched := matchItems(shown, live, keys, node.ours)
	out, places := make([]any, 0, len(shown)), make([]int, 0, len(shown))
	for i, item := range shown {
		match := matched[i]
		result := w.value(at.Index(i), item, match.live, node.child(match.name))
		if fields, isMap := result.(map[string]any); isMap && match.live != nil && !match.ours {
			// Someone has changed a part of the key that the source leaves to the server.
			for _, name := range match.beyond(item) {
				if value := w.differs(at.Index(i).Child(name), nil, match.key[name]); value != nil {
					fields = maps.Clone(fields)
					fields[name] = value
				}
			}
			result = fields
		}
		if result != nil {
			out, places = append(out, result), append(places, match.place)
		}
	}
	if len(out) < len(shown) {
		return out
	}
	return w.inLiveOrder(at, out, places)
}

// liveItem is an item of a live list, with its key.
type liveItem struct {
	ownedItem
	live  any
	place int
	// ours means that we hold its key.
	ours bool
}

// matchItems returns the live item for each shown one, or the zero liveItem.
func matchItems(shown, live []any, keys []ownedItem, ours owned) []liveItem {
	var free []liveItem
	for place, item := range live {
		if i := slices.IndexFunc(keys, func(key ownedItem) bool { return key.matches(item) }); i >= 0 {
			free = append(free, liveItem{keys[i], item, place, len(ours.child(keys[i].name)) > 0})
		}
	}
	// An item that states its whole key chooses before one that leaves a part to the server.
	byDefaults := func(l liveItem, item any) bool { return l.matches(item) && (l.ours || len(l.beyond(item)) == 0) }
	matched := make([]liveItem, len(shown))
	for _, fits := range []func(liveItem, any) bool{liveItem.statedBy, byDefaults, liveItem.matches} {
		for i, item := range shown {
			if matched[i].live != nil {
				continue
			}
			if j := slices.IndexFunc(free, func(l liveItem) bool { return fits(l, item) }); j >= 0 {
				matched[i] = free[j]
				free = slices.Delete(free, j, j+1)
			}
		}
	}
	return matched
}
