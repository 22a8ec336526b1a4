package chart

import (
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/render/generated"
)

// readRecord starts the release from the values of its last applied render.
func (r *release) readRecord() error {
	record, err := generated.DecodeRecord(r.State.Generated)
	r.recorded, r.store = record.Chart, generated.Store{}
	if r.State.Regenerate {
		return nil // It is also the way out of a damaged record.
	}
	maps.Copy(r.store, record.Chart)
	if r.State.Replay {
		for _, a := range record.Absent {
			r.view.hidden[a] = true
		}
	}
	return err
}

// writeRecord keeps the values that are no longer used, in case a feature is
// turned on again, but only while there is room.
func (r *release) writeRecord(used []string, absent []address) ([]byte, error) {
	record := generated.Record{Chart: r.store, Helmfile: r.Helmfile.Generated, Absent: absent}
	if text, err := record.Encode(); err == nil {
		return text, nil
	}
	maps.DeleteFunc(record.Chart, func(id string, _ generated.Value) bool { return !slices.Contains(used, id) })
	return record.Encode()
}
