package chart

import (
	"bytes"

	"sigs.k8s.io/yaml"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// minCachedBytes is the size from which it is quicker to read a document's JSON from a file than to parse its YAML.
const minCachedBytes = 8 << 10

// converter turns YAML documents into JSON. CRDs are most of what real charts render, and to parse their YAML is
// a third of a plan's work, so their JSON is cached by the digest of their text. The zero value caches nothing.
type converter struct {
	cache *render.Cache
}

// converterFor caches nothing for a pass that was given a secret, because any of its documents may hold that.
func (r *release) converterFor(p *pass) converter {
	if r.hasSecrets(p) {
		return converter{}
	}
	return converter{r.loaded.cache}
}

// strict refuses a map that repeats a key.
func (c converter) strict(document []byte) ([]byte, error) {
	if c.cache == nil || !isLargeCRD(document) {
		return yaml.YAMLToJSONStrict(document)
	}
	name := "CRD as JSON " + render.Digest(document)
	if converted, found := c.cache.Result(name); found {
		return converted, nil
	}
	converted, err := yaml.YAMLToJSONStrict(document)
	if err == nil {
		c.cache.SetResult(name, converted)
	}
	return converted, err
}

// lenient takes the last value of a repeated key.
func (c converter) lenient(document []byte) ([]byte, error) {
	if converted, err := c.strict(document); err == nil {
		return converted, nil
	}
	return yaml.YAMLToJSON(document)
}

func isLargeCRD(document []byte) bool {
	const kind = "kind: CustomResourceDefinition"
	return len(document) >= minCachedBytes && (bytes.HasPrefix(document, []byte(kind)) || bytes.Contains(document, []byte("\n"+kind)))
}
