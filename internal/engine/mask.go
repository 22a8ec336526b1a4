package engine

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// findMasks sets the fields that must not be shown: a Secret's data, and
// whatever renders differently with other secrets.
func (d *desired) findMasks(secretShadow, generatedShadow object.Object) error {
	var given []object.Pointer
	if secretShadow != nil {
		given = object.Differences(d.body, secretShadow)
	}
	if generatedShadow != nil {
		d.generated = object.Differences(d.body, generatedShadow)
	}
	d.masked = object.Outermost(slices.Concat(given, d.generated, d.body.SecretData()))
	d.generated = slices.DeleteFunc(d.generated, func(p object.Pointer) bool {
		return slices.Contains(given, p) || !slices.Contains(d.masked, p)
	})
	for _, p := range d.masked {
		if slices.Contains(identityFields(), p) {
			return fmt.Errorf("%s of a %s comes from a secret, and an object's key cannot be masked: use a plain var for it", p, d.Type)
		}
	}
	return nil
}

// secretValues returns what is behind an object's masks, and a Secret's data decoded.
func secretValues(o object.Object, masked []object.Pointer) (values []any) {
	for _, p := range masked {
		value, _ := o.At(p)
		if text, ok := value.(string); ok && o.Key().Type == object.Secret && p.Within("/data") {
			if plain, err := base64.StdEncoding.DecodeString(text); err == nil {
				value = string(plain)
			}
		}
		values = append(values, value)
	}
	return values
}

// minCopyLength is the length from which a Secret's value does not turn up elsewhere by chance.
const minCopyLength = 12

// maskCopies tells the report of a manifest's secrets. Where no shadow can show
// it, it also masks a Secret's value that a kustomization copied into another object.
func (r *rendering) maskCopies(m *manifest) {
	var all []*desired
	for _, g := range m.groups {
		all = slices.Concat(all, g.objects, g.hooks)
	}
	var copies *secret.Tracker
	for _, d := range all {
		for _, value := range secretValues(d.body, d.masked) {
			r.report.secrets.Add(value)
			text, _ := value.(string)
			if d.Type == object.Secret && !usesHelmfile(m.Manifest) && len(text) >= minCopyLength && !namesAnObject(text, all) {
				if copies == nil {
					copies = &secret.Tracker{}
				}
				copies.Add(text)
			}
		}
	}
	for _, d := range all {
		var found []object.Pointer
		if copies != nil && d.Type != object.CRD {
			found = slices.DeleteFunc(d.body.Strings(copies.Contains), isNaming)
		}
		d.mask(found, r.hashForCLI)
	}
}

// mask adds to the masked fields, and takes the object's digests after them.
func (d *desired) mask(more []object.Pointer, hashForCLI bool) {
	d.masked = object.Outermost(append(d.masked, more...))
	if hashForCLI && len(d.masked) > 0 {
		d.cliHash = d.body.Masked(d.masked).ContentHash()
	}
	d.plain = d.template().JSON()
}

// namesAnObject reports whether a Secret's value is public already, as a Service's name is.
func namesAnObject(text string, all []*desired) bool {
	host, _, _ := strings.Cut(text, ".")
	return len(text) < 100 && slices.ContainsFunc(all, func(d *desired) bool { return d.Name == host || d.Namespace == text })
}

// isNaming reports whether a field identifies or selects objects.
func isNaming(p object.Pointer) bool {
	return slices.Contains(identityFields(), p) || strings.Contains(string(p), "/selector/")
}

// template returns the object masked at version 1 and folded.
func (d *desired) template() object.Object {
	masked := d.body.Masked(d.masked)
	masked.Fold()
	return masked
}

// line is an object as Terraform shows it: its JSON, or in a summary one short line.
func line(shown string, summary bool) string {
	if !summary || shown == "" {
		return shown
	}
	return "sha256:" + object.Digest(shown)
}
