package kinds

import (
	"encoding/base64"
	"fmt"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Normalise puts a rendered object in the form that is planned and applied. It
// returns a note for each repair of something that server-side apply refuses.
func Normalise(o object.Object) (notes []string, err error) {
	o.DropServerFields()
	t := o.Key().Type
	if normalise := Of(t).Normalise; normalise != nil {
		if err := normalise(o); err != nil {
			return nil, err
		}
	}
	if spec, ok := PodSpec(t); ok {
		return dropRepeats(o, spec)
	}
	return nil, nil
}

// dropAggregatedRules leaves the rules of an aggregated ClusterRole to the controller that fills them.
func dropAggregatedRules(role object.Object) error {
	if role["aggregationRule"] != nil {
		delete(role, "rules")
	}
	return nil
}

// foldStringData moves stringData into data. The server does the same, but
// then no manager owns the key, and it would stay after leaving the source.
func foldStringData(o object.Object) error {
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
