package ssa

import (
	"context"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// unplannedRestart returns where a write changed the pod template though the plan showed no restart, or "".
func unplannedRestart(c *plan.Change, live, reply object.Object) object.Pointer {
	before, after := live.Value(object.PodTemplate), reply.Value(object.PodTemplate)
	if !kinds.RunsPods(c.Key.Type) || c.Disruption != model.InPlace || kinds.PodsHeldUntil(reply) != "" || object.Equal(before, after) {
		return ""
	}
	return c.Nameable(append(object.Changes(object.PodTemplate, before, after), object.PodTemplate)[0])
}

// findLeftovers says what the plan showed as removed, and the server's reply still has. shared are known to stay.
func (w *Writer) findLeftovers(ctx context.Context, c *plan.Change, body, live, reply object.Object, shared []object.Pointer) (lines []report.Line) {
	for _, at := range shared {
		lines = append(lines, report.Linef(report.NotAsPlanned, "%s: %s is still set, because the field manager %s sets it too: remove it there",
			c.Key, c.Nameable(at), strings.Join(live.ManagersOf(at), " or ")))
	}
	if until := kinds.PodsHeldUntil(reply); until != "" && c.Disruption == model.Restart {
		lines = append(lines, report.Linef(report.Effects, "%s: its Pods stay as they are until %s", c.Key, until))
	}
	before := c.ShownBefore()
	unmoved := slices.DeleteFunc(object.Removed(before, body), func(at object.Pointer) bool {
		was, _ := before.Counterpart(at, live)
		is, _ := before.Counterpart(at, reply)
		_, stated := before.Counterpart(at, body)
		return stated || is == nil || !object.Equal(was, is) || len(live.ManagersOf(at)) > 0
	})
	if len(unmoved) == 0 {
		return lines
	}
	// Most of these are defaults, which a new object would have too. Only the server can say.
	probe := body.Clone()
	probe.DropServerMetadata()
	probe.SetMeta("name", "fresh")
	fresh, err := w.client.Create(cluster.WithWarnings(ctx, func(string) {}), probe, cluster.DryRun)
	for _, at := range unmoved {
		if _, isDefault := before.Counterpart(at, fresh); err == nil && !isDefault && !isBlank(before.Value(at)) {
			lines = append(lines, report.Linef(report.NotAsPlanned, "%s: %s is still set, because the API server puts it back. "+
				"A new object would not have it: to be rid of it, delete the object and apply again", c.Key, c.Nameable(at)))
		}
	}
	return lines
}

// isBlank reports whether a value asks for nothing.
func isBlank(value any) bool { return len(object.Changes("", value, nil)) == 0 }
