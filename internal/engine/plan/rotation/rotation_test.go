package rotation

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

func TestNoGeneratedValueChangesUnannounced(t *testing.T) {
	const field = object.Pointer("/data/password")
	for _, c := range []struct {
		history History
		// given lists what holds, beyond a Secret whose generated field renders as "rendered" and is live as "live".
		given, want string
	}{
		{Recorded, "", ""},
		{Recorded, "edited", ""},
		{Recorded, "edited new", "replaced"},
		{Recorded, "edited new deleted", ""},
		{Recorded, "edited new regenerate", "replaced"},
		{Recorded, "pinned", "pinned"},
		{Recorded, "pinned edited", "replaced"},
		{Recorded, "pinned irrecoverable", "pinned irrecoverable"},
		{Recorded, "pinned irrecoverable deleted", "replaced"},
		{Recorded, "pinned irrecoverable edited", "refused"},
		{Recorded, "pinned irrecoverable edited configmap", "replaced"},
		{Recorded, "pinned irrecoverable edited new regenerate", "replaced"},
		{Lost, "", ""},
		{Lost, "new", "pinned newly irrecoverable"},
		{Lost, "new same", ""},
		{Lost, "new deleted", ""},
		{Lost, "new regenerate", "replaced"},
		{Lost, "new mixed", "refused"},
		{Lost, "new mixed configmap", "replaced"},
		{Adopted, "", "pinned newly"},
		{Adopted, "same", ""},
		{Adopted, "pinned irrecoverable", "pinned newly irrecoverable"},
		{Adopted, "new", "pinned newly irrecoverable"},
		{Adopted, "new mixed", "refused"},
		{Adopted, "new mixed waived", "replaced"},
	} {
		given := func(word string) bool { return strings.Contains(c.given, word) }
		when := func(condition bool) []object.Pointer { return map[bool][]object.Pointer{true: {field}}[condition] }
		holding := func(value string) object.Object {
			kind := map[bool]string{true: "ConfigMap", false: "Secret"}[given("configmap")]
			return object.Object{"apiVersion": "v1", "kind": kind, "data": map[string]any{"password": value}}
		}
		o := Object{
			Body: holding("rendered"), Live: holding("live"), Generated: when(!given("mixed")), New: when(given("new")),
			History: c.history, Regenerate: given("regenerate"), Waived: given("waived"),
			Fingerprint: func(value any) string { return fmt.Sprint(value) },
			Fingerprints: state.Fingerprints{
				Rendered: map[object.Pointer]string{field: "rendered"}, Pinned: when(given("pinned")), Irrecoverable: when(given("irrecoverable")),
			},
		}
		if given("edited") {
			o.Body = holding("edited")
		}
		if given("same") {
			o.Live = o.Body
		}
		if given("deleted") {
			o.Live = nil
		}
		d := o.Decide()
		var got []string
		for i, fields := range [][]object.Pointer{d.Pinned, d.NewlyPinned, d.Irrecoverable, d.Replaced, d.Refused} {
			if len(fields) > 0 {
				got = append(got, []string{"pinned", "newly", "irrecoverable", "replaced", "refused"}[i])
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("history %d, %q: got %q, want %q", c.history, c.given, got, c.want)
		}
	}
}
