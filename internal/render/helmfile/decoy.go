package helmfile

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// refuseSecretIdentities keeps secrets out of the fields that cannot be masked.
// A secret may still choose between public values, with if or ternary.
func refuseSecretIdentities(actual, decoy *evaluation) error {
	var faults spec.Faults
	byID := decoy.releasesByID()
	for _, r := range actual.releases {
		identity := r.identity()
		if same := byID[r.id]; same != nil && maps.Equal(same.identity(), identity) {
			continue
		}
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

// shadowsOf evaluates the helmfile with strict decoys, and again without its checks if it fails with them.
// It returns none for an evaluation that had no secret.
func (p passes) shadowsOf(ctx context.Context, actual *evaluation) []*evaluation {
	if !actual.hasSecrets() && len(actual.generator.calls) == 0 {
		return nil
	}
	v := variation{generator: replaying(actual, everyCall), decoys: true, strict: p.publicText(actual)}
	shadows := []*evaluation{p.evaluate(ctx, v)}
	if v.skipChecks = true; shadows[0].err != nil {
		shadows = append(shadows, p.evaluate(ctx, v))
	}
	return shadows
}

// safeError words an evaluation's failure with nothing of a secret in it. A
// parser can quote a piece of one that no tracker knows, so a message keeps
// only the words that it also has when the secrets are decoys.
func (p passes) safeError(ctx context.Context, actual *evaluation) error {
	faults := actual.allFaults()
	if shadows := p.shadowsOf(ctx, actual); shadows != nil {
		var others spec.Faults
		for _, shadow := range shadows {
			others = append(others, shadow.allFaults()...)
		}
		for i, fault := range faults {
			faults[i] = safeFault(fault, others, actual)
		}
	}
	if faults[0].At == (spec.Position{}) {
		return errors.New(faults[0].Message)
	}
	return faults
}

// safeFault compares a fault with those of the evaluations with decoys.
func safeFault(fault spec.Fault, others spec.Faults, actual *evaluation) spec.Fault {
	var shared []string
	for _, other := range others {
		if other.At == fault.At {
			shared = append(shared, strings.Fields(other.Message)...)
		}
	}
	f, _ := errors.AsType[*failure](actual.err)
	switch {
	case slices.Contains(others, fault):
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
	default:
		fault.Message = "this fails only with the real value of a secret var, so the reason is withheld; " +
			"check the value, and write it into YAML with quote or toJson"
	}
	fault.At.File, fault.Message = actual.taint.known.Scrub(fault.At.File), actual.taint.known.Scrub(fault.Message)
	return fault
}

// safeWarnings drops the warnings that a secret had a part in. Where that cannot be told, it keeps only their place.
func (p passes) safeWarnings(ctx context.Context, actual *evaluation) (warnings spec.Faults) {
	if len(actual.warnings) == 0 {
		return nil
	}
	shadows := p.shadowsOf(ctx, actual)
	for _, warning := range actual.warnings {
		hasIt := func(shadow *evaluation) bool { return slices.Contains(shadow.warnings, warning) }
		switch {
		case shadows == nil || slices.ContainsFunc(shadows, hasIt):
			warnings = append(warnings, warning)
		case shadows[len(shadows)-1].err != nil:
			warning.At.File, warning.Message = actual.taint.known.Scrub(warning.At.File), "a warning is withheld, as it may quote a secret"
			warnings = append(warnings, warning)
		}
	}
	return warnings
}
