package kustomize

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// variant says which secrets a build is given: the real ones, or those of one of render.Item's shadows.
type variant int

const (
	actual variant = iota
	withDecoys
	withStrictDecoys
	withOtherGenerated
	withOtherNewValues
)

var shadowVariants = []variant{withDecoys, withStrictDecoys, withOtherGenerated, withOtherNewValues}

// in returns the field of an item that holds the variant.
func (v variant) in(it *render.Item) *object.Object {
	switch v {
	case withDecoys:
		return &it.SecretShadow
	case withOtherGenerated:
		return &it.GeneratedShadow
	case withOtherNewValues:
		return &it.NewValueShadow
	case withStrictDecoys:
		return &it.StrictShadow
	default:
		return &it.Object
	}
}

// Forms returns an item's object, and the shadows that it has. A change to one must be made to all.
func Forms(it render.Item) []object.Object {
	forms := []object.Object{it.Object}
	for _, v := range shadowVariants {
		if shadow := *v.in(&it); shadow != nil {
			forms = append(forms, shadow)
		}
	}
	return forms
}

// formOf notes an item's secrets, and returns a copy of the form that this variant of the build gets.
func (f *files) formOf(it render.Item) object.Object {
	f.secrets.noteDifferences(it.Object, Forms(it)[1:])
	shadow := *f.variant.in(&it)
	if shadow == nil {
		return it.Object.Clone()
	}
	// A strict shadow may lack any field, and patches must still find it.
	shadow = shadow.Clone()
	if f.variant == withStrictDecoys {
		shadow["apiVersion"], shadow["kind"] = it.Object["apiVersion"], it.Object["kind"]
		for _, field := range []string{"name", "namespace"} {
			if value := it.Object.Field("metadata", field); value != nil {
				shadow.SetMeta(field, value)
			}
		}
	}
	return shadow
}

// hasSecretName reports whether an item's strict shadow has another name, for which the item is refused later on.
func hasSecretName(it render.Item) bool {
	strict := it.StrictShadow
	return strict != nil && (strict.Name() != it.Object.Name() || strict.Namespace() != it.Object.Namespace())
}

var errShadowFails = errors.New("it builds only with the real values of its secrets, so what they feed cannot be masked: " +
	"keep secret and generated values out of a patch's target, its test operations and its $patch directives")

// buildWithShadows builds again with other secrets, to learn where patches and replacements have put them.
func (b builder) buildWithShadows(ctx context.Context) (*output, error) {
	built, err := b.build(ctx)
	if err != nil {
		return nil, err
	}
	for _, b.variant = range shadowVariants {
		if !b.needsShadow(built) {
			continue
		}
		shadow, err := b.build(ctx)
		if err != nil {
			// The error may quote a decoy, which is computed from its secret.
			return nil, errors.Join(ctx.Err(), errShadowFails)
		}
		if err := b.attachShadows(built.Items, shadow.Items); err != nil {
			return nil, err
		}
	}
	return built, nil
}

func (b builder) needsShadow(built *output) bool {
	hasShadow := func(it render.Item) bool { return *b.variant.in(&it) != nil }
	switch {
	case b.variant == withDecoys && len(built.decrypted) > 0, b.variant == withStrictDecoys && built.hasStrictDecoys:
		return true
	case b.overlay != nil && slices.ContainsFunc(b.overlay.Transformers, hasShadow):
		return true
	}
	return slices.ContainsFunc(b.carried, func(group render.Group) bool { return slices.ContainsFunc(group.Items, hasShadow) })
}

// attachShadows gives each item its counterpart in the shadow build, if that differs.
func (b builder) attachShadows(items, shadows []item) error {
	// A generator's name ends in a hash of its data. Names cannot be masked, so the shadows take the real ones.
	realNames := map[object.Key][]string{}
	for _, it := range items {
		if key, hashed := keyWithoutHash(it.Object); hashed {
			realNames[key] = append(realNames[key], it.Object.Name())
		}
	}
	var renames []string
	for _, shadow := range shadows {
		if key, hashed := keyWithoutHash(shadow.Object); hashed && len(realNames[key]) > 0 {
			renames, realNames[key] = append(renames, shadow.Object.Name(), realNames[key][0]), realNames[key][1:]
		}
	}
	rename := strings.NewReplacer(renames...)
	byID := make(map[string]object.Object, len(shadows))
	id := func(o object.Object) string { return o.APIVersion() + " " + o.Key().String() }
	for _, shadow := range shadows {
		replaceStrings(shadow.Object, rename)
		byID[id(shadow.Object)] = shadow.Object
	}
	for i := range items {
		it := &items[i]
		switch shadow := byID[id(it.Object)]; {
		case shadow == nil:
			return fmt.Errorf("%s: a secret or generated value decides the name, namespace or presence of a %s, "+
				"which cannot be masked: use an ordinary value for that", path.Join(b.shownDir, it.Source), it.Object.Kind())
		case !object.Equal(it.Object, shadow):
			*b.variant.in(&it.shadows) = shadow
		}
	}
	return nil
}
