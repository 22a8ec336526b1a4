package versions

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// crd has these versions, of which the first is its storage version, and these stored ones.
func crd(versions, stored string) object.Object {
	var declared, status []any
	for i, name := range strings.Fields(versions) {
		declared = append(declared, map[string]any{"name": name, "storage": i == 0})
	}
	for name := range strings.FieldsSeq(stored) {
		status = append(status, name)
	}
	return object.Object{"spec": map[string]any{"versions": declared}, "status": map[string]any{"storedVersions": status}}
}

func TestOnlyARevertIsToldFromAnUpgradeThatRetiresAVersion(t *testing.T) {
	for _, c := range []struct{ source, stored, want string }{
		{"v1", "v1", "none"},
		{"v1 v2", "v1 v2", "none"},
		{"v1", "", "none"},
		{"", "v1", "none"},
		{"v1", "v1 v2", "revert"},
		{"v1beta1", "v1", "revert"},
		{"v1beta2 v1beta1", "v1beta1 v1beta10", "revert"},
		{"v1", "v1 v2alpha1", "revert"},
		{"v1", "v1alpha1 v1 v2", "revert"},
		{"blue", "green", "revert"},
		{"v1", "v1beta1 v1", "upgrade"},
		{"v1beta1", "v1alpha3", "upgrade"},
		{"v2alpha1", "v1", "upgrade"},
	} {
		got := "none"
		if conflict := Check(crd(c.source, ""), crd(c.stored, c.stored)); conflict != nil {
			got = map[bool]string{true: "revert", false: "upgrade"}[conflict.IsRevert()]
		}
		if got != c.want {
			t.Errorf("source %q, stored %q: got %s, want %s", c.source, c.stored, got, c.want)
		}
	}
}

func TestTheLiveCRDIsReadOnlyIfAVersionMayGo(t *testing.T) {
	hidden := object.Object{"spec": map[string]any{"versions": object.Changed}}
	if MayDrop(crd("v2 v1", ""), crd("v1", "")) || !MayDrop(crd("v1", ""), crd("v2 v1", "")) || !MayDrop(crd("v1", ""), hidden) {
		t.Error("only a version that goes, or a list that cannot be seen, needs the live CRD")
	}
}
