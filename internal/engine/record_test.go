package engine

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

func TestAClustersStanding(t *testing.T) {
	ours, theirs := &state.Receipt{ID: "ours", Cluster: "uid"}, &state.Receipt{ID: "theirs"}
	for name, one := range map[string]struct {
		sight       sight
		server, uid string
		receipt     *state.Receipt
		want        standing
	}{
		"unchanged":                      {sightClear, "here", "uid", ours, applied},
		"at a new address":               {sightClear, "there", "uid", ours, applied},
		"with the receipt lost":          {sightClear, "there", "uid", nil, applied},
		"with kube-system forbidden":     {sightClear, "there", "", ours, applied},
		"with another stack of the name": {sightClear, "here", "uid", theirs, superseded},
		"new at the same address":        {sightClear, "here", "new", nil, rebuilt},
		"new, from a backup":             {sightClear, "here", "new", ours, rebuilt},
		"new after a blind refresh":      {sightUnknown, "there", "new", nil, rebuilt},
		"another":                        {sightClear, "there", "new", nil, stranger},
		"another, from a backup":         {sightClear, "there", "new", ours, stranger},
		"another after an outage":        {sightLost, "there", "new", nil, stranger},
		"another that hides its UID":     {sightClear, "there", "", theirs, stranger},
	} {
		prior := &Prior{View: View{ClusterUID: "uid"}, Snapshot: &Snapshot{ReceiptID: "ours", Server: "here", Sight: one.sight}}
		if got := judge(prior, one.server, one.uid, one.receipt); got != one.want {
			t.Errorf("%s: standing %d, want %d", name, got, one.want)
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
