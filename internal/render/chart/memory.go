package chart

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart/draw"
)

// memoryVersion changes with the layout, and with the way call sites are named.
const memoryVersion = 1

// MaxMemoryBytes bounds a release's generated values, which are kept in a Secret.
const MaxMemoryBytes = 768 << 10

// memory is the content of Output.Memory.
type memory struct {
	Version int         `json:"version"`
	Draws   draw.Ledger `json:"draws,omitempty"`
	// Absent lists the release's own objects that lookup did not find.
	Absent []address `json:"absent,omitempty"`
}

func encodeMemory(ledger draw.Ledger, used []string, absent []address) ([]byte, error) {
	if len(ledger) == 0 && len(absent) == 0 {
		return nil, nil
	}
	text, err := json.Marshal(memory{memoryVersion, ledger, absent})
	if len(text) > MaxMemoryBytes {
		// Draws that are no longer asked for are kept only while there is room.
		maps.DeleteFunc(ledger, func(id string, _ draw.Draw) bool { return !slices.Contains(used, id) })
		text, err = json.Marshal(memory{memoryVersion, ledger, absent})
	}
	if len(text) > MaxMemoryBytes {
		return nil, fmt.Errorf("the generated values are over the limit of %d KiB", MaxMemoryBytes>>10)
	}
	return text, err
}

func (r *release) recall() error {
	var m memory
	r.ledger = draw.Ledger{}
	if len(r.State.Memory) == 0 {
		return nil
	}
	// The decoder's own message could quote a secret.
	damaged := json.Unmarshal(r.State.Memory, &m) != nil || m.Version < 1
	r.recalled = m.Draws
	switch {
	case r.State.Regenerate:
		return nil
	case m.Version > memoryVersion:
		return fmt.Errorf("the release's generated values were recorded in format %d by a newer provider; upgrade this one", m.Version)
	case damaged:
		return errors.New("the record of the release's generated values is damaged; restore it, or change `regenerate` for this release")
	}
	maps.Copy(r.ledger, m.Draws)
	if r.State.Replay {
		for _, a := range m.Absent {
			r.view.hidden[a] = true
		}
	}
	return nil
}
