package helmfile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/limit"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// failure is a fault that stops the evaluation of a file or a release.
type failure struct {
	spec.Fault
	// literal marks a message that no var's value went into.
	literal bool
	// undefined lists the paths under .Values that the line reads and that are not defined.
	undefined [][]string
}

func (f *failure) Unwrap() error { return f.Fault }

func failAt(at spec.Position, format string, args ...any) *failure {
	return &failure{Fault: spec.Fault{At: at, Message: fmt.Sprintf(format, args...)}}
}

// limitError is a refusal that names one of the limits.
type limitError = limit.Error

func overLimit(what string, most int, unit string) error { return limit.Exceeded(what, most, unit) }

// placed gives a position to an error that has none.
func placed(at spec.Position, err error) error {
	if _, ok := errors.AsType[*failure](err); ok || err == nil {
		return err
	}
	f := failAt(at, "%v", err)
	_, f.literal = errors.AsType[limitError](err)
	return f
}

// refuse records a fault after which the evaluation can go on to find more.
func (e *evaluation) refuse(at spec.Position, format string, args ...any) {
	if fault := failAt(at, format, args...).Fault; !slices.Contains(e.faults, fault) {
		e.faults = append(e.faults, fault)
	}
}

func (e *evaluation) warn(at spec.Position, format string, args ...any) {
	if warning := failAt(at, format, args...).Fault; !slices.Contains(e.warnings, warning) {
		e.warnings = append(e.warnings, warning)
	}
}

// refuseAsWritten is refuse for what no value and no base could mend, such as a feature that the provider lacks.
func (e *evaluation) refuseAsWritten(at spec.Position, format string, args ...any) {
	e.refuse(at, format, args...)
	e.faultsAsWritten = append(e.faultsAsWritten, failAt(at, format, args...).Fault)
}

// refuseIfStrict is refuseAsWritten, or warn when the configuration is lenient.
func (e *evaluation) refuseIfStrict(at spec.Position, format string, args ...any) {
	if e.lenient {
		e.warn(at, format, args...)
		return
	}
	e.refuseAsWritten(at, format, args...)
}

// faultsOf flattens an error into faults. One with no position is at line 0 of no file.
func faultsOf(err error) spec.Faults {
	if faults, ok := errors.AsType[spec.Faults](err); ok || err == nil {
		return slices.Clone(faults)
	}
	if fault, ok := errors.AsType[spec.Fault](err); ok {
		return spec.Faults{fault}
	}
	return spec.Faults{{Message: err.Error()}}
}

// suggestion is the end of a message about a name that is not among the valid ones.
func suggestion(name string, valid []string) string {
	if nearest := spec.Nearest(name, valid); nearest != "" && nearest != name {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

// wrapUnplaced says what an error is about, unless it has a position of its own.
func wrapUnplaced(about string, err error) error {
	if _, ok := errors.AsType[*failure](err); ok {
		return err
	}
	return fmt.Errorf("%s: %w", about, err)
}

func isLiteral(err error) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.literal
}
