package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan/outputs"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// checkOutputs refuses an output of an object that the stack does not hold, or of a secret.
func (s *ChangeSet) checkOutputs() error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(s.Basis.Stack.Outputs)) {
		if err := s.checkOutput(s.Basis.Stack.Outputs[name]); err != nil {
			errs = append(errs, fmt.Errorf("outputs[%q]: %w", name, err))
		}
	}
	return errors.Join(errs...)
}

func (s *ChangeSet) checkOutput(output outputs.Output) error {
	if c := s.Changes[output.Object]; c != nil {
		return output.Check(c.Desired.Masked)
	}
	if entry := s.suspendedEntry(output.Object); entry != nil {
		return output.Check(entry.Masked)
	}
	if output == (outputs.Output{}) || !s.Desired.AllKnown() {
		return output.Check(nil)
	}
	var keys []string
	for _, key := range object.SortedKeys(s.Changes) {
		keys = append(keys, key.String())
	}
	return fmt.Errorf("the stack has no object %s%s", output.Object, desired.Suggest(output.Object.String(), keys))
}

// outputValues keeps the value that the refresh read for each output that the change cannot move.
func (s *ChangeSet) outputValues() map[string]outputs.Value {
	values, prior := map[string]outputs.Value{}, s.Basis.Prior
	for name, output := range s.Basis.Stack.Outputs {
		values[name] = outputs.Value{}
		if prior == nil || s.Basis.Access != Connected || s.mayMove(output) {
			continue
		}
		// An output that was only renamed has its value under the old name.
		for old, read := range prior.Outputs {
			if read == output && prior.View.Outputs[old].Known {
				values[name] = prior.View.Outputs[old]
			}
		}
	}
	return values
}

func (s *ChangeSet) mayMove(output outputs.Output) bool {
	switch c := s.Changes[output.Object]; {
	case c == nil:
		return s.suspendedEntry(output.Object) == nil
	case !c.Write:
		return false
	case c.Before == "" || c.Disruption == model.Recreate || len(c.Reclaimed) > 0:
		return true
	default:
		before, _ := object.Parse(c.Before)
		after, _ := object.Parse(c.Shown)
		return output.MayMove(before, after)
	}
}

// suspendedEntry returns the record of an object of a suspended manifest, or nil.
func (s *ChangeSet) suspendedEntry(key object.Key) *state.Entry {
	if entry := s.Basis.Records.Receipt.Objects[key]; entry != nil && s.IsSuspended(entry.Manifest) {
		return entry
	}
	return nil
}
