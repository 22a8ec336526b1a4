package model

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// ExpiresWhenFinished reports whether a recorded object is a Job that its TTL removes.
func ExpiresWhenFinished(key object.Key, entry *state.Entry) bool {
	if key.Type != object.Job {
		return false
	}
	job, _ := object.Parse(entry.Shown)
	return job.Field("spec", "ttlSecondsAfterFinished") != nil
}

// IsMissing reports whether a recorded object's absence is drift. A Job that finished and expired is not missing.
func IsMissing(key object.Key, entry *state.Entry) bool {
	settled := entry.UID != "" && !entry.Pending && !entry.Awaited && !entry.Leftover
	return !settled || !ExpiresWhenFinished(key, entry)
}

// IsReplaced reports whether someone deleted a recorded object and made it again.
func IsReplaced(entry *state.Entry, meta *object.Meta) bool {
	return entry.UID != "" && !entry.Pending && entry.UID != string(meta.UID)
}

// MayHaveDrifted reports whether an object has to be fetched, because its metadata alone does not show that it is as applied.
func MayHaveDrifted(entry *state.Entry, meta *object.Meta) bool {
	if meta.ResourceVersion == entry.ResourceVersion {
		return false
	}
	if entry.Generation == 0 || meta.Generation != entry.Generation {
		return true
	}
	// The generation covers spec, and controllers move the resourceVersion all the time. What is left to check is the rest.
	var shown struct {
		Metadata object.Object `json:"metadata"`
		// Rest is left as text, because spec is most of an object.
		Rest map[string]jsontext.Value `json:",embed"`
	}
	if json.Unmarshal([]byte(entry.Shown), &shown) != nil {
		return true
	}
	for name := range shown.Rest {
		if !slices.Contains([]string{"apiVersion", "kind", "spec"}, name) {
			return true
		}
	}
	return !metadataHolds(shown.Metadata, meta)
}

// metadataHolds reports whether an object's applied metadata is only labels and annotations, and all of them are live.
func metadataHolds(applied object.Object, meta *object.Meta) bool {
	live := map[string]map[string]string{"labels": meta.Labels, "annotations": meta.Annotations}
	for field := range applied {
		if field == "name" || field == "namespace" {
			continue
		}
		values, comparable := live[field]
		if maskedWhole := applied.Text(field) != ""; !comparable || maskedWhole {
			return false
		}
		for name, value := range applied.Map(field) {
			if have, ok := values[name]; !ok || have != value {
				return false
			}
		}
	}
	return true
}

// Drifted returns a recorded object with the live value of each field that has moved since it was applied.
// replaced is as IsReplaced says, and ignored are further fields to pass over.
func (r Records) Drifted(key object.Key, live object.Object, replaced bool, ignored ...object.Pointer) string {
	entry := r.Receipt.Objects[key]
	shown, err := object.Parse(entry.Shown)
	if err != nil || shown.APIVersion() != live.APIVersion() {
		return entry.Shown // Fields of another version cannot be compared, and a stub has none.
	}
	drift := object.Drift{Answer: entry.Answer, Digest: object.Digest, Ignored: slices.Concat(entry.Ignored, ignored)}
	if len(entry.Masked) > 0 {
		drift.Answer, drift.Digest = r.Vault.Objects[key].Answer, r.Vault.Fingerprint
	}
	// What someone else wrote, or a write that is not recorded yet, can hold a secret anywhere.
	unknownWriter := entry.Adopted || entry.Pending || replaced
	drift.Opaque = unknownWriter || len(entry.Masked) > 0 || key.Type == object.Secret
	drifted := drift.Show(shown, live).JSON()
	// The recorded answer may hold a platform's rewrite, so the live object is tried as it is first.
	if drifted != entry.Shown && len(kinds.Of(key.Type).Rewrites) > 0 {
		return drift.Show(shown, kinds.WithoutRewrites(shown, live)).JSON()
	}
	return drifted
}

// ReplicasMoved reports whether the live replicas differ from applied ones, so that it matters whether an autoscaler sets them.
func ReplicasMoved(entry *state.Entry, live object.Object) bool {
	shown, _ := object.Parse(entry.Shown)
	applied, stated := shown.At(object.Replicas)
	return stated && shown.APIVersion() == live.APIVersion() && !object.Equal(applied, live.Value(object.Replicas))
}
