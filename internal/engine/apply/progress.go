package apply

import (
	"context"
	"fmt"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/probe"
)

const (
	// waitReportInterval is how often a wait says what it is still waiting for.
	waitReportInterval = 5 * time.Second
	// maxWaitReasons is how many objects it names each time.
	maxWaitReasons = 5
)

// progress reports one line.
func (r *Run) progress(ctx context.Context, format string, arguments ...any) {
	r.Progress(ctx, fmt.Sprintf(format, arguments...))
}

// step runs work between a line that says that it starts and one that says how it ended.
// Meanwhile, any wait inside it says what it is still waiting for.
func (r *Run) step(ctx context.Context, subject, action string, work func(context.Context) error) error {
	started := time.Now()
	r.progress(ctx, "%s: %s", subject, action)
	err := work(r.observeWaits(ctx, subject))
	outcome := "done in"
	if err != nil {
		outcome = "failed after"
	}
	r.progress(ctx, "%s: %s %s", subject, outcome, time.Since(started).Round(time.Millisecond))
	return err
}

func (r *Run) observeWaits(ctx context.Context, subject string) context.Context {
	if !r.ExplainWaits {
		return ctx
	}
	return cluster.WithWaitObserver(ctx, waitReportInterval, func(goal string, reasons map[object.Key]string) {
		keys := object.SortedKeys(reasons)
		for _, key := range keys[:min(len(keys), maxWaitReasons)] {
			r.progress(ctx, "%s: %s is not %s yet: %s", subject, key, goal, reasons[key])
		}
		if len(keys) > maxWaitReasons {
			r.progress(ctx, "%s: and %d more, not %s yet", subject, len(keys)-maxWaitReasons, goal)
		}
	})
}

// manifestStep is the step of one manifest. Its first line counts the manifest's place in the run, and its writes.
func (x *Execution) manifestStep(ctx context.Context, m *desired.Manifest, work func(context.Context) error) error {
	due, objects, writes := 0, 0, 0
	for _, change := range x.changes.Manifests {
		if change.Run {
			due++
		}
	}
	for _, g := range m.Groups {
		for _, o := range g.Objects {
			if objects++; x.changes.Changes[o.Key].Write {
				writes++
			}
		}
	}
	action := fmt.Sprintf("applying %d of its %d objects (manifest %d of %d)", writes, objects, x.started.Add(1), due)
	return x.run.step(ctx, "manifest "+m.Name, action, work)
}

// runTests runs tests one after another, each as a step. The owner is such as "manifest web: ", or "" for the stack.
func (r *Run) runTests(ctx context.Context, owner string, tests []probe.Probe) error {
	for i, test := range tests {
		subject := fmt.Sprintf("%stest %d of %d", owner, i+1, len(tests))
		run := func(ctx context.Context) error { return test.Run(ctx, r.Client) }
		if err := r.step(ctx, subject, fmt.Sprintf("running %s", test), run); err != nil {
			return err
		}
	}
	return nil
}
