package chart

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/generated"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

type address = generated.Address

func addressOf(o object.Object, namespace string) address {
	return address{APIVersion: o.APIVersion(), Kind: o.Kind(), Namespace: namespace, Name: o.Name()}
}

// view is the cluster as one release sees it. Each lookup is made once, so
// that all passes get the same answer.
type view struct {
	cluster   render.Cluster
	namespace string
	answers   map[address]object.Object
	// asked holds the lookups that templates made, as opposed to those that read values back.
	asked map[address]bool
	// hidden holds the objects that lookup pretends not to find.
	hidden map[address]bool
	// secretData is every value of the Secrets that templates were given.
	secretData map[string]bool
}

func newView(cluster render.Cluster, namespace string) *view {
	return &view{
		cluster: cluster, namespace: namespace, answers: map[address]object.Object{},
		asked: map[address]bool{}, hidden: map[address]bool{}, secretData: map[string]bool{},
	}
}

// get returns an answer, which the caller must not change.
func (v *view) get(ctx context.Context, a address) (object.Object, error) {
	answer, known := v.answers[a]
	if known || v.cluster == nil {
		return answer, nil
	}
	answer, err := v.cluster.Lookup(ctx, a.APIVersion, a.Kind, a.Namespace, a.Name)
	if err != nil {
		return nil, fmt.Errorf("looking up %s %s: %w", a.Kind, strings.Trim(a.Namespace+"/"+a.Name, "/"), err)
	}
	v.answers[a] = answer
	return answer, nil
}

// visible returns the objects in a lookup's answer that are not hidden.
func (v *view) visible(a address) []object.Object {
	found := []object.Object{v.answers[a]}
	if a.Name == "" {
		found = v.answers[a].Items("items")
	}
	return slices.DeleteFunc(found, func(o object.Object) bool { return len(o) == 0 || v.hidden[narrowed(a, o)] })
}

// narrowed returns the address of one of the objects that could answer a lookup.
func narrowed(a address, o object.Object) address {
	a.Name = o.Name()
	return a
}

// lookupDecoys says how a shadow render's lookup replaces secrets.
type lookupDecoys struct {
	of func(any) any
	// generated holds the release's generated values, which it may have stored outside a Secret.
	generated map[string]bool
}

// lookupFunc returns the template function. decoys is nil for the real render.
func (v *view) lookupFunc(ctx context.Context, decoys *lookupDecoys) func(_, _, _, _ string) (map[string]any, error) {
	return func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		a := address{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}
		v.asked[a] = true
		if v.hidden[a] {
			return map[string]any{}, nil
		}
		answer, err := v.get(ctx, a)
		if err != nil || len(answer) == 0 {
			return map[string]any{}, err
		}
		items := []any{}
		for _, o := range v.visible(a) {
			items = append(items, v.copyForTemplate(o, kind == "Secret" && apiVersion == "v1", decoys))
		}
		if name != "" && len(items) == 1 {
			return items[0].(map[string]any), nil
		}
		list := maps.Clone(answer)
		list["items"] = nil
		list = list.Clone()
		list["items"] = items
		return list, nil
	}
}

// copyForTemplate returns an object as a template is to see it, and notes its secrets.
func (v *view) copyForTemplate(live object.Object, isSecret bool, decoys *lookupDecoys) map[string]any {
	o := live.Clone()
	if decoys != nil && len(decoys.generated) > 0 {
		o = rewrite(map[string]any(o), func(leaf any) any {
			if text, ok := leaf.(string); ok && decoys.generated[text] {
				return generated.Disguise(text)
			}
			return leaf
		}).(map[string]any)
	}
	if !isSecret {
		v.disguiseFields(o, live, decoys)
		return o
	}
	for key, encoded := range live.Map("data") {
		plain := fromBase64(fmt.Sprint(encoded))
		v.track(plain)
		if decoys != nil {
			o.Map("data")[key] = toBase64(fmt.Sprint(decoys.of(plain)))
		}
	}
	return o
}

func (v *view) track(plain string) { v.secretData[plain] = true }

// disguiseFields treats the fields that the cluster knows to be secret as a Secret's data.
func (v *view) disguiseFields(o, live object.Object, decoys *lookupDecoys) {
	for _, p := range secretFields(v.cluster, live) {
		if value, found := live.At(p); found {
			v.track(scalarText(value))
			eachString(value, v.track)
			if decoys != nil {
				o.Set(p, decoys.of(value))
			}
		}
	}
}

func secretFields(cluster render.Cluster, live object.Object) []object.Pointer {
	if locator, ok := cluster.(render.SecretLocator); ok {
		return locator.SecretFields(live)
	}
	return nil
}

// distinctForms gives the values that are not met by chance, plain and in base64.
func distinctForms(values []string) map[string]bool {
	forms := map[string]bool{}
	for _, value := range values {
		if len(value) >= secret.MinDistinctLength {
			forms[value], forms[toBase64(value)] = true, true
		}
	}
	return forms
}

func toBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// fromBase64 returns "" for what is not base64.
func fromBase64(text string) string {
	plain, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return ""
	}
	return string(plain)
}

// covers reports whether a rendered object would answer a lookup once applied.
func (v *view) covers(a address, o object.Object) bool {
	group, _ := object.SplitAPIVersion(a.APIVersion)
	key := o.Key()
	if key.Kind != a.Kind || key.Group != group || a.Name != "" && a.Name != key.Name {
		return false
	}
	if key.Namespace == "" && (a.Namespace == v.namespace || kinds.Of(key.Type).ClusterScoped) {
		return true
	}
	return a.Namespace == "" || a.Namespace == key.Namespace
}

// own visits each rendered object that a template asked for, with the live
// object that the template was given, or nil.
func (v *view) own(entries []*entry, visit func(address, object.Object)) {
	for a := range v.asked {
		for _, e := range entries {
			if !v.covers(a, e.Object) {
				continue
			}
			var given object.Object
			for _, o := range v.visible(a) {
				if o.Name() == e.Object.Name() {
					given = o
				}
			}
			visit(narrowed(a, e.Object), given)
		}
	}
}

func (v *view) absentOf(entries []*entry) (absent []address) {
	v.own(entries, func(a address, given object.Object) {
		if given == nil {
			absent = append(absent, a)
		}
	})
	slices.SortFunc(absent, func(a, b address) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return slices.Compact(absent)
}

// hideGenerated hides the release's own Secrets, and its other objects that
// hold an old generated value. It reports whether it hid anything.
func (v *view) hideGenerated(entries []*entry, old []string) (changed bool) {
	v.own(entries, func(a address, given object.Object) {
		if given != nil && (a.Kind == "Secret" || holdsAny(given, distinctForms(old))) {
			v.hidden[a], changed = true, true
		}
	})
	return changed
}

// gaveAny reports whether a template was given an object that holds one of the forms.
func (v *view) gaveAny(forms map[string]bool) bool {
	for a := range v.asked {
		if slices.ContainsFunc(v.visible(a), func(o object.Object) bool { return holdsAny(o, forms) }) {
			return true
		}
	}
	return false
}

func holdsAny(o object.Object, forms map[string]bool) (holds bool) {
	eachString(map[string]any(o), func(text string) { holds = holds || forms[text] })
	return holds
}
