package helmfile

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/kustomize"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// Findings is what Check learns of a manifest. Its positions are relative to the configuration's directory.
type Findings struct {
	// Faults would stop a plan. Warnings include what stops one only with some vars or some clusters.
	Faults, Warnings spec.Faults
	Contexts         []render.RequiredContext
}

// checkMode is the part of an evaluation's inputs that only Check sets.
type checkMode struct {
	// allVars says that the stack has no vars beyond those given.
	allVars bool
	// uncertain is set once a result may differ from a plan's for want of a value.
	uncertain bool
}

// Check finds what a plan would refuse in a helmfile, with no network, no cluster
// and no secret store. It renders the charts that are local. Unless allVars is set,
// a name that nothing defines may be one of the stack's vars, and is only a warning.
func Check(ctx context.Context, request render.Request, allVars bool) (found Findings) {
	r := New(&chart.Loader{Offline: true}, nil)
	cluster := &absentCluster{}
	request.Cluster, request.Secrets = cluster, &secret.Tracker{}
	request.Secrets.Add(request.SensitiveEnv, request.Config.Secrets)
	add := func(to *spec.Faults, text string) {
		*to = append(*to, faultFrom(request.Secrets.Scrub(text), request.Manifest))
	}

	in := r.inputsOf(request)
	defer in.files.checkouts.close()
	in.check = &checkMode{allVars: allVars}
	vars, err := r.varsForCheck(ctx, request, in)
	in.fallbacks = vars.hinted
	jobs, result, evaluationErr := passes{request: request, vars: vars, inputs: in}.run(ctx)
	for _, fault := range slices.Concat(faultsOf(err), faultsOf(evaluationErr)) {
		if fault.At.File == "" {
			add(&found.Faults, fault.Message)
		} else {
			add(&found.Faults, fault.Error())
		}
	}
	if evaluationErr != nil {
		return found
	}
	found.Contexts = result.Contexts
	for _, warning := range result.Warnings {
		add(&found.Warnings, warning)
	}
	for _, j := range r.renderLocalCharts(ctx, jobs, request, in.options.IncludeCRDs) {
		if j.loaded != nil && (in.check.uncertain || cluster.asked.Load()) {
			add(&found.Warnings, j.fail(j.err).Error()+" (a plan has the stack's vars and a cluster, and may not fail here)")
		} else {
			add(&found.Faults, j.fail(j.err).Error())
		}
	}
	return found
}

// varsForCheck resolves the static vars, and gives a stand-in to those from env, op and tfstate.
func (r *Renderer) varsForCheck(ctx context.Context, request render.Request, in inputs) (varSet, error) {
	declared := maps.Clone(in.options.Vars)
	for name, v := range declared {
		_, overridden := request.Vars[name]
		hasValue := v.Static != nil || v.StaticMap != nil || v.StaticSlice != nil
		if v.From != spec.FromStatic || !hasValue {
			declared[name] = spec.Var{From: spec.FromStatic, Static: new(standIn)}
			in.check.uncertain = in.check.uncertain || !overridden
		}
	}
	vars, err := r.resolveVars(ctx, request, declared)
	if err != nil {
		return vars, err
	}
	if path := spec.HintPath(request.Path); path != "" {
		hint, _, err := spec.LoadHint(path, request.Config.Lenient)
		if err != nil {
			in.check.uncertain = true
			return vars, nil //nolint:nilerr // Config.CheckFiles reports the faults of the file.
		}
		if !in.check.allVars || in.check.uncertain {
			vars.hinted, _ = onlyDefaults(hint).Apply(nil) // With no vars there is nothing to refuse.
			return vars, nil
		}
	}
	err = vars.applyHint(request, in.files)
	vars.warnings = nil
	return vars, err
}

// evaluateForCheck is evaluate with stand-ins for missing vars. It turns into
// warnings the faults that a plan may not have, since it has the real values.
func evaluateForCheck(ctx context.Context, in inputs) *evaluation {
	e := evaluate(ctx, in)
	var missing spec.Faults
	if !in.check.allVars {
		e, missing = retryWithStandIns(ctx, in, e)
	}
	usedStandIns := e.guessed || e.readUnknownEnv || len(missing) > 0
	mayLackVars := !in.check.allVars && e.readsUndefinedVar()
	uncertain := in.check.uncertain || usedStandIns || mayLackVars
	if !in.useDecoys {
		in.check.uncertain = uncertain || e.incomplete
	}
	for _, fault := range missing {
		e.warn(fault.At, "%s; give the stack's vars with --var to check this", fault.Message)
	}
	e.faults = slices.DeleteFunc(e.faults, func(fault spec.Fault) bool {
		mayNeedBase := e.lacksBase && !slices.Contains(e.faultsAsWritten, fault)
		doubtful := mayNeedBase || strings.Contains(fault.Message, standIn) || uncertain && e.mayFollowFromValues(fault)
		if doubtful {
			e.warn(fault.At, "this is not checked further, as it fails without the values that a plan has: %s",
				strings.ReplaceAll(fault.Message, standIn, "(unknown)"))
		}
		return doubtful
	})
	e.warnings = slices.DeleteFunc(e.warnings, func(warning spec.Fault) bool { return strings.Contains(warning.Message, standIn) })
	if len(e.faults) == 0 {
		e.err = nil
	}
	return e
}

// mayFollowFromValues reports whether other values could make a fault go away.
func (e *evaluation) mayFollowFromValues(fault spec.Fault) bool {
	if strings.HasPrefix(fault.Message, invalidYAML) {
		return e.filesWithStandIn[fault.At.File]
	}
	return isTemplateFault(fault) && !e.lacksVarForCertain(fault)
}

// lacksVarForCertain reports whether a fault is about a name that neither a var nor a stand-in can supply.
func (e *evaluation) lacksVarForCertain(fault spec.Fault) bool {
	return e.check.allVars && !e.guessed && slices.ContainsFunc(e.undefinedVars, func(f *failure) bool {
		return f.Fault == fault && len(f.undefined) > 0 && !e.definedNames[f.undefined[0][0]]
	})
}

// readsUndefinedVar reports whether a template may read a name that no helmfile defines.
func (e *evaluation) readsUndefinedVar() bool {
	for name := range e.reads.names {
		if top, _, _ := strings.Cut(name, "."); !e.definedNames[top] && !e.definedNames[name] {
			return true
		}
	}
	return false
}

// renderLocalCharts returns the jobs that failed for another reason than a download.
func (r *Renderer) renderLocalCharts(ctx context.Context, jobs []*job, request render.Request, includeCRDs bool) (failed []*job) {
	jobs = slices.DeleteFunc(jobs, func(j *job) bool { return j.ref.Path == "" || j.hasStandIn() })
	_, _ = r.loadCharts(ctx, jobs, render.Request{}) // Each job keeps its own error.
	loaded := slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j.err != nil || holdsStandIn(j.values) })
	_ = r.renderCharts(ctx, loaded, request, includeCRDs)
	for _, j := range jobs {
		if j.err == nil {
			j.err = j.checkPrintedNulls()
		}
		if j.err != nil && !needsDownload(j.err) && !kustomize.NeedsNetworkOrKey(j.err) {
			failed = append(failed, j)
		}
	}
	return failed
}

// needsDownload goes by the text, which each kind of source has in its own error.
func needsDownload(err error) bool { return strings.Contains(err.Error(), render.ErrNotCached.Error()) }

func holdsStandIn(values map[string]any) bool {
	for _, text := range textsIn(values) {
		if strings.Contains(text, standIn) {
			return true
		}
	}
	return false
}

// faultFrom reads back a message that starts with a position. One with none is about the manifest.
func faultFrom(text string, manifest spec.Manifest) spec.Fault {
	parts := regexp.MustCompile(`(?s)^([^\n]+?):(\d+): (.*)`).FindStringSubmatch(text)
	if parts == nil {
		return spec.Fault{Message: "manifest " + strconv.Quote(cmp.Or(manifest.Name, manifest.Path)) + ": " + text}
	}
	line, _ := strconv.Atoi(parts[2]) // The pattern lets only digits through.
	return spec.Fault{At: spec.Position{File: parts[1], Line: line}, Message: strings.Join(strings.Fields(parts[3]), " ")}
}

// absentCluster answers as an empty cluster, and remembers whether a chart asked.
type absentCluster struct{ asked atomic.Bool }

func (c *absentCluster) Capabilities(context.Context) (render.Capabilities, error) {
	c.asked.Store(true)
	return render.Capabilities{Offline: true, Provisional: true}, nil
}

func (c *absentCluster) Lookup(context.Context, string, string, string, string) (object.Object, error) {
	c.asked.Store(true)
	return nil, nil
}
