package ssa

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/memo"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// maxStandInDryRuns bounds the size of a change whose objects get a dry run in a stand-in
// namespace. Each costs the server as much as its write.
const maxStandInDryRuns = 500

// validator checks the writes of one ChangeSet.
type validator struct {
	changes *plan.ChangeSet
	report  *report.Report
	writes  []*plan.Change
	// dry is nil when there is no cluster to ask.
	dry *Writer
	// absent has the namespaces that do not exist yet.
	absent map[string]bool
	passed Checklist
	// plainWritesForbidden is set for a user who may at most patch CRDs.
	plainWritesForbidden atomic.Bool
	// listedCRDs is filled by recentMeta, once.
	listedCRDs map[object.Key]*object.Meta
	listCRDs   sync.Once
	// standIns has the digests of the bodies that have passed in the stand-in namespace.
	standIns memo.Map[string, struct{}]
}

// Checklist has the dry runs that have passed in an earlier plan of the same Terraform command. It is used concurrently.
type Checklist interface {
	Has(digest string) bool
	Add(digest string)
}

// Validate checks what the included manifests will write: by a dry run where it can, and locally
// otherwise. client is used only if the ChangeSet's access is plan.Connected.
func Validate(
	ctx context.Context, client *cluster.Client, changes *plan.ChangeSet, include func(*desired.Manifest) bool, passed Checklist, out *report.Report,
) ([]plan.MissingNamespace, error) {
	v := &validator{changes: changes, report: out, passed: passed}
	v.writes = slices.DeleteFunc(slices.Clone(changes.Writes), func(c *plan.Change) bool { return !include(c.Manifest()) })
	var errs []error
	for _, release := range changes.Releases {
		if include(release.Group.Manifest) {
			for _, hook := range release.DueHooks() {
				errs = append(errs, changes.CheckServed(hook))
			}
		}
	}
	if len(v.writes) == 0 {
		return nil, errors.Join(errs...)
	}
	var missing []plan.MissingNamespace
	width := cluster.DefaultParallelism
	if changes.Basis.Access == plan.Connected {
		var err error
		v.absent, missing, err = findAbsentNamespaces(ctx, client, changes, v.writes)
		v.dry, width, errs = newWriter(client, changes, cluster.DryRun), client.Parallelism(), append(errs, err)
	}
	first := slices.MinFunc(v.writes, compareTurns)
	errs = append(errs, cluster.Each(width, v.writes, func(c *plan.Change) error { return v.validate(ctx, c, compareTurns(first, c) < 0) }))
	return missing, errors.Join(errs...)
}

// compareTurns orders changes by when they are written.
func compareTurns(a, b *plan.Change) int {
	return cmp.Or(
		cmp.Compare(a.Manifest().Layer, b.Manifest().Layer),
		cmp.Compare(a.Desired.Group.Index, b.Desired.Group.Index),
		cmp.Compare(kinds.Of(a.Key.Type).Stage, kinds.Of(b.Key.Type).Stage),
	)
}

// validate checks one write. afterOthers means that other writes come first, and may change the server's answer.
func (v *validator) validate(ctx context.Context, c *plan.Change, afterOthers bool) error {
	for _, p := range c.Reclaimed {
		v.report.Warn(report.Input, "%s: %s is no longer ignored, so the apply sets it as rendered, whatever its live value is", c.Key, p)
	}
	if err := v.changes.CheckServed(c.Desired); err != nil {
		return err
	}
	checkLocally := sync.OnceValue(func() error { return v.changes.Desired.CheckFields(c.Desired) })
	hasLocalSchema := object.BuiltInGroup(c.Key.Group) || v.changes.Desired.CRDs[c.Key.Type] != nil
	switch {
	case !v.serverKnowsSchema(c):
		return checkLocally()
	case c.Desired.Implied, c.Key.Type == object.CRD && v.hasPassed(c):
		return nil
	case v.absent[c.Key.Namespace] && hasLocalSchema && checkLocally() == nil:
		// In its own namespace, the server would only say that the namespace is missing.
		return v.dryRunInStandIn(ctx, c)
	}
	var serverWarned atomic.Bool
	result, err := v.dryRun(cluster.WithWarnings(ctx, func(text string) {
		serverWarned.Store(true)
		passOn(v.report, c.Key, text)
	}), c)
	if err != nil {
		return v.judgeDryRun(c, err, checkLocally(), afterOthers)
	}
	v.report.Add(result.Warnings...)
	// The next plan writes its reports anew, so it has to hear a warning again.
	if c.Key.Type == object.CRD && !serverWarned.Load() && len(result.Warnings) == 0 {
		v.notePassed(c)
	}
	return v.checkRestart(c, result.Restarted)
}

func (v *validator) dryRun(ctx context.Context, c *plan.Change) (Result, error) {
	if v.passesAsPlainWrite(ctx, c) {
		return Result{}, nil
	}
	return v.dry.Write(ctx, c)
}

// hasPassed spares the second plan of `terraform apply` the dry runs that cost most and can tell it least: those of CRDs, and
// those in a stand-in namespace. The rest are repeated, because what Terraform has applied in between can change their answers.
func (v *validator) hasPassed(c *plan.Change) bool { return v.passed.Has(dryRunDigest(c)) }

// notePassed leaves out an object with a secret, whose value may be another in the next plan.
func (v *validator) notePassed(c *plan.Change) {
	if len(c.Desired.Masked) == 0 {
		v.passed.Add(dryRunDigest(c))
	}
}

func dryRunDigest(c *plan.Change) string {
	return object.Digest([]any{c.Desired.Shown, c.Before, c.Live.ResourceVersion(), c.Ignored, c.Disruption})
}

// checkRestart holds a restart that only the dry run reveals, such as one that a webhook causes, to the stack's policy.
func (v *validator) checkRestart(c *plan.Change, at object.Pointer) error {
	switch {
	case at == "":
	case !v.changes.Basis.Stack.Policy.AllowRestart.Match(c.Key):
		return fmt.Errorf("%s would restart its Pods, because the API server changes %s. To allow it, add %q to allow_restart", c.Key, at, c.Key.String())
	default:
		v.report.Warn(report.NotAsPlanned, "%s will restart its Pods, which the plan did not show: the API server changes %s", c.Key, at)
	}
	return nil
}

// serverKnowsSchema reports whether the server has, already, the schema that the object will be written under.
func (v *validator) serverKnowsSchema(c *plan.Change) bool {
	t := c.Key.Type
	ownCRDChanges := v.changes.Desired.CRDs[t] != nil && v.changes.CRDMayChange(t)
	return v.dry != nil && v.changes.Basis.Catalog.Serves(t, c.Desired.Version) == nil && !ownCRDChanges
}

// dryRunInStandIn has the server validate an object whose namespace is yet to be made, by a dry run
// in the default namespace. Only validation is the same in both, so any other refusal is passed over.
func (v *validator) dryRunInStandIn(ctx context.Context, c *plan.Change) error {
	if len(v.writes) > maxStandInDryRuns || v.hasPassed(c) {
		return nil
	}
	err := v.askInStandIn(ctx, c.Desired.Body)
	if err == nil {
		v.notePassed(c)
		return nil
	}
	if held := v.changes.HeldByLeaving(c); held != nil && isAlreadyAllocated(err) {
		return held
	}
	fields := strings.ToLower(strings.Join(cluster.InvalidFields(err), " "))
	// A field that has to agree with the namespace is wrong only in the stand-in.
	if fields == "" || strings.Contains(fields, "namespace") || isAlreadyAllocated(err) {
		return nil
	}
	return fmt.Errorf("%s: %s: %w", c.Desired.Origin(), c.Key, Trim(errors.Unwrap(err), c.Desired.Masked))
}

// askInStandIn sends one request for objects that differ only in their namespaces, as those of a stack of tenants do.
func (v *validator) askInStandIn(ctx context.Context, body object.Object) error {
	body = body.Clone()
	body.SetMeta("namespace", "default")
	_, err := v.standIns.Get(ctx, object.Digest(body), func() (struct{}, error) {
		_, err := v.dry.client.Create(ctx, body, cluster.DryRun)
		return struct{}{}, err
	})
	return err
}

// isAlreadyAllocated reports whether a Service was refused for a port or address that another holds, and may yet give up.
func isAlreadyAllocated(err error) bool { return strings.Contains(err.Error(), "already allocated") }

// judgeDryRun decides whether a dry run's failure will be the apply's too. local is the result of the local check.
func (v *validator) judgeDryRun(c *plan.Change, err, local error, afterOthers bool) error {
	switch {
	case cluster.IsUnauthorised(err):
		v.report.Warn(report.Unchecked, "This user may not write, so the API server did not check the changed objects with a dry run.")
		return local
	case cluster.IsUnreachable(err) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded):
		return err
	case !object.BuiltInGroup(c.Key.Group) && v.changes.CRDMayChange(c.Key.Type):
		return nil
	case isAlreadyAllocated(err) && v.changes.HeldByLeaving(c) != nil:
		return v.changes.HeldByLeaving(c)
	case isFinalRefusal(err, afterOthers):
		return fmt.Errorf("%s: %w", c.Desired.Origin(), Trim(err, c.Desired.Masked))
	case cluster.IsDenied(err):
		v.report.Warn(report.Server, "%v. The apply fails here unless an earlier change resolves that.", Trim(err, c.Desired.Masked))
	}
	// A missing namespace, a webhook that is not up yet, a quota: the apply may get past them.
	return local
}

// isFinalRefusal reports whether nothing that the apply does first could change the server's mind.
func isFinalRefusal(err error, afterOthers bool) bool {
	switch {
	case cluster.IsSchemaError(err):
		return true
	case cluster.IsInvalid(err):
		return !afterOthers || !isAlreadyAllocated(err)
	}
	return cluster.IsDenied(err) && !afterOthers
}
