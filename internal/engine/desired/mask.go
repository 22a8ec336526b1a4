package desired

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// findMasks sets the fields that must not be shown: a Secret's data, and whatever
// differs from a shadow render, which was made with other secrets.
func (r *Rendering) findMasks(o *Object, item render.Item) error {
	differences := func(shadow object.Object) []object.Pointer {
		if shadow == nil {
			return nil
		}
		return object.Differences(o.Body, shadow)
	}
	given, generated := differences(item.SecretShadow), differences(item.GeneratedShadow)
	o.Masked = object.Outermost(slices.Concat(given, generated, o.Body.SecretData()))
	o.Masked = object.Outermost(append(o.Masked, r.strictMasks(o, item.StrictShadow)...))
	o.Generated = slices.DeleteFunc(generated, func(p object.Pointer) bool {
		return slices.Contains(given, p) || !slices.Contains(o.Masked, p)
	})
	// A field inside a masked one has a name that may be secret, so the outer one stands for it.
	fedByNew := differences(item.NewValueShadow)
	o.NewValues = slices.DeleteFunc(slices.Clone(o.Masked), func(masked object.Pointer) bool {
		return !slices.ContainsFunc(fedByNew, func(p object.Pointer) bool { return p.Within(masked) })
	})
	for _, p := range o.Masked {
		if slices.Contains(object.IdentityFields(), p) {
			return fmt.Errorf("%s of a %s may come from a secret or from its keys, and an object's key cannot be masked: use a plain var for it",
				p, o.Key.Type)
		}
	}
	o.findSecretLines(shadowsOf(item))
	return nil
}

// minCopyLength is the length from which a Secret's value does not turn up elsewhere by chance.
const minCopyLength = 12

// maskCopies tells the report of a manifest's secret values. A kustomization can copy a Secret's value
// into another object, and has no shadow render to reveal that, so those copies are found by value.
func (r *Rendering) maskCopies(m *Manifest, kustomized bool) {
	all := m.ObjectsAndHooks()
	mayCopy := kustomized || !UsesHelmfile(m.Spec)
	var copyable []any
	for _, o := range all {
		for _, value := range o.secretValues() {
			r.report.Secrets().Add(value)
			if o.Key.Type == object.Secret && mayCopy && isDistinctive(value, all) {
				copyable = append(copyable, value)
			}
		}
	}
	var copies secret.Tracker
	copies.Add(copyable...)
	for _, o := range all {
		var found []object.Pointer
		if len(copyable) > 0 && o.Key.Type != object.CRD {
			found = slices.DeleteFunc(o.Body.Strings(copies.Contains), namesOrSelects)
		}
		r.mask(o, found)
	}
}

// mask adds to an object's masked fields, and takes its digests after masking.
func (r *Rendering) mask(o *Object, more []object.Pointer) {
	o.Masked = object.Outermost(append(o.Masked, more...))
	for _, p := range more {
		delete(o.SecretLines, p)
	}
	if r.view.Purpose == ForApply && len(o.Masked) > 0 {
		o.CLIHash = o.Body.Masked(o.Masked).ContentHash()
	}
	o.Shown = o.Redacted().JSON()
}

// maxNameLength spares long values, such as certificates, the search for an object of that name.
const maxNameLength = 100

// isDistinctive reports whether finding a Secret's value elsewhere means that it was copied.
// A short value, or a Service's host name, would be found anyway.
func isDistinctive(value any, all []*Object) bool {
	text, _ := value.(string)
	host, _, _ := strings.Cut(text, ".")
	isName := len(text) < maxNameLength && slices.ContainsFunc(all, func(o *Object) bool { return o.Key.Name == host || o.Key.Namespace == text })
	return len(text) >= minCopyLength && !isName
}

// namesOrSelects reports whether a field identifies or selects objects.
func namesOrSelects(p object.Pointer) bool {
	return slices.Contains(object.IdentityFields(), p) || strings.Contains(string(p), "/selector/")
}
