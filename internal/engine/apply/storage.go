package apply

import (
	"context"
	"errors"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// reclaimTimeout is how long a storage driver gets to delete the volumes of deleted claims.
const reclaimTimeout = 2 * time.Minute

// volumesToReclaim returns the volumes that their driver will delete once these claims are gone.
// It finds none for a user who may not read volumes.
func (p *pruner) volumesToReclaim(ctx context.Context, claims []cluster.Awaited) (reclaimed []cluster.Awaited, _ error) {
	refs := make([]object.Ref, len(claims))
	for i, claim := range claims {
		refs[i] = claim.Ref
	}
	live, err := p.run.Client.GetAll(ctx, refs)
	if err != nil {
		return nil, err
	}
	var bound []object.Ref
	for _, claim := range live {
		if claim.Text("status", "phase") == "Bound" {
			bound = append(bound, object.Ref{Key: object.Key{Type: object.Volume, Name: claim.Text("spec", "volumeName")}})
		}
	}
	volumes, err := p.run.Client.GetAll(ctx, bound)
	for _, volume := range volumes {
		if volume.Text("spec", "persistentVolumeReclaimPolicy") == "Delete" && volume.Map("spec", "csi") != nil {
			reclaimed = append(reclaimed, cluster.AwaitedOf(volume))
		}
	}
	return reclaimed, cluster.IgnoreForbidden(err)
}

// awaitReclaim keeps a driver, which may be deleted next, running until it has deleted its disks.
func (p *pruner) awaitReclaim(ctx context.Context, volumes []cluster.Awaited) error {
	left, err := p.waitGoneFor(ctx, reclaimTimeout, volumes)
	for _, key := range left {
		p.run.Report.Warn(report.LeftBehind, "%s is still there %s after its claim was deleted. Check that its driver removes the disk.", key, reclaimTimeout)
	}
	return err
}

// waitGoneFor waits for objects to go, and returns those that are still there after the timeout.
func (p *pruner) waitGoneFor(ctx context.Context, timeout time.Duration, objects []cluster.Awaited) (left []object.Key, _ error) {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	_, err := p.run.Client.WaitGone(bounded, objects)
	if failure, ok := errors.AsType[*cluster.WaitError](err); ok && ctx.Err() == nil {
		return object.SortedKeys(failure.Reasons), nil
	}
	return nil, err
}
