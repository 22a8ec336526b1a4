package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// checkFields finds misspelled and mistyped fields with no request.
func (r *rendering) checkFields(d *desired) error {
	if crd := r.crds[d.Type]; crd != nil {
		if unknown := d.body.UnknownFields(crd); len(unknown) > 0 {
			return fmt.Errorf("%s: %s has fields that its CRD does not declare: %s", d.origin(), d.Key, strings.Join(unknown, ", "))
		}
		return nil
	}
	if _, err := cluster.CheckFields(d.body); err != nil {
		return fmt.Errorf("%s: %s: %s", d.origin(), d.Key, strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return nil
}

// checkServed refuses a kind or version that nothing in this run can provide.
func (a *assessment) checkServed(d *desired) error {
	if crd := a.crds[d.Type]; crd != nil {
		if served := servedVersions(crd); !slices.Contains(served, d.Version) {
			return fmt.Errorf("%s: %s is at version %s, and its CRD serves %s", d.origin(), d.Key, d.Version, strings.Join(served, ", "))
		}
		return nil
	}
	if a.session == nil || a.crdPending(d.Type) {
		return nil
	}
	err := a.world.catalog.Serves(d.Type, d.Version)
	if err == nil {
		return nil
	}
	switch {
	case a.world.catalog.Kinds[d.Type] != nil:
		return fmt.Errorf("%s: %s: %w", d.origin(), d.Key, err)
	case object.BuiltInGroup(d.Group):
		return fmt.Errorf("%s: %s: %w%s", d.origin(), d.Key, err, suggest(d.Type.String(), a.kindsLike(d.Type)))
	}
	return nil
}

// crdPending reports whether this run, in this stack or one planned before it, changes a type's CRD.
func (a *assessment) crdPending(t object.Type) bool {
	if crd := a.crds[t]; crd != nil {
		c := a.changes[crd.Key()]
		return c == nil || c.write
	}
	_, planned := a.session.plannedTypes.Load(t)
	return planned || !object.BuiltInGroup(t.Group) && len(a.known()) < len(a.manifests)
}

// validate checks what will be written: here where it can, and by dry run where it may.
func (a *assessment) validate(ctx context.Context, include func(*manifest) bool) error {
	writes := slices.DeleteFunc(a.writes(), func(c *change) bool { return !include(c.manifest()) })
	var errs []error
	for _, one := range a.rollouts {
		for _, hook := range one.due() {
			if include(one.manifest) {
				errs = append(errs, a.checkServed(hook))
			}
		}
	}
	for _, c := range writes {
		for _, p := range c.reclaimed {
			a.report.warn(topicInput, "%s: %s is no longer ignored, so the apply sets it as rendered, whatever its live value is", c.Key, p)
		}
	}
	absent, err := a.absentNamespaces(ctx, writes)
	var dry *writer
	width := cluster.DefaultParallelism
	if a.session != nil {
		dry, width = a.writer(cluster.DryRun), a.session.Parallelism()
	}
	first := slices.MinFunc(append(slices.Clone(writes), nil), compareTurns)
	return errors.Join(append(errs, err, cluster.Each(width, writes, func(c *change) error {
		if err := a.checkServed(c.desired); err != nil {
			return err
		}
		local := a.checkFields(c.desired)
		switch {
		case a.session == nil || a.world.catalog.Serves(c.Type, c.Version) != nil || a.crds[c.Type] != nil && a.crdPending(c.Type):
			return local
		case c.implied:
			return nil
		// The server would only say that the namespace is missing.
		case absent[c.Namespace] && local == nil && (object.BuiltInGroup(c.Group) || a.crds[c.Type] != nil):
			if len(writes) > maxRehearsals {
				return nil
			}
			return a.rehearse(ctx, c)
		}
		_, err := dry.write(a.report.about(ctx, c.Key), c)
		return a.judgeDryRun(c, err, local, compareTurns(first, c) < 0)
	}))...)
}

// maxRehearsals bounds the size of a change whose objects are rehearsed: each
// costs the server as much as its write, in both of Terraform's plans.
const maxRehearsals = 500

// rehearse has the server validate an object whose namespace is yet to be made,
// by a dry run in the default one. Only validation is the same in both.
func (a *assessment) rehearse(ctx context.Context, c *change) error {
	body := c.body.Clone()
	body.SetMeta("namespace", "default")
	_, err := a.session.Create(ctx, body, cluster.DryRun)
	// A field that has to agree with the namespace is wrong only here.
	fields := strings.ToLower(strings.Join(cluster.InvalidFields(err), " "))
	if fields == "" || strings.Contains(fields, "namespace") || strings.Contains(err.Error(), "already allocated") {
		return nil
	}
	return fmt.Errorf("%s: %s: %w", c.origin(), c.Key, c.quiet(errors.Unwrap(err)))
}

// compareTurns orders changes by when they are written. nil is last.
func compareTurns(a, b *change) int {
	turn := func(c *change) []int {
		if c == nil {
			return []int{1}
		}
		return []int{0, c.manifest().layer, c.group.index, int(stageOf(c.Type))}
	}
	return slices.Compare(turn(a), turn(b))
}

// absentNamespaces finds the namespaces that writes need and that do not exist yet.
func (a *assessment) absentNamespaces(ctx context.Context, writes []*change) (map[string]bool, error) {
	absent := map[string]bool{}
	needs := map[cluster.Ref]*change{}
	for _, c := range slices.Backward(writes) {
		ref := cluster.Ref{Key: object.Key{Type: object.Namespace, Name: c.Namespace}, Version: "v1"}
		switch own := a.changes[ref.Key]; {
		case c.Namespace == "" || c.before != "" || c.live != nil || a.session == nil:
		case own != nil:
			absent[c.Namespace] = own.before == "" && own.live == nil
		case !object.BuiltInNamespace(c.Namespace):
			needs[ref] = c
		}
	}
	if len(needs) == 0 {
		return absent, nil
	}
	metas, err := a.session.Survey(ctx, slices.Collect(maps.Keys(needs)))
	if err != nil {
		return absent, ignoreForbidden(err)
	}
	for ref, c := range needs {
		if metas[ref.Key] != nil || ref.Name == a.stack.StateNamespace {
			continue
		}
		absent[ref.Name] = true
		missing := fmt.Sprintf("%s: %s is in namespace %q, which does not exist and which no manifest renders", c.origin(), c.Key, ref.Name)
		if a.world.planning && len(a.known()) == len(a.manifests) {
			a.report.warn(topicInput, "%s. The apply fails unless something creates it first.", missing)
		}
		a.lacking = append(a.lacking, lack{c.manifest(), missing + ": add the Namespace to a manifest, or create it first"})
	}
	return absent, nil
}

func ignoreForbidden(err error) error {
	if cluster.IsForbidden(err) {
		return nil
	}
	return err
}

// judgeDryRun decides whether a dry run's failure will be the apply's too.
// later means that other writes come first, and may make the difference.
func (a *assessment) judgeDryRun(c *change, err, local error, later bool) error {
	switch {
	case err == nil:
		return nil
	case cluster.IsUnauthorised(err):
		a.report.warn(topicUnchecked, "This user may not write, so the API server did not check the changed objects with a dry run.")
		return local
	case cluster.IsUnreachable(err) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded):
		return err
	case !object.BuiltInGroup(c.Group) && a.crdPending(c.Type):
		return nil
	case cluster.IsSchemaError(err):
	case cluster.IsInvalid(err) && (!later || !strings.Contains(err.Error(), "already allocated")):
	case cluster.IsDenied(err) && !later:
	case cluster.IsDenied(err):
		a.report.warn(topicServer, "%v. The apply fails here unless an earlier change resolves that.", c.quiet(err))
		return local
	default:
		// A missing namespace, a webhook that is not up yet, a quota: the apply may get past them.
		return local
	}
	return fmt.Errorf("%s: %w", c.origin(), c.quiet(err))
}

// quiet trims a server's error. One about a masked object loses any diff that
// was appended, which would quote old secret values that this run has not seen.
func (d *desired) quiet(err error) error {
	// The server's preamble to a misspelled field only repeats the object's key.
	if before, rest, found := strings.Cut(err.Error(), "failed to create typed patch object ("); found {
		_, fault, _ := strings.Cut(rest, "): ")
		return &cleanError{before + fault, err}
	}
	if text, _, cut := strings.Cut(err.Error(), "\n"); cut && len(d.masked) > 0 && cluster.IsInvalid(err) {
		return &cleanError{text, err}
	}
	return err
}
