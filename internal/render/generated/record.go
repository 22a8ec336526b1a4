package generated

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// MaxRecordBytes bounds a release's generated values, which are kept in a Secret.
const MaxRecordBytes = 768 << 10

// The formats of a Record. A new one is needed when the layout changes, and when the way IDs are made does.
const (
	formatChart        = 1
	formatWithHelmfile = 2
	// callsPrefix starts the format that holds a helmfile's values by call, around a record of formatChart.
	callsPrefix = "helmfile/1\n"
)

// Record is what the vault keeps for a release: render.Release.Generated, decoded.
type Record struct {
	// Chart and Helmfile hold what the templates of each generated.
	Chart    Store `json:"draws,omitempty"`
	Helmfile Store `json:"helmfile,omitempty"`
	// Absent lists the release's own objects that the chart's lookup did not find.
	Absent []Address `json:"absent,omitempty"`
	// Calls holds a helmfile's results, as JSON, by a digest of the call's file and
	// line. It is read from records that start with callsPrefix, and never written.
	Calls map[string]json.RawMessage `json:"-"`
}

// Address is what a template looks up. An empty Name means a list.
type Address struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

type storedRecord struct {
	Version int `json:"version"`
	Record
}

// Encode gives nil for an empty record.
func (r Record) Encode() ([]byte, error) {
	if len(r.Chart)+len(r.Helmfile)+len(r.Absent) == 0 {
		return nil, nil
	}
	stored := storedRecord{formatChart, r}
	if len(r.Helmfile) > 0 {
		stored.Version = formatWithHelmfile
	}
	text, err := json.Marshal(stored)
	if len(text) > MaxRecordBytes {
		return nil, fmt.Errorf("the generated values are over the limit of %d KiB", MaxRecordBytes>>10)
	}
	return text, err
}

// errDamaged stands for the decoder's own message, which could quote a secret.
var errDamaged = errors.New("the record of the release's generated values is damaged; restore it, or change `regenerate` for this release")

// DecodeRecord reads any format that this provider or an earlier one has written.
func DecodeRecord(text []byte) (Record, error) {
	var outer struct {
		Chart []byte                     `json:"chart"`
		Calls map[string]json.RawMessage `json:"generated"`
	}
	if rest, found := bytes.CutPrefix(text, []byte(callsPrefix)); found {
		if json.Unmarshal(rest, &outer) != nil {
			return Record{}, errDamaged
		}
		text = outer.Chart
	}
	var stored storedRecord
	if len(text) > 0 {
		err := json.Unmarshal(text, &stored)
		switch {
		case stored.Version > formatWithHelmfile:
			return Record{}, fmt.Errorf("the release's generated values were recorded in format %d by a newer provider; upgrade this one", stored.Version)
		case err != nil || stored.Version < formatChart:
			return Record{}, errDamaged
		}
	}
	stored.Calls = outer.Calls
	return stored.Record, nil
}
