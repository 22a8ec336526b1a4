package kinds

import (
	"fmt"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Clash returns where an object asks for a port or an address that another of its kind holds, or "".
func Clash(o, other object.Object) object.Pointer {
	exclusive := func(o object.Object) (fields []object.Pointer) {
		for _, field := range Of(o.Key().Type).Exclusive {
			fields = append(fields, o.Expand(field)...)
		}
		return slices.DeleteFunc(fields, func(at object.Pointer) bool {
			return slices.ContainsFunc([]any{nil, "", "None", int64(0)}, func(none any) bool { return object.Equal(o.Value(at), none) })
		})
	}
	for _, wanted := range exclusive(o) {
		if slices.ContainsFunc(exclusive(other), func(held object.Pointer) bool { return object.Equal(o.Value(wanted), other.Value(held)) }) {
			return wanted
		}
	}
	return ""
}

// OutdatedClaims returns the names of a live StatefulSet's claims whose template has another spec in its replacement.
func OutdatedClaims(replacement, live object.Object) (names []string) {
	templates := WithoutDefaults(replacement).Items("spec", "volumeClaimTemplates")
	for _, old := range WithoutDefaults(live).Items("spec", "volumeClaimTemplates") {
		i := slices.IndexFunc(templates, func(template object.Object) bool { return template.Name() == old.Name() })
		if i < 0 || len(object.Changes("/spec", old["spec"], templates[i]["spec"])) == 0 {
			continue
		}
		for n := range live.Int("spec", "replicas") {
			names = append(names, fmt.Sprintf("%s-%s-%d", old.Name(), live.Name(), live.Int("spec", "ordinals", "start")+n))
		}
	}
	return names
}
