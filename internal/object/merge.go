package object

import (
	"maps"
	"slices"
	"strings"
)

// Merge works out what a live object should become when a body is applied to it. It follows
// server-side apply, except that it also removes what the server would leave: a field that another
// manager holds too, what others added inside a part that goes, and what only an earlier installer stated.
type Merge struct {
	Body, Live Object
	// Before is the object as the plan showed it before the change. What it has and Body lacks was shown as removed.
	Before Object
	// Adopting takes the place of whoever installed the object.
	Adopting bool
	// Keep are fields under which nothing is removed.
	Keep []Pointer
}

// Merged is the result of a Merge.
type Merged struct {
	// Object is what to update the live one to, managed fields and resourceVersion included.
	Object Object
	// NeedsUpdate means that a server-side apply alone would give something else.
	NeedsUpdate bool
	// Shared were shown as removed, and stay because a controller declares them too. They are pointers into the live object.
	Shared []Pointer
	// Inherited go because only an earlier installer stated them. They too are pointers into the live object.
	Inherited []Pointer
}

// Result carries out the merge. It edits none of its inputs.
func (m Merge) Result() Merged {
	applied := m.Body
	if m.Before != nil {
		applied = m.Before
	}
	who := judgeManagers(m.Live, applied, m.Adopting)
	node := holders{who.ownedBy(self), who.ownedBy(installer), who.ownedBy(sharer), who.ownedBy(formerWriter, sharer, editor)}
	run := &merger{keep: m.Keep}
	merged := Object(run.fields("", m.Body.Clone(), m.Live.Clone(), m.Before, node))
	entries, changed := who.handedOver(m.Body)
	if len(who.roles) > 0 {
		merged.SetMeta("managedFields", entries)
	}
	run.result.Object = merged
	// Where we have applied before, a former writer is left alone until one of its fields has to go.
	run.result.NeedsUpdate = run.result.NeedsUpdate || changed && (m.Adopting || m.Live.UpdatedByUs())
	return run.result
}

// holders is one node of the managed fields, by role. others includes sharers.
type holders struct{ ours, installers, sharers, others owned }

func (h holders) each(step func(owned) owned) holders {
	return holders{step(h.ours), step(h.installers), step(h.sharers), step(h.others)}
}

func (h holders) all() owned { return slices.Concat(h.ours, h.installers, h.others) }

type merger struct {
	keep   []Pointer
	result Merged
}

// value merges a stated value into its live one.
func (m *merger) value(at Pointer, body, live, before any, node holders) any {
	switch body := body.(type) {
	case map[string]any:
		before, _ := before.(map[string]any)
		if live, ok := live.(map[string]any); ok && !isAtomicMap(at, before, node) {
			merged := m.fields(at, body, live, before, node)
			// An apply that takes the last field out of a map drops the map too, though the body states it:
			// https://github.com/kubernetes-sigs/structured-merge-diff/issues/305
			m.result.NeedsUpdate = m.result.NeedsUpdate || len(merged) == 0 && len(live) > 0
			return merged
		}
	case []any:
		before, _ := before.([]any)
		if live, ok := live.([]any); ok {
			return m.items(at, body, live, before, node)
		}
	}
	return body
}

// isAtomicMap reports whether a map is replaced whole. Managed fields show a map that
// was written empty in the same way, though the server or a webhook may have filled it.
func isAtomicMap(at Pointer, before map[string]any, node holders) bool {
	weAppliedItEmpty := before != nil && len(before) == 0 && len(node.ours) > 0
	oftenWrittenEmpty := slices.Contains([]string{"metadata", "resources", "securityContext", "strategy", "updateStrategy"}, at.last())
	isUnownedSelector := len(node.all()) == 0 && at == "/spec/selector"
	return node.all().atomic() && !weAppliedItEmpty && !oftenWrittenEmpty || isUnownedSelector
}

func (p Pointer) last() string { return string(p[strings.LastIndexByte(string(p), '/')+1:]) }

func (m *merger) fields(at Pointer, body, live, before map[string]any, node holders) map[string]any {
	for _, name := range slices.Sorted(maps.Keys(live)) {
		child := node.each(func(n owned) owned { return n.child("f:" + name) })
		if value, stated := body[name]; stated {
			body[name] = m.value(at.Child(name), value, live[name], before[name], child)
		} else if value, stays := m.unstated(at.Child(name), live[name], before[name], child); stays {
			body[name] = value
		}
	}
	return body
}

// items keeps the body's order, and puts an item of someone else's after the one that it follows now.
func (m *merger) items(at Pointer, body, live, before []any, node holders) []any {
	if !isMergedByItem(live, node.all()) {
		return body
	}
	stated, shown := pairItems(live, body, node), pairItems(live, before, node)
	following, last := make([][]any, len(body)+1), -1
	for i, item := range live {
		child := node.each(func(n owned) owned { return n.item(item) })
		var was any
		if shown[i] >= 0 {
			was = before[shown[i]]
		}
		if stated[i] >= 0 {
			last = stated[i]
			body[last] = m.value(at.Index(i), body[last], item, was, child)
		} else if value, stays := m.unstatedItem(at.Index(i), item, was, child); stays {
			following[last+1] = append(following[last+1], value)
		}
	}
	merged := append([]any{}, following[0]...)
	for i, item := range body {
		merged = append(append(merged, item), following[i+1]...)
	}
	return merged
}

// isMergedByItem tells from a list's owners how the server merges it. With none, items that have names pair by them.
func isMergedByItem(live []any, node owned) bool {
	if len(node) > 0 {
		return !node.atomic()
	}
	return !slices.ContainsFunc(live, func(item any) bool { return itemName(item) == "" })
}

// pairItems returns, for each live item, the index of the wanted one with its key, or -1.
func pairItems(live, wanted []any, node holders) []int {
	keyFields := []string{"name"}
	if items := node.all().items(); len(items) > 0 {
		keyFields = slices.Collect(maps.Keys(items[0].key))
	}
	pairs, taken := slices.Repeat([]int{-1}, len(live)), make([]bool, len(wanted))
	for _, exactly := range []bool{true, false} {
		for i, item := range live {
			for j := 0; j < len(wanted) && pairs[i] < 0; j++ {
				if !taken[j] && hasKeyOf(wanted[j], item, keyFields, exactly, node.ours) {
					pairs[i], taken[j] = j, true
				}
			}
		}
	}
	return pairs
}

// hasKeyOf reports whether a wanted item stands for a live one. It may hide a part of its key, or leave it to the server.
func hasKeyOf(wanted, live any, keyFields []string, exactly bool, ours owned) bool {
	want, isMap := wanted.(map[string]any)
	have, _ := live.(map[string]any)
	if !isMap {
		return Equal(wanted, live)
	}
	return !slices.ContainsFunc(keyFields, func(name string) bool {
		switch value := want[name]; {
		case Equal(value, have[name]):
			return false
		case exactly:
			return true
		case value == Changed || value == nil && have[name] == defaultKeyValue:
			return false
		default:
			isUnknown := value == nil || SensitiveVersion(value) > 0
			return !isUnknown || len(ours.item(live)) == 0
		}
	})
}

// unstatedItem is unstated for an item of a list. One that we or an installer made goes with all that is in it.
func (m *merger) unstatedItem(at Pointer, live, before any, node holders) (_ any, stays bool) {
	madeByUs := len(node.ours)+len(node.installers) > 0 && (node.all().atomic() || len(slices.Concat(node.ours, node.installers).child(".")) > 0)
	switch {
	case m.keeps(at) || before == nil && !madeByUs:
		return live, true
	case before == nil && countHeld(node.others, live) == countHeld(node.all(), live) && len(node.others) > 0:
		return live, true // Someone else states all of it too.
	}
	return m.remove(at, live, before, node)
}

// unstated decides about a live field that the body does not state.
func (m *merger) unstated(at Pointer, live, before any, node holders) (_ any, stays bool) {
	shownAsRemoved, heldByUs := !isEmpty(before), len(node.ours)+len(node.installers) > 0
	_, isMap := live.(map[string]any)
	isWhole := node.all().atomic() && (!isMap || isAtomicMap(at, nil, node))
	wasWrittenEmpty := node.all().atomic() && !isWhole
	switch {
	case m.keeps(at) || !shownAsRemoved && (!heldByUs || at == "/status"):
		return live, true
	case shownAsRemoved && isCollection(at, live) && !isWhole:
		return m.entryByEntry(at, live, before, node)
	case shownAsRemoved:
	case !isWhole && (len(node.others) > 0 || m.keepsInside(at) || wasWrittenEmpty):
		return m.entryByEntry(at, live, before, node)
	case len(node.others) > 0:
		return live, true
	}
	return m.remove(at, live, before, node)
}

func (m *merger) entryByEntry(at Pointer, live, before any, node holders) (rest any, stays bool) {
	switch live := live.(type) {
	case map[string]any:
		before, _ := before.(map[string]any)
		rest = m.fields(at, map[string]any{}, live, before, node)
	case []any:
		before, _ := before.([]any)
		rest = m.items(at, nil, live, before, node)
	}
	return rest, !isEmpty(rest) || isEmpty(live) && len(node.others) > 0
}

func (m *merger) remove(at Pointer, live, before any, node holders) (_ any, stays bool) {
	if len(node.sharers) > 0 && countHeld(node.sharers, before) == countHeld(node.all(), before) {
		m.result.Shared = append(m.result.Shared, at)
		return live, true
	}
	if len(node.installers) > 0 {
		m.result.Inherited = append(m.result.Inherited, at)
	}
	onlyOurs := len(node.ours) > 0 && len(node.installers)+len(node.others) == 0
	m.result.NeedsUpdate = m.result.NeedsUpdate || !onlyOurs
	return nil, false
}

func (m *merger) keeps(at Pointer) bool { return slices.ContainsFunc(m.keep, at.Within) }

func (m *merger) keepsInside(at Pointer) bool {
	return slices.ContainsFunc(m.keep, func(kept Pointer) bool { return kept.Within(at) })
}

// isCollection reports whether a value's entries are independent, so that those of others outlast ours.
func isCollection(at Pointer, value any) bool {
	if _, isList := value.([]any); isList {
		return true
	}
	name := strings.ToLower(at.last())
	isMapOfEntries := slices.ContainsFunc([]string{"labels", "annotations", "data", "limits", "requests", "hard"}, func(suffix string) bool {
		return strings.HasSuffix(name, suffix)
	})
	_, isMap := value.(map[string]any)
	return isMap && (isMapOfEntries || at == "/spec")
}

// isEmpty reports whether a value is null, or a map or list with nothing in it.
func isEmpty(value any) bool {
	fields, isMap := value.(map[string]any)
	items, isList := value.([]any)
	return value == nil || isMap && len(fields) == 0 || isList && len(items) == 0
}

// Removed returns the pointers of the fields that before has and after lacks. A list whose items changed counts as a whole.
func Removed(before, after Object) []Pointer {
	return appendRemoved(nil, "", map[string]any(before), map[string]any(after))
}

func appendRemoved(found []Pointer, at Pointer, before, after any) []Pointer {
	if before != nil && after == nil {
		return append(found, at)
	}
	switch before := before.(type) {
	case map[string]any:
		after, _ := after.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(before)) {
			found = appendRemoved(found, at.Child(name), before[name], after[name])
		}
	case []any:
		after, _ := after.([]any)
		for i, item := range before {
			if i >= len(after) || itemName(item) != itemName(after[i]) || itemName(item) == "" && !Equal(item, after[i]) {
				return append(found, at)
			}
			found = appendRemoved(found, at.Index(i), item, after[i])
		}
	}
	return found
}
