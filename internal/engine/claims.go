package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// claims is what the other stacks on a cluster record.
type claims struct {
	stacks []state.Stack
	// everywhere is false if some stacks may have been missed.
	everywhere bool
}

// readClaims returns the stacks other than the one with this receipt or at one of these addresses.
func readClaims(ctx context.Context, client *cluster.Client, id string, report *Report, own ...state.Address) (*claims, error) {
	stacks, scope, err := state.Stacks(ctx, client, own[0].Namespace)
	if err != nil && !cluster.IsForbidden(err) {
		return nil, err
	}
	if err != nil || !scope.Everywhere {
		report.warn(topicUnchecked, "ConfigMaps may not be listed in all namespaces, so stacks recorded outside namespace %q were not checked for "+
			"the same objects, and no Namespace or CRD is deleted.", own[0].Namespace)
	}
	return &claims{
		stacks:     slices.DeleteFunc(stacks, func(s state.Stack) bool { return s.Receipt.ID == id || slices.Contains(own, s.Address) }),
		everywhere: err == nil && scope.Everywhere,
	}, nil
}

// readClaims looks for other stacks only when the answer can matter.
func (a *assessment) readClaims(ctx context.Context) (err error) {
	a.claims = &claims{}
	matters := len(a.removals) > 0 || len(a.newManifests()) > 0 || slices.ContainsFunc(a.rollouts, func(one *rollout) bool { return len(one.due()) > 0 })
	for _, c := range a.changes {
		matters = matters || c.write && (c.entry == nil || c.entry.UID == "" || c.Type == object.Namespace || c.Type == object.CRD)
	}
	if matters {
		a.claims, err = readClaims(ctx, a.session.Client, a.receipt.ID, a.report, a.stack.address(), a.store.Address)
	}
	return err
}

// newManifests returns the names whose state ConfigMaps the stack does not hold yet.
func (a *assessment) newManifests() (added []string) {
	for _, m := range a.manifests {
		if a.receipt.Manifests[m.Name] == nil || a.store.Namespace != a.stack.StateNamespace {
			added = append(added, m.Name)
		}
	}
	return added
}

// holder returns another stack that records an object.
func (c *claims) holder(key object.Key) *state.Stack {
	if i := slices.IndexFunc(c.stacks, func(s state.Stack) bool { return s.Receipt.Objects[key] != nil }); i >= 0 {
		return &c.stacks[i]
	}
	return nil
}

// takeover is what one apply takes from one other stack.
type takeover struct {
	from      state.Address
	objects   []object.Key
	manifests []string
}

// takeovers returns what take_over allows, and refuses every other overlap.
func (c *claims) takeovers(keys []object.Key, manifests []string, namespace string, allowed object.Patterns) (taken []takeover, _ error) {
	var errs []error
	for _, other := range c.stacks {
		one := takeover{from: other.Address}
		left := maps.Clone(other.Receipt.Objects)
		for _, key := range keys {
			switch {
			case left[key] == nil:
			case allowed.Match(key):
				one.objects = append(one.objects, key)
				delete(left, key)
			case key.Type != object.Namespace:
				errs = append(errs, fmt.Errorf("%s belongs to stack %q. Remove it from one of the two, or add %q to take_over to move it here",
					key, other.Address.String(), key.String()))
			}
		}
		for _, name := range manifests {
			if other.Namespace != namespace || other.Receipt.Manifests[name] == nil {
				continue
			}
			// The name goes with the last of its objects.
			emptied := len(one.objects) > 0 && !slices.ContainsFunc(slices.Collect(maps.Values(left)), func(e *state.Entry) bool { return e.Manifest == name })
			record := state.CLIConfigMap(namespace, name)
			if emptied || allowed.Match(record) || slices.Contains(allowed, name) {
				one.manifests = append(one.manifests, name)
			} else {
				errs = append(errs, fmt.Errorf("the manifest name %q belongs to stack %q, and names one state ConfigMap. Rename the manifest, "+
					"use another state_namespace, or add %q to take_over", name, other.Address.String(), record.String()))
			}
		}
		if len(one.objects)+len(one.manifests) > 0 {
			taken = append(taken, one)
		}
	}
	return taken, errors.Join(errs...)
}

// claimed returns the keys that the apply is about to claim.
func (a *assessment) claimed() (keys []object.Key) {
	for _, c := range a.writes() {
		if c.entry == nil || c.entry.UID == "" {
			keys = append(keys, c.Key)
		}
	}
	for _, one := range a.rollouts {
		for _, hook := range one.due() {
			keys = append(keys, hook.Key)
		}
	}
	return keys
}

func (a *assessment) checkClaims() error {
	_, err := a.claims.takeovers(a.claimed(), a.newManifests(), a.stack.StateNamespace, a.stack.TakeOver)
	for _, c := range a.changes {
		if c.disruption == Recreate && c.Type == object.CRD {
			err = errors.Join(err, a.checkRecreatedCRD(c))
		}
	}
	return err
}

// checkRecreatedCRD refuses to take other stacks' resources down with a CRD.
func (a *assessment) checkRecreatedCRD(c *change) error {
	for _, other := range a.claims.stacks {
		for key := range other.Receipt.Objects {
			if key.Type == c.live.Defines() {
				return fmt.Errorf("%s cannot be recreated while stack %q holds %s", c.Key, other.Address.String(), key)
			}
		}
	}
	return nil
}

// yield takes objects and manifest names out of a receipt.
func (t takeover) yield(receipt *state.Receipt) {
	releases := map[[2]string]bool{}
	for _, key := range t.objects {
		if entry := receipt.Objects[key]; entry != nil {
			releases[[2]string{entry.Manifest, entry.Release}] = true
			if manifest := receipt.Manifests[entry.Manifest]; manifest != nil {
				manifest.CLIState = ""
			}
			delete(receipt.Objects, key)
		}
	}
	for key, entry := range receipt.Objects {
		if key.Type != object.Namespace {
			delete(releases, [2]string{entry.Manifest, entry.Release})
		}
	}
	// A release that has moved whole must not run its delete hooks here.
	receipt.Releases = slices.DeleteFunc(receipt.Releases, func(r *state.Release) bool { return releases[[2]string{r.Manifest, r.ID}] })
	for _, name := range t.manifests {
		delete(receipt.Manifests, name)
	}
}

// take carries out a takeover under the other stack's lock, for which it waits.
func (e *Engine) take(ctx context.Context, client *cluster.Client, t takeover) error {
	backoff := cluster.Polling()
	lock, held, err := state.Acquire(ctx, client, t.from, e.options.LeaseDuration)
	for busy := new(*state.HeldError); errors.As(err, busy) && backoff.Sleep(ctx) == nil; {
		lock, held, err = state.Acquire(ctx, client, t.from, e.options.LeaseDuration)
	}
	if err != nil {
		return fmt.Errorf("taking over from stack %q: %w", t.from.String(), err)
	}
	defer lock.Release(ctx)
	store := state.NewStore(client, t.from)
	receipt, err := store.Receipt(held)
	if err != nil || receipt == nil {
		return err
	}
	t.yield(receipt)
	packed, err := store.Pack(receipt, nil)
	if err != nil {
		return err
	}
	return store.Save(held, packed)
}

// shareNamespace adds the labels and annotations that other stacks applied to
// a Namespace. All stacks are one field manager, so an apply would remove them.
func (c *claims) shareNamespace(body object.Object) {
	for _, other := range c.stacks {
		entry := other.Receipt.Objects[body.Key()]
		if entry == nil {
			continue
		}
		theirs, _ := object.Parse(entry.Shown)
		for _, field := range []string{"labels", "annotations"} {
			merged := maps.Clone(theirs.Map("metadata", field))
			maps.DeleteFunc(merged, func(_ string, value any) bool { return object.SensitiveVersion(value) > 0 })
			if len(merged) > 0 {
				maps.Copy(merged, body.Map("metadata", field))
				body.SetMeta(field, merged)
			}
		}
	}
}
