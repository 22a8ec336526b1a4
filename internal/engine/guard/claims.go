package guard

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// OtherStacks is what the other stacks on a cluster record.
type OtherStacks struct {
	Stacks []state.Stack
	// Complete is false if some stacks may have been missed.
	Complete bool
	// Unreadable are the stacks whose receipts cannot be read. They are not in Stacks.
	Unreadable []state.Address
	// Expected has the objects that other stacks have planned to take in this run, and may not record yet.
	Expected map[object.Key]string
	// StaleCopies are where a killed rename left copies of the asking stack's own receipt.
	StaleCopies []state.Address
}

// Holder returns another stack that records an object, or nil.
func (o *OtherStacks) Holder(key object.Key) *state.Stack {
	if i := slices.IndexFunc(o.Stacks, func(s state.Stack) bool { return s.Receipt.Objects[key] != nil }); i >= 0 {
		return &o.Stacks[i]
	}
	return nil
}

// HoldsManifestName reports whether another stack owns the state ConfigMap of a manifest.
func (o *OtherStacks) HoldsManifestName(namespace, name string) bool {
	return slices.ContainsFunc(o.Stacks, func(s state.Stack) bool { return holdsManifestName(s, namespace, name) })
}

func holdsManifestName(s state.Stack, namespace, name string) bool {
	return s.Namespace == namespace && s.Receipt.Manifests[name] != nil
}

// Wants says which other stack needs an object to stay.
func (o *OtherStacks) Wants(key object.Key) SkipReason {
	for _, other := range o.Stacks {
		if entry := other.Receipt.Objects[key]; entry != nil && !entry.Deleting {
			return Skipf("stack %q holds it", other.Address.String())
		}
	}
	if taker, ok := o.Expected[key]; ok {
		return Skipf("stack %q takes it on in this run", taker)
	}
	return ""
}

// Unchecked says why another stack may hold something that is not known here.
func (o *OtherStacks) Unchecked() SkipReason {
	switch {
	case len(o.Unreadable) > 0:
		return Skipf("the receipt of stack %q cannot be read", o.Unreadable[0].String())
	case !o.Complete:
		return "other stacks cannot be looked for in all namespaces"
	}
	return ""
}

// Use says why other stacks keep a Namespace, or the CRD that defines a type, from being deleted.
func (o *OtherStacks) Use(container object.Key, defined object.Type) SkipReason {
	if reason := o.Unchecked(); reason != "" {
		return reason
	}
	for _, other := range o.Stacks {
		if container.Type == object.Namespace && other.Namespace == container.Name {
			return Skipf("it holds the records of stack %q", other.Address.String())
		}
		for _, key := range object.SortedKeys(other.Receipt.Objects) {
			shares := key == container && !other.Receipt.Objects[key].Deleting
			if shares || IsHeldBy(key, container, defined) {
				return Skipf("stack %q holds %s", other.Address.String(), key)
			}
		}
	}
	return ""
}

// Claim is what a stack is about to hold for the first time.
type Claim struct {
	// Objects includes the hooks that will run.
	Objects []object.Key
	// Manifests are the names whose state ConfigMaps, in StateNamespace, it does not hold yet.
	Manifests      []string
	StateNamespace string
	// TakeOver matches what may be taken from another stack.
	TakeOver object.Patterns
}

// IsEmpty reports whether nothing is claimed.
func (c Claim) IsEmpty() bool { return len(c.Objects)+len(c.Manifests) == 0 }

// Takeover is what one apply takes from one other stack.
type Takeover struct {
	From      state.Address
	Objects   []object.Key
	Manifests []string
}

// Takeovers returns the overlaps with other stacks that take_over allows, and refuses every other one.
func (o *OtherStacks) Takeovers(claim Claim) (takeovers []Takeover, _ error) {
	var errs []error
	for _, other := range o.Stacks {
		takeover := Takeover{From: other.Address}
		for _, key := range claim.Objects {
			switch {
			case other.Receipt.Objects[key] == nil:
			case claim.TakeOver.Match(key):
				takeover.Objects = append(takeover.Objects, key)
			case key.Type != object.Namespace: // Stacks may share a Namespace.
				errs = append(errs, fmt.Errorf("%s belongs to stack %q. Remove it from one of the two, or add %q to take_over to move it here",
					key, other.Address.String(), key.String()))
			}
		}
		for _, name := range claim.Manifests {
			switch record := state.CLIConfigMap(claim.StateNamespace, name); {
			case !holdsManifestName(other, claim.StateNamespace, name):
			case claim.TakeOver.Match(record) || takeover.empties(other.Receipt, name):
				takeover.Manifests = append(takeover.Manifests, name)
			default:
				errs = append(errs, fmt.Errorf("the manifest name %q belongs to stack %q, and names one state ConfigMap. Rename the manifest, "+
					"use another state_namespace, or add %q to take_over", name, other.Address.String(), record.String()))
			}
		}
		if len(takeover.Objects)+len(takeover.Manifests) > 0 {
			takeovers = append(takeovers, takeover)
		}
	}
	return takeovers, errors.Join(errs...)
}

// empties reports whether the takeover leaves the other stack no object of a manifest. The name then goes with them.
func (t Takeover) empties(other *state.Receipt, manifest string) bool {
	taken := make(map[object.Key]bool, len(t.Objects))
	for _, key := range t.Objects {
		taken[key] = true
	}
	for key, entry := range other.Objects {
		if entry.Manifest == manifest && !taken[key] {
			return false
		}
	}
	return len(taken) > 0
}

// FindDeadlock follows what the giver of a takeover is itself taking. It returns a stack on the way that takes
// an object from the taker, or nil. Of the stacks in such a ring only the last by name finds it, so only one gives way.
func FindDeadlock(stacks []state.Stack, taker, giver state.Address) (*state.Stack, object.Key) {
	reached := slices.DeleteFunc(slices.Clone(stacks), func(s state.Stack) bool { return s.Address != giver })
	for i := 0; i < len(reached); i++ {
		for _, next := range stacks {
			key, takes := takesFrom(reached[i].Receipt, next.Receipt)
			switch {
			case !takes:
			case next.Address == taker:
				return &reached[i], key
			case next.Address.String() < taker.String() && !slices.Contains(reached, next):
				reached = append(reached, next)
			}
		}
	}
	return nil, object.Key{}
}

// takesFrom returns an object that one stack has claimed and that another still records.
func takesFrom(taker, giver *state.Receipt) (object.Key, bool) {
	for _, key := range object.SortedKeys(taker.Objects) {
		if taker.Objects[key].UID == "" && giver.Objects[key] != nil && key.Type != object.Namespace {
			return key, true
		}
	}
	return object.Key{}, false
}

// RecordedValues returns what each other stack has recorded for a field of an object.
func (o *OtherStacks) RecordedValues(key object.Key, at object.Pointer) map[state.Address]any {
	values := map[state.Address]any{}
	for _, other := range o.Stacks {
		if entry := other.Receipt.Objects[key]; entry != nil {
			if theirs, _ := object.Parse(entry.Shown); theirs.Value(at) != nil {
				values[other.Address] = theirs.Value(at)
			}
		}
	}
	return values
}
