package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/inventory"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// ObjectStatus is how one recorded object is doing.
type ObjectStatus struct {
	Manifest                string
	Ready, Drifted, Missing bool
	Reason                  string
	// Status is the object's live status as JSON.
	Status string
}

// Status is how a stack, or some manifests, are doing.
type Status struct {
	Objects map[string]ObjectStatus
	// Incomplete means that an apply is running, or has work left.
	Incomplete bool
}

// Status reads the stack at a place, or with no name the manifests, whoever applied them. It never writes.
func (e *Engine) Status(ctx context.Context, place Place, manifests []string, out *Report) (*Status, error) {
	s, err := e.session(place.Context)
	if err != nil {
		return nil, err
	}
	inventories, err := findInventories(ctx, s.client, place, manifests, out)
	if err != nil {
		return nil, err
	}
	status := &Status{Objects: map[string]ObjectStatus{}}
	for _, inv := range inventories {
		status.Incomplete = status.Incomplete || !inv.Records().Receipt.Complete()
		inv.Narrow(func(entry *state.Entry) bool {
			return !entry.Leftover && (manifests == nil || slices.Contains(manifests, entry.Manifest))
		})
		if err := status.add(ctx, s.client, inv); err != nil {
			return nil, out.Clean(s.client.Blame(err))
		}
	}
	return status, nil
}

// findInventories opens the stacks that hold the manifests, and the Tazuna CLI's state for those that no stack holds.
func findInventories(ctx context.Context, client *cluster.Client, place Place, manifests []string, out *Report) (found []*inventory.Inventory, err error) {
	stacks := []string{place.Name}
	if place.Name == "" {
		if stacks, err = stacksHolding(ctx, client, place.StateNamespace, manifests); err != nil {
			return nil, err
		}
	}
	rest := slices.Clone(manifests)
	for _, name := range stacks {
		inv, err := inventory.Open(ctx, client, Place{Name: name, StateNamespace: place.StateNamespace}, nil, out)
		if err != nil {
			return nil, err
		}
		if !inv.Stored() {
			return nil, fmt.Errorf("%s has no stack %q in namespace %q; if it is made in the same apply, refer to its id or add depends_on",
				client, name, place.StateNamespace)
		}
		held := inv.Records().Receipt.Manifests
		rest = slices.DeleteFunc(rest, func(manifest string) bool { return held[manifest] != nil })
		if place.Name != "" && len(rest) > 0 {
			return nil, fmt.Errorf("stack %q has no manifest %q%s", name, rest[0], desired.Suggest(rest[0], slices.Sorted(maps.Keys(held))))
		}
		found = append(found, inv)
	}
	cli, err := inventory.OpenCLI(ctx, client, place.StateNamespace, rest, out)
	return append(found, cli), err
}

// stacksHolding returns the names of the stacks in a state namespace that hold any of the manifests.
func stacksHolding(ctx context.Context, client *cluster.Client, namespace string, manifests []string) (names []string, _ error) {
	stacks, _, err := state.Stacks(ctx, client, namespace)
	for _, stack := range stacks {
		holds := func(manifest string) bool { return stack.Receipt.Manifests[manifest] != nil }
		if stack.Namespace == namespace && slices.ContainsFunc(manifests, holds) {
			names = append(names, stack.Name)
		}
	}
	return names, client.Blame(cluster.IgnoreForbidden(err))
}

func (s *Status) add(ctx context.Context, client *cluster.Client, inv *inventory.Inventory) error {
	receipt := inv.Records().Receipt
	seen, err := inv.Observe(ctx)
	if err != nil {
		return err
	}
	live, err := client.GetAll(ctx, slices.DeleteFunc(receipt.Refs(), func(ref object.Ref) bool {
		// A Namespace has no status to wait for, but it can be terminating.
		hasStatus := !kinds.Of(ref.Type).NoStatus || ref.Type == object.Namespace
		return seen.Metas[ref.Key] == nil || !hasStatus
	}))
	for key, entry := range receipt.Objects {
		shown, drifted := seen.Snapshot.Drift[key]
		one := ObjectStatus{Manifest: entry.Manifest, Drifted: drifted, Missing: drifted && shown == "" && seen.Metas[key] == nil, Status: "{}"}
		switch o := live[key]; {
		case o != nil:
			verdict := kinds.Assess(o)
			one.Ready, one.Reason = verdict.Ready, verdict.Reason
			setScrubbedStatus(&one, o, entry)
		case one.Missing:
			one.Reason = kinds.Assess(nil).Reason
		case drifted && shown == "":
			one.Reason = "it is being deleted"
		case key.Type == object.Job:
			one.Ready, one.Reason = true, "the Job has finished and was removed"
		default:
			one.Ready, one.Reason = true, "it has no status to wait for"
		}
		s.Objects[key.String()] = one
	}
	return err
}

// setScrubbedStatus sets a status with none of its object's secret values, which controllers can quote.
func setScrubbedStatus(one *ObjectStatus, live object.Object, entry *state.Entry) {
	var secrets secret.Tracker
	shown, _ := object.Parse(entry.Shown)
	for _, p := range entry.Masked {
		value, _ := shown.Counterpart(p, live)
		secrets.Add(value)
	}
	status := object.Object(live.Map("status"))
	for _, p := range status.Strings(func(text string) bool { return len(entry.Masked) > 0 && secrets.Scrub(text) != text }) {
		status.Set(p, secret.Placeholder)
	}
	if one.Reason = secrets.Scrub(one.Reason); status != nil {
		one.Status = status.JSON()
	}
}
