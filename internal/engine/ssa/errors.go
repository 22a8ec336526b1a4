package ssa

import (
	"context"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// WithWarnings passes on the server's warnings about the requests for one object.
func WithWarnings(ctx context.Context, out *report.Report, key object.Key) context.Context {
	return cluster.WithWarnings(ctx, func(text string) { passOn(out, key, text) })
}

func passOn(out *report.Report, key object.Key, warning string) {
	out.Warn(report.Server, "%s: %s", key, warning)
}

// Trim shortens the server's error about an object with these masked fields. It cuts off a diff
// that the server appended, because that would quote old secret values which this run has not seen.
func Trim(err error, masked []object.Pointer) error {
	// The server's preamble to a misspelled field only repeats the object's key.
	if before, rest, found := strings.Cut(err.Error(), "failed to create typed patch object ("); found {
		_, fault, _ := strings.Cut(rest, "): ")
		return &secret.ScrubbedError{Message: before + fault, Cause: err}
	}
	if firstLine, _, cut := strings.Cut(err.Error(), "\n"); cut && len(masked) > 0 && cluster.IsInvalid(err) {
		return &secret.ScrubbedError{Message: firstLine, Cause: err}
	}
	return err
}
