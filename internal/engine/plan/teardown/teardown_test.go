package teardown

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

func TestDeletionsAreOrderedSoThatControllersCanFinish(t *testing.T) {
	const (
		mounts    = `{"claimName":"data"}`
		claim     = "PersistentVolumeClaim/shop/data"
		app       = "Deployment.apps/shop/app"
		driver    = "DaemonSet.apps/system/driver"
		finalizer = "(finalizer)"
	)
	// The manifests are named for their layers. Shown may hold the word finalizer.
	type recorded map[string]state.Entry
	for name, c := range map[string]struct {
		objects  recorded
		releases []*state.Release
		// want has waves apart by " | ", steps by ", ", and a step that may be in use in brackets.
		want string
	}{
		"the reverse of an apply": {
			objects: recorded{
				"Namespace/shop": {Manifest: "2"}, "Secret/shop/top": {Manifest: "2"}, "Secret/shop/base": {Manifest: "0"},
				"Secret/shop/first": {Manifest: "1", Group: 1}, "Secret/shop/second": {Manifest: "1", Group: 2},
				"Widget.example.org/shop/plain": {Manifest: "also 1"}, "Secret/shop/unlisted": {Manifest: "taken"},
			},
			releases: []*state.Release{{Manifest: "1", ID: "hooks", Group: 1}},
			want:     "top | plain, second | 1/hooks: first | base unlisted",
		},
		"a claim before the driver that it depends on": {
			objects: recorded{driver: {Manifest: "0"}, app: {Manifest: "1", Shown: mounts}, claim: {Manifest: "1"}},
			want:    "app, data | driver",
		},
		"a claim before a driver of its own manifest": {
			objects: recorded{driver: {Manifest: "0"}, app: {Manifest: "0", Shown: mounts}, claim: {Manifest: "0"}, "PersistentVolume/disk": {Manifest: "2"}},
			want:    " | app, data, disk, driver",
		},
		"a claim after a user in an earlier layer": {
			objects: recorded{driver: {Manifest: "0"}, app: {Manifest: "1", Shown: mounts}, claim: {Manifest: "2"}},
			want:    " | app, data | driver",
		},
		"a claim after its StatefulSet": {
			objects: recorded{"StatefulSet.apps/shop/db": {Manifest: "0"}, "PersistentVolumeClaim/shop/data-db-0": {Manifest: "1"}},
			want:    " | db, data-db-0",
		},
		"a namesake of a claim in another namespace": {
			objects: recorded{driver: {Manifest: "0", Shown: mounts}, claim: {Manifest: "1"}},
			want:    "data | driver",
		},
		"a finalizer before the workloads": {
			objects: recorded{app: {Manifest: "0"}, "Service/shop/balanced": {Manifest: "0", Shown: finalizer}, "Service/shop/plain": {Manifest: "0"}},
			want:    "balanced, app, plain",
		},
		"a finalizer that Pods may hold": {
			objects: recorded{app: {Manifest: "0"}, "Secret/shop/held": {Manifest: "0", Shown: finalizer}},
			want:    "[held], app, held",
		},
		"a load balancer before a controller of a later layer": {
			objects: recorded{driver: {Manifest: "1"}, "Service/shop/balanced": {Manifest: "0", Shown: finalizer}, app: {Manifest: "0"}},
			want:    "balanced, driver | app",
		},
		"a load balancer that delete hooks may call": {
			objects:  recorded{driver: {Manifest: "1"}, "Service/shop/balanced": {Manifest: "0", Release: "web", Shown: finalizer}},
			releases: []*state.Release{{Manifest: "0", ID: "web", DeleteHooks: make([]object.Key, 1)}},
			want:     "driver | 0/web: balanced",
		},
	} {
		receipt, finalized := state.NewReceipt("s"), map[object.Key]bool{}
		receipt.Manifests = map[string]*state.Manifest{"0": {}, "1": {Layer: 1}, "also 1": {Layer: 1}, "2": {Layer: 2}}
		for text, entry := range c.objects {
			key, err := object.ParseKey(text)
			if err != nil {
				t.Fatal(err)
			}
			receipt.Objects[key], finalized[key] = &entry, entry.Shown == finalizer
		}
		var releases []string
		for _, release := range c.releases {
			receipt.Releases, releases = append(receipt.Releases, release), append(releases, release.Key())
		}
		var waves []string
		for _, wave := range Waves(receipt, object.SortedKeys(receipt.Objects), releases, finalized) {
			waves = append(waves, describe(wave))
		}
		if got := strings.Join(waves, " | "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func describe(wave *Wave) string {
	var steps []string
	for _, step := range wave.Steps {
		var names []string
		for _, key := range step.Keys {
			names = append(names, key.Name)
		}
		text := strings.Join(names, " ")
		if step.MayBeInUse {
			text = "[" + text + "]"
		}
		steps = append(steps, text)
	}
	return strings.Join(append(wave.Releases, strings.Join(steps, ", ")), ": ")
}
