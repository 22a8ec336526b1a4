package main

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/bench/workload"
)

func stepTitle(step string) string {
	return map[string]string{
		create: "Create", plan: "Plan, no change", change: "Apply, one change",
		coldPlan: "Plan, no change, empty cache", upgrade: "Upgrade, plan and apply",
	}[step]
}

// summary returns the median run of a cell, and the worst of its counts.
func (b *bench) summary(c cell) (s sample, ok bool) {
	sorted := slices.SortedFunc(slices.Values(b.samples[c]), func(x, y sample) int { return cmp.Compare(x.took, y.took) })
	if len(sorted) == 0 {
		return s, false
	}
	low, high := sorted[(len(sorted)-1)/2], sorted[len(sorted)/2]
	s.took, s.server = (low.took+high.took)/2, (low.server+high.server)/2
	for _, one := range sorted {
		s.requests, s.writes, s.peak = max(s.requests, one.requests), max(s.writes, one.writes), max(s.peak, one.peak)
		s.dryRuns = max(s.dryRuns, one.dryRuns)
	}
	return s, true
}

func (b *bench) markdown() string {
	var out strings.Builder
	route := "Every tool goes through one loopback proxy, which counts requests and adds the latency."
	if b.direct {
		route = "No proxy was used, so requests are not counted."
	}
	fmt.Fprintf(&out, "Whole processes on %d cores (%s, %s/%s), which the API server shares. "+
		"Times are medians of the runs; requests and memory are the highest seen. %s Providers are loaded as development overrides.\n",
		runtime.NumCPU(), cmp.Or(procField("/proc/cpuinfo", "model name"), "unknown model"), runtime.GOOS, runtime.GOARCH, route)
	for _, latency := range b.latencies {
		fmt.Fprintf(&out, "\n### %s\n\n", latencyTitle(latency))
		if rows := b.targets(latency); len(rows) > 0 {
			out.WriteString("| Target | Measured | At most | Met |\n|---|--:|--:|---|\n" + strings.Join(rows, "") + "\n")
		}
		out.WriteString("| Workload | Step | Tool | Runs | Time | Server CPU | Requests | Writes | Dry runs | Provider memory |\n|---|---|---|--:|--:|--:|--:|--:|--:|--:|\n")
		for _, c := range b.cells(latency) {
			s, _ := b.summary(c)
			var server, requests, writes, dryRuns, memory string
			if s.server > 0 {
				server = fmt.Sprintf("%.2f s", s.server.Seconds())
			}
			if s.requests > 0 {
				requests, writes, dryRuns = strconv.Itoa(s.requests), strconv.Itoa(s.writes), strconv.Itoa(s.dryRuns)
			}
			if s.peak > 0 {
				memory = fmt.Sprintf("%d MiB", s.peak>>20)
			}
			fmt.Fprintf(&out, "| %s | %s | %s | %d | %.2f s | %s | %s | %s | %s | %s |\n",
				c.workload, stepTitle(c.step), c.tool, len(b.samples[c]), s.took.Seconds(), server, requests, writes, dryRuns, memory)
		}
	}
	return out.String()
}

func latencyTitle(latency time.Duration) string {
	if latency == 0 {
		return "No added latency"
	}
	return fmt.Sprintf("%d ms added to each request", latency.Milliseconds())
}

// cells returns what was measured at a latency, with each step's tools together.
func (b *bench) cells(latency time.Duration) []cell {
	cells := slices.DeleteFunc(slices.Clone(b.order), func(c cell) bool { return c.latency != latency })
	first := func(c cell) int {
		return slices.IndexFunc(b.order, func(o cell) bool { return o.workload == c.workload && o.step == c.step })
	}
	slices.SortStableFunc(cells, func(x, y cell) int { return first(x) - first(y) })
	return cells
}

// targets returns a table row for each goal whose cells were measured.
func (b *bench) targets(latency time.Duration) (rows []string) {
	row := func(title, format string, measured, limit float64) {
		met := map[bool]string{true: "yes", false: "**no**"}[measured <= limit]
		rows = append(rows, fmt.Sprintf("| %s | "+format+" | %g | %s |\n", title, measured, limit, met))
	}
	ratio := func(title string, limit float64, over, under cell) {
		x, measured := b.summary(over)
		if y, compared := b.summary(under); measured && compared {
			row(title, "%.2f", x.took.Seconds()/y.took.Seconds(), limit)
		}
	}
	at := func(workload, tool, step string) cell { return cell{latency, workload, tool, step} }
	usual, large := sized(b.objects), sized(b.large)

	for _, goal := range []struct {
		step  string
		limit float64
	}{{create, 0.7}, {plan, 0.5}, {upgrade, 0.5}} {
		ratio(stepTitle(goal.step)+": real platform, to hashicorp/helm", goal.limit, at(platformName, ourName, goal.step), at(platformName, helmName, goal.step))
		if goal.step != plan {
			ratio(stepTitle(goal.step)+": the same, in graph order", goal.limit, at(platformName, graphName, goal.step), at(platformName, helmName, goal.step))
		}
	}
	if s, _ := b.summary(at(platformName, ourName, plan)); s.peak > 0 {
		row("Plan, no change: real platform, provider memory in MiB", "%.0f", float64(s.peak>>20), 238)
	}
	ratio("Create of "+sized(b.small)+", to `kubectl apply`", 1, at(sized(b.small), ourName, create), at(sized(b.small), kubectlName, create))
	ratio("Create, to `kubectl apply`", 0.8, at(usual, ourName, create), at(usual, kubectlName, create))
	ratio("Plan with no change, to `kubectl diff`", 0.2, at(usual, ourName, plan), at(usual, kubectlName, plan))
	if s, _ := b.summary(at(usual, ourName, plan)); s.requests > 0 {
		row("Plan with no change, requests", "%.0f", float64(s.requests), 60)
		row("Plan with no change, writes", "%.0f", float64(s.writes), 0)
	}
	ratio("Apply of one change, to `kubectl apply`", 0.4, at(usual, ourName, change), at(usual, kubectlName, change))
	ratio("Corpus plan, to rendering alone", 0.5, at(corpusName, ourName, plan), at(corpusName, renderersName, plan))
	// Ten times the objects may take twelve times as long.
	growth := float64(12*workload.OfSize(b.large).Objects()) / float64(10*workload.OfSize(b.objects).Objects())
	var peak int64
	for _, step := range []string{create, plan, change} {
		ratio(fmt.Sprintf("%s: %s, to %s", stepTitle(step), large, usual), growth, at(large, ourName, step), at(usual, ourName, step))
		s, _ := b.summary(at(large, ourName, step))
		peak = max(peak, s.peak)
	}
	if peak > 0 {
		row("Provider memory at "+large+", MiB", "%.0f", float64(peak>>20), 1024)
	}
	ratio(fmt.Sprintf("Plan among %d CRDs and %d foreign objects, to an empty cluster", b.crds, b.foreign), 1.5,
		at(crowdedName, ourName, plan), at(emptyName, ourName, plan))
	for _, step := range []string{create, plan} {
		title, secrets, configMaps := stepTitle(step)+": "+secretsName+", to ConfigMaps", at(secretsName, ourName, step), at(configMapsName, ourName, step)
		ratio(title, 2, secrets, configMaps)
		over, _ := b.summary(secrets)
		if under, _ := b.summary(configMaps); under.peak > 0 {
			row(title+", in provider memory", "%.2f", float64(over.peak)/float64(under.peak), 2)
		}
	}
	return rows
}
