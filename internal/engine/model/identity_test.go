package model

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

func TestAClusterIsIdentified(t *testing.T) {
	ours, theirs := &state.Receipt{ID: "ours", Cluster: "uid"}, &state.Receipt{ID: "theirs"}
	for name, one := range map[string]struct {
		status      RefreshStatus
		server, uid string
		receipt     *state.Receipt
		want        ClusterIdentity
	}{
		"unchanged":                      {RefreshComplete, "here", "uid", ours, SameCluster},
		"at a new address":               {RefreshComplete, "there", "uid", ours, SameCluster},
		"with the receipt lost":          {RefreshComplete, "there", "uid", nil, SameCluster},
		"with kube-system forbidden":     {RefreshComplete, "there", "", ours, SameCluster},
		"with another stack of the name": {RefreshComplete, "here", "uid", theirs, NameReused},
		"new at the same address":        {RefreshComplete, "here", "new", nil, RebuiltCluster},
		"new, from a backup":             {RefreshComplete, "here", "new", ours, RebuiltCluster},
		"new after a blind refresh":      {ConnectionUnknown, "there", "new", nil, RebuiltCluster},
		"another":                        {RefreshComplete, "there", "new", nil, OtherCluster},
		"another, from a backup":         {RefreshComplete, "there", "new", ours, OtherCluster},
		"another after an outage":        {RefreshFailed, "there", "new", nil, OtherCluster},
		"another that hides its UID":     {RefreshComplete, "there", "", theirs, OtherCluster},
	} {
		prior := &Prior{View: View{ClusterUID: "uid"}, Snapshot: &Snapshot{ReceiptID: "ours", Server: "here", Status: one.status}}
		if got := IdentifyCluster(prior, one.server, one.uid, one.receipt); got != one.want {
			t.Errorf("%s: identity %d, want %d", name, got, one.want)
		}
	}
}

// Users' states hold snapshots like this file, so it is never edited.
func TestAFormatOneSnapshotOpensWhole(t *testing.T) {
	frozen, err := os.ReadFile("testdata/format1/snapshot.json")
	if err != nil {
		t.Fatal(err)
	}
	snapshot, err := DecodeSnapshot(frozen)
	if err != nil {
		t.Fatal(err)
	}
	var want, got any
	if json.Unmarshal(frozen, &want) != nil || json.Unmarshal(snapshot.Encode(), &got) != nil || !cmp.Equal(want, got) {
		t.Error(cmp.Diff(want, got))
	}
	if _, err := DecodeSnapshot([]byte(`{"format":99}`)); err == nil || !strings.Contains(err.Error(), "upgrade the provider") {
		t.Errorf("a later format gives %v", err)
	}
}
