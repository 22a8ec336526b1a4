package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// Nameable returns a pointer as a message may quote it. One into a masked map could spell a secret key, so it stops at the mask.
func (c *Change) Nameable(at object.Pointer) object.Pointer {
	if i := slices.IndexFunc(c.Desired.Masked, at.Within); i >= 0 {
		return c.Desired.Masked[i]
	}
	return at
}

// warnOfEffects says what a write does that its diff does not show.
func (s *ChangeSet) warnOfEffects(c *Change) {
	if s.Basis.Applying {
		return
	}
	if c.PodsHeldUntil != "" {
		s.warn(report.Effects, "%s: its Pods stay as they are until %s", c.Key, c.PodsHeldUntil)
	}
	switch {
	case c.Live == nil:
	case c.Disruption == model.Recreate && c.Key.Type == object.StatefulSet:
		s.warnOfPodsAndClaims(c)
	case c.Disruption == model.Recreate:
	case c.TakesOver():
		s.warnOfInheritedFields(c)
	case !c.Unconfirmed() && c.hasDrifted():
		s.warnOfContestedFields(c)
	}
}

func (s *ChangeSet) warnOfPodsAndClaims(c *Change) {
	if !kinds.SelectsPodsOf(c.Desired.Body, c.Live) {
		s.warn(report.Effects, "%s: its Pods are all deleted at once, because its new selector does not match them. Their claims stay.", c.Key)
	}
	if claims := kinds.OutdatedClaims(c.Desired.Body, c.Live); len(claims) > 0 {
		s.warn(report.Effects, "%s: a claim template shapes only new claims, so these PersistentVolumeClaims in %s stay as they are: %s. "+
			"To grow one, raise its spec.resources.requests.storage.", c.Key, c.Key.Namespace, strings.Join(claims, ", "))
	}
}

// warnOfInheritedFields names the content that an adoption removes, which no diff shows.
func (s *ChangeSet) warnOfInheritedFields(c *Change) {
	// The names of a live object's fields can be secret too.
	if len(c.Desired.Masked) > 0 && c.Key.Type != object.Secret {
		return
	}
	stated := kinds.WithoutDefaults(c.Live)
	var fields []string
	for _, at := range c.transition().Adopted().Inherited {
		if (at.Within("/data") || at.Within(object.PodTemplate)) && len(object.Changes(at, stated.Value(at), nil)) > 0 {
			fields = append(fields, string(c.Nameable(c.Live.Named(at))))
		}
	}
	if len(fields) > 0 {
		s.warn(report.Effects, "%s: adoption removes what its installer set and the source does not: %s", c.Key, strings.Join(fields, ", "))
	}
}

// warnOfContestedFields names who made an object's drift, in case they will make it again after every apply.
func (s *ChangeSet) warnOfContestedFields(c *Change) {
	applied, before := c.LastApplied(), c.ShownBefore()
	var managers, paths []string
	for _, at := range object.Changes("", map[string]any(applied), map[string]any(before)) {
		if names := c.Live.ManagersOf(applied.CounterpartPointer(at, c.Live)); len(names) > 0 {
			// What someone added is named only as far as the source goes, as the rest may be secret.
			managers, paths = append(managers, names...), append(paths, fmt.Sprintf("%q", applied.Existing(at)))
		}
	}
	if len(managers) > 0 {
		slices.Sort(managers)
		s.warn(report.Contested, "%s was changed by %s, and the apply undoes that. To leave it to them, add to ignore_fields: { target = %q, paths = [%s] }",
			c.Key, strings.Join(slices.Compact(managers), " and "), c.Key.String(), strings.Join(slices.Compact(paths), ", "))
	}
}

// hidDrift reports whether the plan was made by a user who could not see an object's drift.
func (b *Basis) hidDrift(c *Change) bool {
	return b.Planned.SecretsHidden && (c.Key.Type == object.Secret || len(c.Entry.Masked) > 0)
}

// checkNewDrift stops an apply that could not help undoing what someone did after the plan was made.
func (s *ChangeSet) checkNewDrift() error {
	var errs []error
	for _, key := range object.SortedKeys(s.Basis.Current.Snapshot.Drift) {
		c := s.Changes[key]
		if c == nil || c.Unconfirmed() || c.Entry.Pending || s.Basis.hidDrift(c) {
			continue
		}
		switch planned := s.Basis.Planned.Shown(key, c.Entry); {
		case planned == c.Before || planned == "" || !s.Manifests[c.Manifest().Name].Run:
		case c.Before == "" && !c.Write:
			errs = append(errs, fmt.Errorf("%s was deleted after the plan was made: plan again, with a refresh", key))
		case c.Before != "" && c.Write:
			if at := c.newDrift(planned); at != "" {
				errs = append(errs, fmt.Errorf("%s was changed at %s after the plan was made, and the apply would undo that: plan again, with a refresh", key, at))
			}
		}
	}
	return errors.Join(errs...)
}

// newDrift returns a field that the write would change, and that the plan, which saw the object as planned, showed as unchanged.
func (c *Change) newDrift(planned string) object.Pointer {
	parse := func(text string) map[string]any {
		o, _ := object.Parse(text)
		return o
	}
	then, now, after := object.Object(parse(planned)), object.Object(parse(c.Before)), object.Object(parse(c.Shown))
	knownDrift := object.Changes("", parse(planned), parse(c.Entry.Shown))
	for _, at := range object.Changes("", parse(planned), parse(c.Before)) {
		wanted, _ := then.Counterpart(at, after)
		shownToChange := slices.ContainsFunc(knownDrift, at.Within) || !object.Equal(then.Value(at), wanted)
		if !shownToChange && !object.Equal(now.Value(at), wanted) {
			return then.Existing(at)
		}
	}
	return ""
}

// keepHookObjects releases, rather than prunes, an object that has become a hook: the hook has just made it.
func (s *ChangeSet) keepHookObjects() {
	for _, release := range s.Releases {
		due := release.DueHooks()
		for _, hook := range release.Group.Hooks {
			i := slices.IndexFunc(s.Removals, func(removal Removal) bool { return removal.Key == hook.Key && removal.Deletes() })
			installs := slices.ContainsFunc(hook.Hook.Phases, func(phase render.Phase) bool {
				return slices.Contains(slices.Concat(phasesOf(1), phasesOf(2)), string(phase))
			})
			if i < 0 || !installs || hook.Hook.DeleteOnSuccess || kinds.RunsOnce(hook.Key.Type) && !slices.Contains(due, hook) {
				continue
			}
			s.Removals[i].Skip = guard.Skipf("it has become a hook of release %q", release.Next.ID)
			if !slices.Contains(release.Next.HookObjects, hook.Key) {
				release.Next.HookObjects = append(release.Next.HookObjects, hook.Key)
			}
		}
	}
}

// HeldByLeaving explains a write that needs a port or an address which one of the stack's leaving objects holds, or returns nil.
func (s *ChangeSet) HeldByLeaving(c *Change) error {
	for _, removal := range s.Leaving() {
		entry := s.Basis.Records.Receipt.Objects[removal.Key]
		if entry == nil || removal.Key.Type != c.Key.Type {
			continue
		}
		old, _ := object.Parse(entry.Shown)
		if at := kinds.Clash(c.Desired.Body, old); at != "" {
			return fmt.Errorf("%s: %s needs the value at %s, which is already allocated to this stack's own %s. That is pruned only after every write, "+
				"so first apply with neither of the two in the source, or delete it with `kubectl delete %s -n %s %s`",
				c.Desired.Origin(), c.Key, at, removal.Key, strings.ToLower(removal.Key.Kind), removal.Key.Namespace, removal.Key.Name)
		}
	}
	return nil
}
