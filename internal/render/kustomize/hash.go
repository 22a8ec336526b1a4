package kustomize

import (
	"strings"

	"sigs.k8s.io/kustomize/api/hasher"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// nameSuffix returns what a generator would add to the name of a ConfigMap or Secret with this content.
// It is "" for any other object.
func nameSuffix(o object.Object) string {
	if kind := o.Key().Type; kind != object.ConfigMap && kind != object.Secret {
		return ""
	}
	var node yaml.Node
	if node.Encode(forKustomize(map[string]any(o))) != nil {
		return ""
	}
	hash, err := new(hasher.Hasher).Hash(yaml.NewRNode(&node))
	if err != nil {
		return ""
	}
	return "-" + hash
}

// keyWithoutHash returns the key of a generated object less its name's suffix. It reports whether there was one.
func keyWithoutHash(o object.Object) (key object.Key, hashed bool) {
	const suffixLength = len("-2b5g7hk9mt")
	key = o.Key()
	if start := len(key.Name) - suffixLength; start < 0 || key.Name[start] != '-' {
		return key, false
	}
	suffix := nameSuffix(o)
	key.Name, hashed = strings.CutSuffix(key.Name, suffix)
	return key, hashed && suffix != ""
}

// replaceStrings changes each string value of an object in place.
func replaceStrings(o object.Object, replacer *strings.Replacer) {
	for _, at := range o.Strings(func(text string) bool { return replacer.Replace(text) != text }) {
		o.Set(at, replacer.Replace(textAt(o, at)))
	}
}

func textAt(o object.Object, at object.Pointer) string {
	value, _ := o.At(at)
	text, _ := value.(string)
	return text
}
