package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan/outputs"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// AwaitOutputs waits for each output that the plan left unknown, and returns the values of all.
// The rest keep their planned values, as Terraform demands, which has passed them on already.
func (r *Run) AwaitOutputs(ctx context.Context, declared map[string]outputs.Output, planned map[string]outputs.Value) (_ map[string]outputs.Value, err error) {
	values := map[string]outputs.Value{}
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		if values[name] = planned[name]; values[name].Known {
			r.warnIfMoved(ctx, name, declared[name], planned[name])
			continue
		}
		r.progress(ctx, "waiting for the output %s", name)
		if values[name], err = r.awaitOutput(ctx, declared[name]); err != nil {
			return nil, fmt.Errorf("outputs[%q]: %w", name, err)
		}
	}
	return values, nil
}

func (r *Run) awaitOutput(ctx context.Context, output outputs.Output) (value outputs.Value, _ error) {
	hasValue := func(live object.Object) kinds.Readiness {
		var err error
		value, err = r.Inventory.OutputValue(output, live)
		switch {
		case err != nil:
			return kinds.Readiness{Failed: true, Reason: err.Error()}
		case live == nil:
			return kinds.Assess(nil)
		case output.Path.Within("/status") && !kinds.IsObserved(live):
			return kinds.Readiness{Reason: "its status does not reflect this change yet"}
		}
		return kinds.Readiness{Ready: value.Known, Reason: fmt.Sprintf("it has no value at %s", output.Path)}
	}
	err := r.Client.WaitReady(ctx, []cluster.Awaited{r.awaited(output.Object)}, hasValue)
	return value, err
}

// warnIfMoved says so if a value that the plan took to be stable is no longer the live one.
func (r *Run) warnIfMoved(ctx context.Context, name string, output outputs.Output, planned outputs.Value) {
	// The next refresh reads the value in any case, so a failure here loses only this warning.
	live, err := r.Client.Get(ctx, r.awaited(output.Object).Ref)
	if now, _ := r.Inventory.OutputValue(output, live); err == nil && now != planned {
		r.Report.Warn(report.Unchecked, "outputs[%q] has changed since the plan, which passed on its old value. Plan again to pass on the new one.", name)
	}
}
