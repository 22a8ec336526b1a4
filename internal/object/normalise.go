package object

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
)

// serverFields are the parts of metadata that only a server writes.
var serverFields = []string{"resourceVersion", "uid", "creationTimestamp", "generation", "managedFields", "selfLink"}

// Normalise puts a rendered object in the form that is planned and applied. It
// returns a note for each repair of something that server-side apply refuses.
func (o Object) Normalise() (notes []string, err error) {
	delete(o, "status")
	maps.DeleteFunc(o.Map("metadata"), func(name string, value any) bool {
		return value == nil || slices.Contains(serverFields, name)
	})
	switch o.Key().Type {
	case Secret:
		err = o.foldStringData()
	case Type{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}:
		// The aggregation controller owns these rules.
		if o["aggregationRule"] != nil {
			delete(o, "rules")
		}
	}
	if spec, ok := o.podSpec(); ok && err == nil {
		notes, err = o.dropRepeats(spec)
	}
	return notes, err
}

// foldStringData moves stringData into data. The server does the same, but
// then no manager owns the key, and it would stay after leaving the source.
func (o Object) foldStringData() error {
	for _, field := range []string{"data", "stringData"} {
		if o[field] != nil && o.Map(field) == nil {
			return fmt.Errorf("%s is not a map", field)
		}
	}
	data := map[string]any{}
	for _, field := range []string{"data", "stringData"} {
		for name, value := range o.Map(field) {
			text, ok := value.(string)
			if !ok && value != nil {
				return fmt.Errorf("%s.%s is not a string: put its value in quotes", field, name)
			}
			plain := []byte(text)
			if field == "data" {
				var err error
				if plain, err = base64.StdEncoding.DecodeString(text); err != nil {
					return fmt.Errorf("data.%s is not base64: encode it, or move it to stringData", name)
				}
			}
			data[name] = base64.StdEncoding.EncodeToString(plain)
		}
		delete(o, field)
	}
	if len(data) > 0 {
		o["data"] = data
	}
	return nil
}

// Kept reports whether the object asks never to be deleted.
func (o Object) Kept() bool { return o.Annotation(KeepAnnotation) == "keep" }

// KeepAnnotation is Helm's resource policy.
const KeepAnnotation = "helm.sh/resource-policy"
