package apply

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
)

// maxReasonLength keeps a row of the table to one line. The whole error comes before the table.
const maxReasonLength = 160

// status is how far an apply came with a manifest.
type status string

const (
	done      status = "done"
	failed    status = "failed"
	skipped   status = "skipped"
	unchanged status = "unchanged"
	suspended status = "suspended"
	// notStarted is a manifest that awaits a kind, or waits for one that does.
	notStarted status = "not started"
)

type outcome struct {
	status status
	err    error
	// skippedFor are the failed manifests that it waited for, directly or not.
	skippedFor []string
}

func outcomeOf(err error, success status) outcome {
	if err != nil {
		return outcome{status: failed, err: err}
	}
	return outcome{status: success}
}

// Outcomes is what one apply did with each manifest.
type Outcomes struct {
	input      *desired.Input
	byManifest map[string]outcome
}

// NewOutcomes returns those of an apply that has yet to start.
func NewOutcomes(input *desired.Input) *Outcomes {
	return &Outcomes{input: input, byManifest: map[string]outcome{}}
}

// AppendTo ends the error of an apply with a table of the manifests, if any had its turn. The error has to be clean
// already, so that shortening it cannot cut the table off. o may be nil.
func (o *Outcomes) AppendTo(err error, out *report.Report) error {
	if err == nil || o == nil || len(o.byManifest) == 0 {
		return err
	}
	return fmt.Errorf("%w\n\n%w", err, out.Clean(errors.New(o.table(out))))
}

// table has a row for each selected manifest, in their order.
func (o *Outcomes) table(out *report.Report) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, name := range slices.Concat(o.input.LayerNames()...) {
		// Terraform does not wrap a line that starts with a space, and scrubbing spares a name in this form.
		_, _ = fmt.Fprintf(table, "  manifest %q\t%s\n", name, o.describe(name, out))
	}
	_ = table.Flush() // A strings.Builder cannot fail.
	return "What became of each manifest:\n" + strings.TrimSuffix(text.String(), "\n")
}

func (o *Outcomes) describe(name string, out *report.Report) string {
	result, wasDue := o.byManifest[name]
	switch {
	case o.input.Source.Suspended.Has(name):
		return string(suspended)
	case !wasDue:
		return string(unchanged)
	case result.status == skipped:
		return fmt.Sprintf(`%s: it waits for manifest "%s"`, skipped, strings.Join(result.skippedFor, `" and manifest "`))
	case result.status != failed:
		return string(result.status)
	}
	// It is scrubbed before it is cut, because half a secret would not be found.
	reason := headline(out.Clean(result.err).Error())
	if rollback, ok := errors.AsType[*rollbackAccount](result.err); ok {
		return fmt.Sprintf("%s, %s: %s", failed, rollback.verdict(), reason)
	}
	return fmt.Sprintf("%s: %s", failed, reason)
}

// headline is an error's first line, with the first item if that line opens a list.
func headline(message string) string {
	first, rest, _ := strings.Cut(message, "\n")
	if strings.HasSuffix(first, ":") {
		item, _, _ := strings.Cut(rest, "\n")
		first += item
	}
	letters := []rune(strings.Join(strings.Fields(first), " "))
	if len(letters) > maxReasonLength {
		return string(letters[:maxReasonLength]) + "..."
	}
	return string(letters)
}
