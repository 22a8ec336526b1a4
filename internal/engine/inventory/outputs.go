package inventory

import (
	"context"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan/outputs"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// OutputValue reads an output from its live object, which may be nil.
func (inv *Inventory) OutputValue(output outputs.Output, live object.Object) (outputs.Value, error) {
	entry := inv.Entry(output.Object)
	applied, _ := object.Parse(entry.Shown)
	return output.Read(live, applied, entry.Masked)
}

// ReadOutputs returns the live values of outputs, and leaves out those whose field is not set.
// One whose object this user may not read keeps its last value.
func (inv *Inventory) ReadOutputs(ctx context.Context, declared map[string]outputs.Output, last map[string]outputs.Value) (map[string]outputs.Value, error) {
	values := map[string]outputs.Value{}
	for name, output := range declared {
		entry := inv.receipt.Objects[output.Object]
		if entry == nil {
			continue
		}
		live, err := inv.client.Get(ctx, object.Ref{Key: output.Object, Version: entry.Version})
		if cluster.IgnoreForbidden(err) != nil {
			return nil, err
		}
		value := last[name]
		if err == nil {
			value, err = inv.OutputValue(output, live)
		}
		if err != nil {
			inv.report.Warn(report.Unchecked, "outputs[%q] was not refreshed: %v", name, err)
		}
		if value.Known {
			values[name] = value
		}
	}
	return values, nil
}
