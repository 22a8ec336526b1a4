package kinds

import (
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Rewrite is a change that a platform makes to a field that a source states, and makes again whenever it is undone.
// It is not drift, and an apply keeps it. The platform either appends items to a list, or sets a value.
type Rewrite struct {
	// In is the part that holds the field. A step of * is every item.
	In object.Pointer
	// Field is relative to In.
	Field object.Pointer
	// Appended recognises an item that the platform adds to a list.
	Appended func(item object.Object) bool
	// Replaced recognises a live value that the platform has put in place of the stated one.
	Replaced func(stated any, at object.Pointer, live object.Object) bool
}

// aksNamespaceSelector is AKS's admissions enforcer, which keeps webhooks away from the namespaces that AKS manages.
var aksNamespaceSelector = Rewrite{
	In: "/webhooks/*/namespaceSelector", Field: "/matchExpressions",
	Appended: func(item object.Object) bool {
		excludes := item.Text("operator") == "NotIn" || item.Text("operator") == "DoesNotExist"
		return excludes && (item.Text("key") == "control-plane" || item.Text("key") == "kubernetes.azure.com/managedby")
	},
}

// openShiftPullSecret is the secret for the internal registry that OpenShift gives each ServiceAccount.
var openShiftPullSecret = Rewrite{
	Field:    "/imagePullSecrets",
	Appended: func(item object.Object) bool { return strings.Contains(item.Text("name"), "-dockercfg-") },
}

// istioFailurePolicy is istiod, which closes its own webhook once that answers.
var istioFailurePolicy = Rewrite{
	In: "/webhooks/*", Field: "/failurePolicy",
	Replaced: func(stated any, at object.Pointer, live object.Object) bool {
		name, _ := live.Value(at[:len(at)-len("/failurePolicy")] + "/name").(string)
		isIstios := strings.HasSuffix(name, ".istio.io") || slices.Contains(live.ManagersOf(at), "pilot-discovery")
		return isIstios && stated == "Ignore" && live.Value(at) == "Fail"
	},
}

// WithoutRewrites returns a live object as it would be if no platform had rewritten what applied states.
func WithoutRewrites(applied, live object.Object) object.Object {
	all := findRewrites(applied, live)
	if len(all) == 0 {
		return live
	}
	undone := live.Clone()
	for _, found := range all {
		if found.original == nil {
			undone.Remove(found.inLive)
		} else {
			undone.Set(found.inLive, found.original)
		}
	}
	return undone
}

// WithRewrites returns body with what a platform has rewritten in the live object, so that an apply does not undo that.
// applied is the last applied object, or nil. The result is body itself if there is nothing to keep.
func WithRewrites(body, applied, live object.Object) object.Object {
	found := findRewrites(body, live)
	if len(found) == 0 {
		return body
	}
	kept := body.Clone()
	for _, rewrite := range found {
		if rewrite.appended == nil {
			kept.Set(rewrite.inSource, live.Value(rewrite.inLive))
			continue
		}
		// An item that the source itself used to state is not the platform's.
		items, _ := kept.Value(rewrite.inSource).([]any)
		before, _ := body.Counterpart(rewrite.inSource, applied)
		if added := without(rewrite.appended, before); len(added) > 0 {
			kept.Set(rewrite.inSource, append(items, added...))
		}
	}
	return kept
}

// foundRewrite is a Rewrite that a live object has.
type foundRewrite struct {
	inSource, inLive object.Pointer
	// original is the live value without the rewrite, and appended the items that it added.
	original any
	appended []any
}

func findRewrites(source, live object.Object) (found []foundRewrite) {
	for _, rewrite := range Of(live.Key().Type).Rewrites {
		for _, inLive := range live.Expand(rewrite.In + rewrite.Field) {
			parents := source.Expand(rewrite.In)
			i := slices.IndexFunc(parents, func(parent object.Pointer) bool { return source.Named(parent+rewrite.Field) == live.Named(inLive) })
			if i < 0 {
				continue
			}
			one := foundRewrite{inSource: parents[i] + rewrite.Field, inLive: inLive}
			stated := source.Value(one.inSource)
			switch {
			case rewrite.In == "" && stated == nil:
				continue // An apply leaves alone a field that it does not state.
			case rewrite.Replaced != nil && rewrite.Replaced(stated, inLive, live):
				one.original = stated
			case rewrite.Appended != nil:
				one.original, one.appended = splitAppended(rewrite, stated, inLive, live)
			}
			if one.appended != nil || rewrite.Replaced != nil && one.original != nil {
				found = append(found, one)
			}
		}
	}
	return found
}

// splitAppended divides a live list into what a platform has added, and the rest, which is nil if there is none.
func splitAppended(rewrite Rewrite, stated any, at object.Pointer, live object.Object) (rest any, appended []any) {
	items, _ := live.Value(at).([]any)
	for _, item := range without(items, stated) {
		if fields, _ := item.(map[string]any); rewrite.Appended(fields) {
			appended = append(appended, item)
		}
	}
	if others := without(items, appended); len(others) > 0 {
		return others, appended
	}
	return nil, appended
}

// without returns the items that are not in a list.
func without(items []any, list any) []any {
	others, _ := list.([]any)
	return slices.DeleteFunc(slices.Clone(items), func(item any) bool {
		return slices.ContainsFunc(others, func(other any) bool { return object.Equal(item, other) })
	})
}
