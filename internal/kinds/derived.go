package kinds

import (
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Derived is a default that the server computes from another field, but only while it has no value.
// Nobody owns it, so an apply would leave it as it was first computed.
type Derived struct {
	// In is the part that holds it. A step of * is every item.
	In object.Pointer
	// Field is relative to In.
	Field object.Pointer
	// Cause reduces that part to what the default depends on.
	Cause func(part object.Object) any
	// Twin means that Field is another name for its cause, and so has to follow it whoever wrote it.
	Twin bool
}

func valueOf(field object.Pointer) func(object.Object) any {
	return func(part object.Object) any { return part.Value(field) }
}

func equals(field object.Pointer, value any) func(object.Object) any {
	return func(part object.Object) any { return object.Equal(part.Value(field), value) }
}

func hasItems(field object.Pointer) func(object.Object) any {
	return func(part object.Object) any {
		items, _ := part.Value(field).([]any)
		return len(items) > 0
	}
}

func pullPolicyOf(imageField string) func(object.Object) any {
	return func(part object.Object) any { return defaultPullPolicy(part.Text(imageField)) }
}

// podDerived are relative to a pod spec.
var podDerived = []Derived{
	{Field: "/serviceAccount", Cause: valueOf("/serviceAccountName"), Twin: true},
	{Field: "/serviceAccountName", Cause: valueOf("/serviceAccount"), Twin: true},
	{In: "/containers/*", Field: "/imagePullPolicy", Cause: pullPolicyOf("image")},
	{In: "/initContainers/*", Field: "/imagePullPolicy", Cause: pullPolicyOf("image")},
	{In: "/volumes/*/image", Field: "/pullPolicy", Cause: pullPolicyOf("reference")},
}

func derivedOf(t object.Type) []Derived {
	all := slices.Clone(Of(t).Derived)
	// The pod spec of a Job or Pod never changes.
	if spec, hasPods := PodSpec(t); hasPods && !RunsOnce(t) {
		for _, derived := range podDerived {
			derived.In = spec + derived.In
			all = append(all, derived)
		}
	}
	return all
}

// HasDerivedFields reports whether objects of a type can keep a default after its cause has gone.
func HasDerivedFields(t object.Type) bool { return len(derivedOf(t)) > 0 }

// DropStaleDefaults removes from updated, which is body merged into live, each default whose cause
// has changed, so that the server computes it again. It reports whether there was one.
func DropStaleDefaults(updated, body, live object.Object) (dropped bool) {
	stale := staleLabels(updated, body, live)
	for _, derived := range derivedOf(updated.Key().Type) {
		for _, in := range updated.Expand(derived.In) {
			at := in + derived.Field
			is, _ := updated.Value(in).(map[string]any)
			counterpart, _ := updated.Counterpart(in, live)
			was, _ := counterpart.(map[string]any)
			if stated, _ := updated.Counterpart(at, body); stated != nil || updated.Value(at) == nil || was == nil {
				continue
			}
			if !object.Equal(derived.Cause(is), derived.Cause(was)) && (derived.Twin || isUnowned(updated, at)) {
				stale = append(stale, at)
			}
		}
	}
	for _, at := range stale {
		updated.Remove(at)
	}
	return len(stale) > 0
}

// isUnowned reports whether nobody has stated a field. The server makes up the manager before-first-apply
// for all the fields of an object that has no managers, its own defaults included.
func isUnowned(o object.Object, at object.Pointer) bool {
	return !slices.ContainsFunc(o.ManagersOf(at), func(manager string) bool { return manager != "before-first-apply" })
}

// staleLabels returns the labels that the server copied from a pod template, once either set of labels changes.
func staleLabels(updated, body, live object.Object) []object.Pointer {
	const own, ofPods = "/metadata/labels", object.PodTemplate + "/metadata/labels"
	unchanged := object.Equal(updated.Value(own), live.Value(own)) && object.Equal(updated.Value(ofPods), live.Value(ofPods))
	if !Of(live.Key().Type).CopiesPodLabels || unchanged {
		return nil
	}
	return slices.DeleteFunc(updated.Expand(own+"/*"), func(at object.Pointer) bool {
		wasCopied := object.Equal(updated.Value(at), live.Value(object.PodTemplate+at))
		return !wasCopied || body.Value(at) != nil || !isUnowned(updated, at)
	})
}
