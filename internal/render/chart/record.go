package chart

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/render/generated"
)

// recordVersion changes with the layout, and with the way call sites are named.
const recordVersion = 1

// MaxRecordBytes bounds a release's generated values, which are kept in a Secret.
const MaxRecordBytes = 768 << 10

// record is the content of Output.Generated.
type record struct {
	Version int             `json:"version"`
	Values  generated.Store `json:"draws,omitempty"`
	// Absent lists the release's own objects that lookup did not find.
	Absent []address `json:"absent,omitempty"`
}

func encodeRecord(store generated.Store, used []string, absent []address) ([]byte, error) {
	if len(store) == 0 && len(absent) == 0 {
		return nil, nil
	}
	text, err := json.Marshal(record{recordVersion, store, absent})
	if len(text) > MaxRecordBytes {
		// Values that are no longer asked for are kept only while there is room.
		maps.DeleteFunc(store, func(id string, _ generated.Value) bool { return !slices.Contains(used, id) })
		text, err = json.Marshal(record{recordVersion, store, absent})
	}
	if len(text) > MaxRecordBytes {
		return nil, fmt.Errorf("the generated values are over the limit of %d KiB", MaxRecordBytes>>10)
	}
	return text, err
}

func (r *release) recall() error {
	var m record
	r.store = generated.Store{}
	if len(r.State.Generated) == 0 {
		return nil
	}
	// The decoder's own message could quote a secret.
	damaged := json.Unmarshal(r.State.Generated, &m) != nil || m.Version < 1
	r.recalled = m.Values
	switch {
	case r.State.Regenerate:
		return nil
	case m.Version > recordVersion:
		return fmt.Errorf("the release's generated values were recorded in format %d by a newer provider; upgrade this one", m.Version)
	case damaged:
		return errors.New("the record of the release's generated values is damaged; restore it, or change `regenerate` for this release")
	}
	maps.Copy(r.store, m.Values)
	if r.State.Replay {
		for _, a := range m.Absent {
			r.view.hidden[a] = true
		}
	}
	return nil
}
