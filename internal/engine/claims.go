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
	for _, other := range c.stacks {
		if entry := other.Receipt.Objects[key]; entry != nil && !entry.Doomed {
			return fmt.Sprintf("stack %q holds it", other.Address.String())
		}
	}
	if next, ok := c.expected[key]; ok {
		return fmt.Sprintf("stack %q takes it on in this run", next.To)
	}
	return ""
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
			if key == container && !other.Receipt.Objects[key].Doomed || key.Type == defined || container.Type == object.Namespace && key.Namespace == container.Name {
				return fmt.Sprintf("stack %q holds %s", other.Address.String(), key)
			}
		}
	}
	return ""
}
