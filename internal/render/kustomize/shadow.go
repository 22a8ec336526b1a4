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

// variant says which secrets a build is given.
type variant int

const (
	actual variant = iota
	// withDecoys gives render.Item.SecretShadow, and withOtherGenerated gives GeneratedShadow.
	withDecoys
	withOtherGenerated
)

// shadowOf returns an item's shadow for a variant, or nil.
func (v variant) shadowOf(it render.Item) object.Object {
	switch v {
	case withDecoys:
		return it.SecretShadow
	case withOtherGenerated:
		return it.GeneratedShadow
	default:
		return nil
	}
}

var errShadowFails = errors.New("it builds only with the real values of its secrets, so what they feed cannot be masked: " +
	"keep secret and generated values out of a patch's target, its test operations and its $patch directives")

// buildWithShadows builds again with other secrets, to learn where patches and replacements have put them.
func (b builder) buildWithShadows(ctx context.Context) (*output, error) {
	built, err := b.build(ctx)
	if err != nil {
		return nil, err
	}
	for _, b.variant = range []variant{withDecoys, withOtherGenerated} {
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
	if b.variant == withDecoys && (len(built.decrypted) > 0 || b.overlay.hasDecoys()) {
		return true
	}
	return slices.ContainsFunc(b.carried, func(group render.Group) bool {
		return slices.ContainsFunc(group.Items, func(it render.Item) bool { return b.variant.shadowOf(it) != nil })
	})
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
		case object.Equal(it.Object, shadow):
		case b.variant == withDecoys:
			it.secretShadow = shadow
		default:
			it.generatedShadow = shadow
		}
	}
	return nil
}

func cloneShadow(shadow object.Object) object.Object {
	if shadow == nil {
		return nil
	}
	return shadow.Clone()
}
