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
	// own is where the stack that asks has its receipt, and copies where a killed rename left others.
	own    state.Address
	copies []state.Address
	// expected has the objects that other stacks have planned to take, and may not record yet.
	expected map[object.Key]handover
}

// readClaims returns the stacks other than the one with this receipt or at one of
// these addresses, of which the last is where the receipt is.
func readClaims(ctx context.Context, client *cluster.Client, id string, report *Report, own ...state.Address) (*claims, error) {
	stacks, scope, err := state.Stacks(ctx, client, own[0].Namespace)
	if err != nil && !cluster.IsForbidden(err) {
		return nil, err
	}
	if err != nil || !scope.Everywhere {
		report.warn(topicUnchecked, "ConfigMaps may not be listed in all namespaces, so stacks recorded outside namespace %q were not checked for "+
			"the same objects, and no Namespace or CRD is deleted.", own[0].Namespace)
	}
	c := &claims{everywhere: err == nil && scope.Everywhere, own: own[len(own)-1]}
	for _, s := range stacks {
		switch {
		case slices.Contains(own, s.Address):
		case s.Receipt.ID == id:
			c.copies = append(c.copies, s.Address)
		default:
			c.stacks = append(c.stacks, s)
		}
	}
	return c, nil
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

// wants says which other stack needs an object to stay, or "".
func (c *claims) wants(key object.Key) string {
	if other := c.holder(key); other != nil {
		return fmt.Sprintf("stack %q holds it", other.Address.String())
	}
	if next, ok := c.expected[key]; ok {
		return fmt.Sprintf("stack %q takes it on in this run", next.To)
	}
	return ""
}

// takeover is what one apply takes from one other stack.
type takeover struct {
	from, to  state.Address
	objects   []object.Key
	manifests []string
}

// takeovers returns what take_over allows, and refuses every other overlap.
func (c *claims) takeovers(keys []object.Key, manifests []string, namespace string, allowed object.Patterns) (taken []takeover, _ error) {
	var errs []error
	for _, other := range c.stacks {
		one := takeover{from: other.Address, to: c.own}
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
			if emptied || allowed.Match(record) {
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
	for _, c := range a.writes() {
		if c.disruption == Recreate && c.Type == object.CRD {
			err = errors.Join(err, a.checkRecreatedCRD(c))
		}
		if c.Type == object.Namespace {
			a.claims.warnOfRivalValues(c, a.report)
		}
	}
	if err == nil && a.world.planning {
		a.engine.noteHandovers(a.claims.stacks, a.claimed(), a.stack.address())
	}
	return err
}

// checkRecreatedCRD refuses to take any stack's resources down with a CRD.
func (a *assessment) checkRecreatedCRD(c *change) error {
	if !a.claims.everywhere {
		return fmt.Errorf("%s cannot be recreated, as other stacks cannot be looked for in all namespaces", c.Key)
	}
	for _, holder := range append([]state.Stack{{Address: a.store.Address, Receipt: a.receipt}}, a.claims.stacks...) {
		for _, key := range object.SortedKeys(holder.Receipt.Objects) {
			if key.Type == c.live.Defines() {
				return fmt.Errorf("%s cannot be recreated while stack %q holds %s: remove its resources and apply first", c.Key, holder.Address.String(), key)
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
	lock, held, err := state.Borrow(ctx, client, t.from, e.options.LeaseDuration)
	for busy := new(*state.HeldError); errors.As(err, busy); {
		if err := t.breakDeadlock(ctx, client); err != nil {
			return err
		}
		lock, held, err = state.Borrow(ctx, client, t.from, e.options.LeaseDuration)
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

// breakDeadlock stops one of two runs that each wait for the other's lock.
func (t takeover) breakDeadlock(ctx context.Context, client *cluster.Client) error {
	if t.to.String() < t.from.String() {
		return nil
	}
	var ours, theirs *state.Receipt
	err := all(
		func() (err error) { ours, err = state.NewStore(client, t.to).Receipt(ctx); return err },
		func() (err error) { theirs, err = state.NewStore(client, t.from).Receipt(ctx); return err },
	)
	if ours == nil || theirs == nil {
		return err
	}
	for _, key := range object.SortedKeys(theirs.Objects) {
		if theirs.Objects[key].UID == "" && ours.Objects[key] != nil && key.Type != object.Namespace {
			return fmt.Errorf("stacks %q and %q are taking objects from each other, such as %s, so this one gives way: apply again", t.to.String(), t.from.String(), key)
		}
	}
	return nil
}

// holds says why other stacks keep a Namespace, or a CRD of a type, from being deleted.
func (c *claims) holds(container object.Key, defined object.Type) string {
	if !c.everywhere {
		return "other stacks cannot be looked for in all namespaces"
	}
	for _, other := range c.stacks {
		if container.Type == object.Namespace && other.Namespace == container.Name {
			return fmt.Sprintf("it holds the records of stack %q", other.Address.String())
		}
		for _, key := range object.SortedKeys(other.Receipt.Objects) {
			if key == container || key.Type == defined || container.Type == object.Namespace && key.Namespace == container.Name {
				return fmt.Sprintf("stack %q holds %s", other.Address.String(), key)
			}
		}
	}
	return ""
}
