package engine

import (
	"encoding/base64"
	"slices"
	"strings"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// change is a desired object, compared with what was applied.
type change struct {
	*desired
	// entry is its record, or nil.
	entry *state.Entry
	// shown is the object as the plan shows it, and before as the cluster has it ("" if missing).
	shown, before string
	// ignored are the fields that are left to others.
	ignored []object.Pointer
	// reclaimed are those that were, until now. No refresh has looked at their live values.
	reclaimed []object.Pointer
	write     bool
	// rerun makes a Job or Pod run again though it has not changed.
	rerun bool

	// live is set where the decision needed it.
	live object.Object
	// adopt means that the object exists and is not known to be ours.
	adopt      bool
	disruption Disruption
	field      object.Pointer

	// once lets an object be written ahead of its turn by what needs it.
	once sync.Once
	err  error
}

// basis is what changes are decided against.
type basis struct {
	receipt *state.Receipt
	// vault is nil when secret values cannot be compared.
	vault *state.Vault
	// planned decides what is shown, and current what is written. They differ
	// at apply, when the cluster may have moved since the plan.
	planned, current *Snapshot
	// fresh is a first apply, in which every mask is at version 1.
	fresh  bool
	ignore []Ignore
}

func (b basis) decide(d *desired, triggered bool) *change {
	c := &change{desired: d, entry: b.receipt.Objects[d.Key], shown: d.plain, ignored: ignoredFields(d, b.ignore), write: true}
	if c.entry == nil {
		return c
	}
	c.before = b.current.shown(d.Key, c.entry)
	moved := b.movedSecrets(d)
	if !b.fresh && len(d.masked)+len(c.ignored) > 0 {
		if b.planned.SecretsHidden {
			c.shown = b.show(c, nil)
		} else {
			c.shown = b.show(c, moved)
		}
	}
	c.rerun = d.RunsOnce() && (triggered || c.entry.Rerun || slices.Contains(b.current.Failed, d.Key))
	c.reclaimed = slices.DeleteFunc(slices.Clone(c.entry.Ignored), func(p object.Pointer) bool {
		return valueAt(d.body, p) == nil || slices.ContainsFunc(c.ignored, p.Within)
	})
	c.write = c.entry.Pending || c.entry.UID == "" || c.rerun || len(moved)+len(c.reclaimed) > 0 || c.shown != c.before || c.shown != c.entry.Shown
	return c
}

// movedSecrets returns the masked fields whose values are not those last applied.
func (b basis) movedSecrets(d *desired) (moved []object.Pointer) {
	if b.vault == nil {
		return nil
	}
	for _, p := range d.masked {
		if b.vault.Objects[d.Key].Rendered[d.body.Named(p)] != b.vault.Print(valueAt(d.body, p)) {
			moved = append(moved, p)
		}
	}
	return moved
}

// show numbers the masks, and keeps the ignored fields as they were.
func (b basis) show(c *change, moved []object.Pointer) string {
	shown := c.template()
	applied, _ := object.Parse(c.entry.Shown)
	before, _ := object.Parse(b.planned.shown(c.Key, c.entry))
	for _, p := range c.masked {
		was, _ := c.body.Counterpart(p, applied)
		is, _ := c.body.Counterpart(p, before)
		version := object.SensitiveVersion(was)
		if version == 0 || c.entry.UID != "" && (slices.Contains(moved, p) || before != nil && !object.Equal(was, is)) {
			version++
		}
		shown.Set(p, object.Sensitive(version))
	}
	for _, p := range c.ignored {
		_, rendered := c.body.At(p)
		if value, ok := c.body.Counterpart(p, before); ok && rendered && c.entry.UID != "" {
			shown.Set(p, value)
		}
	}
	return shown.JSON()
}

// ignoredFields returns the user's ignored fields, and CA bundles that an injector fills.
func ignoredFields(d *desired, rules []Ignore) (ignored []object.Pointer) {
	for _, rule := range rules {
		if !object.Match(rule.Target, d.Key.String()) {
			continue
		}
		for _, path := range rule.Paths {
			if strings.Contains(path, "/*") {
				ignored = append(ignored, d.body.Expand(object.Pointer(path))...)
			} else {
				ignored = append(ignored, object.Pointer(path))
			}
		}
	}
	if d.Group == "admissionregistration.k8s.io" || d.Kind == "APIService" || d.Type == object.CRD {
		for _, path := range []object.Pointer{"/webhooks/*/clientConfig/caBundle", "/spec/caBundle", "/spec/conversion/webhook/clientConfig/caBundle"} {
			ignored = append(ignored, slices.DeleteFunc(d.body.Expand(path), func(p object.Pointer) bool { return !injected(d.body, p) })...)
		}
	}
	return object.Outermost(ignored)
}

// injected reports whether a CA bundle is a placeholder for an injector's.
func injected(o object.Object, bundle object.Pointer) bool {
	for name := range o.Map("metadata", "annotations") {
		if strings.Contains(name, "/inject-") {
			return true
		}
	}
	text, _ := valueAt(o, bundle).(string)
	plain, _ := base64.StdEncoding.DecodeString(text)
	return !strings.Contains(string(plain), "-----BEGIN")
}

// unconfirmed reports whether only the live object can tell what the write will do.
func (c *change) unconfirmed() bool { return c.entry == nil || c.entry.UID == "" || c.adopt }

func (c *change) transition() transition {
	t := transition{body: c.body, live: c.live, ceded: c.ignored}
	t.after, _ = object.Parse(c.shown)
	if c.unconfirmed() {
		t.ceded = slices.Concat(t.ceded, c.generated)
	} else {
		t.before, _ = object.Parse(c.before)
	}
	return t
}

// classify sets the disruption, once live is set where it is needed.
func (c *change) classify() {
	exists := c.live != nil || !c.unconfirmed() && c.before != ""
	switch {
	case !c.write || !exists:
	case c.rerun:
		c.disruption = Recreate
	default:
		c.disruption, c.field = c.transition().classify()
		i := slices.IndexFunc(c.reclaimed, func(p object.Pointer) bool { return p.Within(object.PodTemplate) || object.PodTemplate.Within(p) })
		if c.disruption == "" && c.RunsPods() && i >= 0 {
			c.disruption, c.field = Restart, c.reclaimed[i]
		}
	}
	// A Job that its TTL removed runs again only if what it runs has changed.
	if c.RunsOnce() && c.live == nil && exists && c.write && !c.rerun && c.transition().touchesImmutable() {
		c.disruption = Recreate
	}
}

// newEntry is the record of an object that the stack has not held before.
func (c *change) newEntry() *state.Entry {
	return &state.Entry{Version: c.Version, Shown: c.shown, Masked: c.masked, Adopted: c.adopt, Keep: c.keeps(c.adopt)}
}

// keeps reports whether the object is never to be deleted.
func (c *change) keeps(adopted bool) bool { return c.body.Kept() || c.implied && adopted }
