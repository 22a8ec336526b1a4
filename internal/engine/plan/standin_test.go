package plan

import (
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

func TestWithNoSnapshotAClusterIsIdentifiedByClusterUID(t *testing.T) {
	here, there := &state.Receipt{ID: "ours", Cluster: "uid"}, &state.Receipt{ID: "theirs", Cluster: "new"}
	for name, one := range map[string]struct {
		recorded, uid string
		receipt       *state.Receipt
		want          model.ClusterIdentity
	}{
		"unchanged":                         {"uid", "uid", here, model.SameCluster},
		"with the receipt lost":             {"uid", "uid", nil, model.SameCluster},
		"with kube-system forbidden":        {"uid", "", here, model.SameCluster},
		"another with a stack of the name":  {"uid", "new", there, model.OtherCluster},
		"another that is empty":             {"uid", "new", nil, model.OtherCluster},
		"another, from a backup":            {"uid", "new", here, model.OtherCluster},
		"another that hides its UID":        {"uid", "", there, model.OtherCluster},
		"one that shows nothing":            {"uid", "", nil, model.OtherCluster},
		"known by its receipt":              {"receipt:ours", "", here, model.SameCluster},
		"known by its receipt, and another": {"receipt:ours", "", there, model.OtherCluster},
		"known by its receipt, to an admin": {"receipt:ours", "uid", here, model.SameCluster},
	} {
		prior := &model.Prior{View: model.View{ClusterUID: one.recorded}, Snapshot: model.StandInSnapshot()}
		if got := model.IdentifyCluster(prior, "here", one.uid, one.receipt); got != one.want {
			t.Errorf("%s: identity %d, want %d", name, got, one.want)
		}
	}
}

func TestWithNoSnapshotARenameIsFollowedOnlyToTheSameStack(t *testing.T) {
	prior := &model.Prior{
		Place: model.Place{StateNamespace: "tazuna", Name: "old"}, Snapshot: model.StandInSnapshot(),
		View: model.View{ClusterUID: "uid", Objects: model.Objects{"app": {"Namespace/shop": "{}", "ConfigMap/shop/a": "{}"}}},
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
