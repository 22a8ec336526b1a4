package plan

import (
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

func TestWithNoSnapshotAClusterIsIdentifiedByClusterUID(t *testing.T) {
	here, there := &state.Receipt{ID: "ours", Cluster: "uid"}, &state.Receipt{ID: "theirs", Cluster: "new"}
	for name, one := range map[string]struct {
		recorded, uid string
		receipt       *state.Receipt
		want          ClusterIdentity
	}{
		"unchanged":                         {"uid", "uid", here, SameCluster},
		"with the receipt lost":             {"uid", "uid", nil, SameCluster},
		"with kube-system forbidden":        {"uid", "", here, SameCluster},
		"another with a stack of the name":  {"uid", "new", there, OtherCluster},
		"another that is empty":             {"uid", "new", nil, OtherCluster},
		"another, from a backup":            {"uid", "new", here, OtherCluster},
		"another that hides its UID":        {"uid", "", there, OtherCluster},
		"one that shows nothing":            {"uid", "", nil, OtherCluster},
		"known by its receipt":              {"receipt:ours", "", here, SameCluster},
		"known by its receipt, and another": {"receipt:ours", "", there, OtherCluster},
		"known by its receipt, to an admin": {"receipt:ours", "uid", here, SameCluster},
	} {
		prior := &Prior{View: View{ClusterUID: one.recorded}, Snapshot: StandInSnapshot()}
		if got := IdentifyCluster(prior, "here", one.uid, one.receipt); got != one.want {
			t.Errorf("%s: identity %d, want %d", name, got, one.want)
		}
	}
}

func TestWithNoSnapshotARenameIsFollowedOnlyToTheSameStack(t *testing.T) {
	prior := &Prior{
		Place: Place{StateNamespace: "tazuna", Name: "old"}, Snapshot: StandInSnapshot(),
		View: View{ClusterUID: "uid", Objects: Objects{"app": {"Namespace/shop": "{}", "ConfigMap/shop/a": "{}"}}},
	}
	for name, one := range map[string]struct {
		formerName, holds string
		want              bool
	}{
		"the renamed stack":                  {"tazuna/old", "ConfigMap/shop/a", true},
		"a stack that took an object over":   {"tazuna/else", "ConfigMap/shop/a", false},
		"an earlier stack that had the name": {"tazuna/old", "Namespace/shop", false},
	} {
		receipt := &state.Receipt{FormerNames: []string{one.formerName}, Objects: map[object.Key]*state.Entry{keysOf(t, one.holds)[0]: {}}}
		if got := prior.IsRenamedTo(receipt); got != one.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
