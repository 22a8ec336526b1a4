package engine

import "github.com/tazuna/terraform-provider-tazuna/internal/engine/caller"

// serverOf is the address of a place's cluster, or "" if that is not known.
func (e *Engine) serverOf(place Place) string {
	if s, err := e.session(place.Context); err == nil {
		return s.client.Server
	}
	return ""
}

// stackOnServer tells apart the stacks of one name that two provider blocks apply to different clusters.
func (e *Engine) stackOnServer(place Place) string { return e.serverOf(place) + "/" + place.ID() }

// DropRepeats takes out of a report the lines that this Terraform command has printed of the stack, and qualifies
// the headings of the rest, so that Terraform hides none behind an earlier step's or another cluster's.
func (e *Engine) DropRepeats(place Place, step string, out *Report) {
	if server := e.serverOf(place); server != "" && place.Context == "" {
		out.Qualifier = " on " + server
	}
	e.command.DropRepeats(e.stackOnServer(place), step, out)
}

// checklist has what this Terraform command has already done for the stack.
func (p *planner) checklist() caller.Checklist {
	return p.engine.command.Checklist(p.engine.stackOnServer(p.stack.Place))
}
