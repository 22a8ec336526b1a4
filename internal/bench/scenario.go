package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/bench/workload"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
)

// The steps of a stack's life, which are also names of scenarios.
const (
	create = "create"
	plan   = "plan"
	change = "change"
)

// The steps that only the real platform has.
const (
	// coldPlan is a plan with an empty cache, as on a new runner.
	coldPlan = "cold plan"
	upgrade  = "upgrade"
)

// cell is one figure of the report.
type cell struct {
	latency              time.Duration
	workload, tool, step string
}

type bench struct {
	settings
	latency time.Duration
	order   []cell
	samples map[cell][]sample
}

func sized(objects int) string { return fmt.Sprintf("%d objects", workload.OfSize(objects).Objects()) }

func (b *bench) record(workload, tool, step string, s sample) {
	c := cell{b.latency, workload, tool, step}
	if b.samples[c] == nil {
		b.order = append(b.order, c)
	}
	b.samples[c] = append(b.samples[c], s)
	b.say("+%s, %s, %s, %s: %.2f s, %d requests, %d dry runs", b.latency, workload, tool, step, s.took.Seconds(), s.requests, s.dryRuns)
}

func (b *bench) say(format string, args ...any) { _, _ = fmt.Fprintf(b.progress, format+"\n", args...) }

// wants reports whether a scenario or a peer was asked for.
func (b *bench) wants(name string) bool {
	return slices.Contains(b.scenarios, name) || slices.Contains(b.peers, name)
}

func (b *bench) measure(ctx context.Context) error {
	steps := slices.DeleteFunc([]string{create, plan, change}, func(step string) bool { return !b.wants(step) })
	if len(steps) == 0 && b.wants("scale") {
		steps = []string{create, plan, change}
	}
	var errs []error
	if len(steps) > 0 {
		tools := []tool{ours(b.provider, "fields")}
		if b.wants("kubectl") {
			tools = append(tools, kubectl())
		}
		repeat := b.repeat
		if b.latency > 0 {
			repeat = b.repeatSlow
		}
		errs = append(errs, b.compare(ctx, b.objects, repeat, steps, tools...))
		if b.wants("helm") {
			errs = append(errs, b.compare(ctx, b.objects, b.repeatSlow, steps, helmProvider()))
		}
		if b.small != b.objects {
			// Its steps take about a second, so they vary most, and are cheap to measure more often.
			errs = append(errs, b.compare(ctx, b.small, 3*repeat, steps, tools...))
		}
		if b.wants("kubernetes") {
			errs = append(errs, b.compare(ctx, b.small, b.repeatSlow, steps, kubernetesProvider()))
		}
	}
	// The rest measures work on the client and the server, which latency only hides.
	if b.latency != b.latencies[0] {
		return errors.Join(errs...)
	}
	if b.wants("scale") {
		errs = append(errs, b.compare(ctx, b.large, b.repeat, steps, ours(b.provider, "fields")))
		errs = append(errs, b.compare(ctx, b.large, b.repeatSlow, steps, ours(b.provider, "summary")))
	}
	if b.wants("platform") {
		errs = append(errs, b.platform(ctx))
	}
	if b.wants("corpus") {
		errs = append(errs, b.corpus(ctx))
	}
	if b.wants("crowded") {
		errs = append(errs, b.crowded(ctx))
	}
	if b.wants("secrets") {
		errs = append(errs, b.secrets(ctx))
	}
	return errors.Join(errs...)
}

// compare gives each tool a new cluster for each create. The tools take turns,
// so that a change in the machine's load falls on all of them.
func (b *bench) compare(ctx context.Context, objects, repeat int, steps []string, tools ...tool) error {
	clusters, rounds := 1, repeat
	if slices.Contains(steps, create) {
		clusters, rounds = repeat, 1
	}
	for range clusters {
		for _, t := range tools {
			if err := b.life(ctx, objects, t, steps, rounds); err != nil {
				return fmt.Errorf("%s, %s: %w", t.name, sized(objects), err)
			}
		}
	}
	return nil
}

func (b *bench) life(ctx context.Context, objects int, t tool, steps []string, rounds int) error {
	r, err := b.newRig(ctx, t, sandbox.Options{})
	if err != nil {
		return err
	}
	defer r.close()
	w := workload.OfSize(objects)
	// The create runs even when it is not reported.
	sequence := []string{create}
	for _, step := range steps {
		if step != create {
			sequence = append(sequence, slices.Repeat([]string{step}, rounds)...)
		}
	}
	for _, step := range sequence {
		if step == change {
			w.Revision++
		}
		s, err := r.step(ctx, step, t.files(w))
		if err == nil && step != plan {
			err = r.verify(ctx, w)
		}
		if err != nil {
			return err
		}
		if slices.Contains(steps, step) {
			b.record(sized(objects), t.name, step, s)
		}
	}
	return nil
}

// verify keeps a tool from winning by doing nothing.
func (r *rig) verify(ctx context.Context, w workload.Workload) error {
	images, err := r.cluster.Kubectl(ctx, "", "get", "deployments", "--all-namespaces", "--output=jsonpath={.items[*].spec.template.spec.containers[0].image}")
	if err != nil {
		return err
	}
	if got := strings.Fields(images); len(got) != w.Manifests*w.Apps || got[0] != fmt.Sprint("web:", 1+w.Revision) {
		return fmt.Errorf("revision %d is not in the cluster, whose Deployments run %.60s", w.Revision, images)
	}
	return nil
}

// plans records plans of what the rig has applied, after one that warms caches.
func (b *bench) plans(ctx context.Context, r *rig, workload string) error {
	for round := range b.repeat + 1 {
		s, err := r.step(ctx, plan, nil)
		if err != nil {
			return fmt.Errorf("%s: %w", workload, err)
		}
		if round > 0 {
			b.record(workload, r.tool.name, plan, s)
		}
	}
	return nil
}
