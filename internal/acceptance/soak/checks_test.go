package soak_test

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/canary"
)

// located is an object on one of the clusters.
type located struct {
	context string
	key     object.Key
}

func (l located) String() string { return l.key.String() + " on " + l.context }

func (h *history) observe() map[located]object.Object {
	live := map[located]object.Object{}
	for name, site := range h.sites {
		for _, t := range []object.Type{object.ConfigMap, object.Secret, deployment} {
			page, err := site.client.List(h.t.Context(), cluster.Query{Type: t, Namespace: h.source.namespace})
			h.check(err)
			for key, o := range page.Items {
				live[located{name, key}] = o
			}
		}
		global, err := site.client.Get(h.t.Context(), object.Ref{Key: h.source.keys("global")[0]})
		if h.check(err); global != nil {
			live[located{name, global.Key()}] = global
		}
	}
	return live
}

// checkCommand holds a command that has ended, however it did, to every invariant.
func (h *history) checkCommand(result sandbox.Result) {
	h.t.Logf("  %s: exit code %d", result.Command, result.ExitCode)
	if !strings.HasPrefix(result.Command, "terraform plan") {
		before := h.live
		h.live = h.observe()
		for _, fault := range h.compare(before, h.live) {
			h.t.Errorf("%s: %s", result.Command, fault)
		}
		if h.t.Failed() {
			h.t.Fatal(result.Output)
		}
		if result.ExitCode == 0 && strings.HasPrefix(result.Command, "terraform apply") {
			h.stateIsCurrent = true
		}
	}
	h.checkSecrecy(result)
}

// compare returns each disruption that the source did not ask for, or that no plan of this step showed.
func (h *history) compare(before, after map[located]object.Object) (faults []string) {
	rendered, shown := h.source.rendered(), shownPlans{h: h}
	for at, old := range before {
		now := after[at]
		_, wanted := rendered[at.key]
		switch {
		case isHook(at.key):
		case now.UID() != old.UID() && wanted:
			faults = append(faults, fmt.Sprintf("%s was deleted, though it is in the source", at))
		case now.UID() != old.UID() && !shown.disrupts(at, "delete"):
			faults = append(faults, fmt.Sprintf("%s was deleted, and no plan showed that", at))
		case now == nil:
		case !object.Equal(now.Field("spec", "template"), old.Field("spec", "template")) && !shown.disrupts(at, "restart"):
			faults = append(faults, fmt.Sprintf("%s was restarted, and no plan showed that", at))
		case passwordsDiffer(old, now) && (!h.wasRegenerated(at.key.Name) || !shown.changes(at)):
			faults = append(faults, fmt.Sprintf("a password in %s changed unannounced", at))
		}
	}
	for at, now := range after {
		release, uninstalls := strings.CutSuffix(at.key.Name, deleteHook)
		if !uninstalls || now.UID() == before[at].UID() {
			continue
		}
		if h.source.items[release].stack != "" || !shown.disrupts(at, "hook") {
			faults = append(faults, fmt.Sprintf("the delete hook %s ran, though its release stays or no plan showed it", at))
		}
	}
	return faults
}

func passwordsDiffer(old, now object.Object) bool {
	return slices.ContainsFunc(passwordFields, func(field string) bool { return old.Text("data", field) != now.Text("data", field) })
}

func (h *history) wasRegenerated(release string) bool {
	return h.source.items[release].regenerations != h.before.items[release].regenerations
}

// shownStack is the part of a stack's planned values that a reviewer relies on.
type shownStack struct {
	Objects     map[string]map[string]string
	Disruptions map[string]string
}

type shownChange struct {
	// Index is the stack's context.
	Index  string
	Change struct{ Before, After shownStack }
}

// shownPlans reads this step's plans when it is first asked, because each costs a run of Terraform.
type shownPlans struct {
	h      *history
	stacks []shownChange
}

func (s *shownPlans) any(context string, holds func(before, after shownStack) bool) bool {
	if s.stacks == nil {
		for _, file := range s.h.plans {
			var plan struct {
				Changes []shownChange `json:"resource_changes"`
			}
			s.h.check(s.h.tf.Show(s.h.t.Context(), file, &plan))
			s.stacks = append(s.stacks, plan.Changes...)
		}
	}
	return slices.ContainsFunc(s.stacks, func(one shownChange) bool {
		return one.Index == context && holds(one.Change.Before, one.Change.After)
	})
}

func (s *shownPlans) disrupts(at located, how string) bool {
	return s.any(at.context, func(_, after shownStack) bool { return after.Disruptions[at.key.String()] == how })
}

func (s *shownPlans) changes(at located) bool {
	return s.any(at.context, func(before, after shownStack) bool {
		for manifest, objects := range after.Objects {
			if shown, planned := objects[at.key.String()]; planned && shown != before.Objects[manifest][at.key.String()] {
				return true
			}
		}
		return false
	})
}

// checkSecrecy looks for the canaries and the generated passwords in a command's output, the state, the last plan and the caches.
func (h *history) checkSecrecy(result sandbox.Result) {
	for _, o := range h.live {
		for _, field := range passwordFields {
			if password, _ := base64.StdEncoding.DecodeString(o.Text("data", field)); len(password) > 0 {
				h.secrets[string(password)] = true
			}
		}
	}
	// Terraform wraps its messages.
	places := map[string][]byte{"the output": []byte(result.Output + strings.Join(strings.Fields(result.Output), ""))}
	for _, name := range []string{"terraform.tfstate", h.lastPlan()} {
		places[name], _ = os.ReadFile(filepath.Join(h.tf.Dir, name)) // It may not exist yet.
	}
	for _, home := range h.homes {
		h.check(filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				places[path], err = os.ReadFile(path)
			}
			return err
		}))
	}
	for place, data := range places {
		data = canary.Unwrap(data)
		for value := range h.secrets {
			if found := canary.Leak(data, value); found != "" {
				h.t.Fatalf("after %s, %s gives away %q:\n%q", result.Command, place, value, found)
			}
		}
	}
}

// checkConverged compares the clusters with the source, once the plan is empty.
func (h *history) checkConverged() {
	rendered := h.source.rendered()
	for _, context := range contexts {
		for key, one := range rendered {
			live := h.live[located{context, key}]
			if live == nil || key.Type != object.Secret && versionOf(live) != fmt.Sprint(one.version) {
				h.t.Fatalf("%s is not at version %d: %v", located{context, key}, one.version, live)
			}
		}
	}
	for at := range h.live {
		if _, wanted := rendered[at.key]; !wanted && !h.mayStay(at.key) {
			h.t.Fatalf("%s has left the source, and was not pruned", at)
		}
	}
}

// mayStay reports whether an object that has left the source may be left in its cluster.
func (h *history) mayStay(key object.Key) bool {
	return isHook(key) || h.mayLinger || h.mayBeAdopted && object.BuiltInNamespace(key.Namespace)
}

func versionOf(live object.Object) string {
	if containers := live.Items("spec", "template", "spec", "containers"); len(containers) > 0 {
		return strings.TrimPrefix(containers[0].Text("image"), "app:")
	}
	return live.Text("data", "value")
}
