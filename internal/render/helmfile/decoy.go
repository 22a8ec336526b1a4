package helmfile

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// refuseSecretIdentities keeps secrets out of the fields that cannot be masked.
// A secret may still choose between public values, with if or ternary.
func refuseSecretIdentities(actual, decoy *evaluation) error {
	var faults spec.Faults
	for _, r := range actual.releases {
		identity := r.identity()
		for _, field := range slices.Sorted(maps.Keys(identity)) {
			text := identity[field]
			unchanged, decoyed := false, false
			for _, shadow := range decoy.releases {
				if shadow.at == r.at {
					unchanged = unchanged || shadow.identity()[field] == text
					decoyed = decoyed || decoy.taint.holds(shadow.identity()[field])
				}
			}
			if !unchanged && (decoyed || actual.taint.holds(text)) {
				faults = append(faults, failAt(r.at, "the %s of this release comes from a secret or generated value, and would "+
					"show in plans and state; vars from env and op are secret, so use a static var or the stack's vars", field).Fault)
			}
		}
	}
	return faults.Err()
}

// decoyValues returns values as they are with decoys for the secrets, or nil if
// no secret went into them. shadow is nil if the decoy evaluation gave none.
func decoyValues(values, shadow map[string]any, t *taint) map[string]any {
	blended, _ := asMap(blend(values, shadow, shadow != nil, t))
	if reflect.DeepEqual(blended, values) {
		return nil
	}
	return blended
}

// blend keeps the shape of value, so that a chart takes the same branches with
// it. Scalars come from shadow where it has them, and are otherwise replaced if tainted.
func blend(value, shadow any, paired bool, t *taint) any {
	switch value := value.(type) {
	case map[string]any:
		others, _ := asMap(shadow)
		fields := make(map[string]any, len(value))
		for key, field := range value {
			other, found := others[key]
			if !found && t.holds(key) {
				key, _ = secret.Decoy(key).(string)
			}
			fields[key] = blend(field, other, found, t)
		}
		return fields
	case []any:
		others, _ := shadow.([]any)
		items := make([]any, len(value))
		for i, item := range value {
			if len(others) == len(value) {
				items[i] = blend(item, others[i], true, t)
			} else {
				items[i] = blend(item, nil, false, t)
			}
		}
		return items
	case nil:
		return nil
	}
	if paired && reflect.TypeOf(value) == reflect.TypeOf(shadow) {
		return shadow
	}
	texts := leaves(value)
	if number, ok := value.(float64); ok {
		texts = append(texts, strconv.FormatFloat(number, 'f', -1, 64))
	}
	if paired || slices.ContainsFunc(texts, t.holds) {
		return secret.Decoy(value)
	}
	return value
}

// safeError words an evaluation's failure with nothing of a secret in it. A
// parser can quote a piece of one that no tracker knows, so a message keeps
// only the words that it also has when the secrets are decoys.
func safeError(actual, decoy *evaluation) error {
	faults := actual.allFaults()
	if decoy != nil {
		shadows := decoy.allFaults()
		for i, fault := range faults {
			faults[i] = safeFault(fault, shadows, actual)
		}
	}
	if faults[0].At == (spec.Position{}) {
		return errors.New(faults[0].Message)
	}
	return faults
}

func safeFault(fault spec.Fault, shadows spec.Faults, actual *evaluation) spec.Fault {
	var shared []string
	for _, shadow := range shadows {
		if shadow.At == fault.At {
			shared = append(shared, strings.Fields(shadow.Message)...)
		}
	}
	f, _ := errors.AsType[*failure](actual.err)
	switch {
	case slices.Contains(shadows, fault):
		return fault
	case f != nil && f.literal && f.Fault == fault:
	case len(shared) > 0:
		words := strings.Fields(fault.Message)
		for i, word := range words {
			if !slices.Contains(shared, word) {
				words[i] = secret.Placeholder
			}
		}
		fault.Message = strings.Join(slices.Compact(words), " ")
	case !slices.ContainsFunc(shadows, func(shadow spec.Fault) bool { return !slices.Contains(actual.faults, shadow) }):
		// The decoys got as far as the secrets did, and passed here.
		fault.Message = "this fails only with the real value of a secret var, so the reason is withheld; " +
			"check the value, and write it into YAML with quote or toJson"
	}
	fault.At.File, fault.Message = actual.taint.known.Scrub(fault.At.File), actual.taint.known.Scrub(fault.Message)
	return fault
}

// safeWarnings drops the warnings that a secret had a part in.
func safeWarnings(actual, decoy *evaluation) (warnings spec.Faults) {
	for _, warning := range actual.warnings {
		switch {
		case decoy == nil || slices.Contains(decoy.warnings, warning):
			warnings = append(warnings, warning)
		case decoy.err != nil:
			warning.At.File, warning.Message = actual.taint.known.Scrub(warning.At.File), actual.taint.known.Scrub(warning.Message)
			warnings = append(warnings, warning)
		}
	}
	return warnings
}
