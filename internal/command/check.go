package command

import (
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// run is what checking one path for one environment found.
type run struct {
	environment      string
	warnings, faults spec.Faults
	included         []string
	// optional marks a run that may never happen for real. The faults that only it has are warnings.
	optional bool
}

// options are the flags of check that decide what it finds.
type options struct {
	spec.Options
	stack *engine.CheckInputs
}

func check(ctx context.Context, args []string, out *console) error {
	flags := flag.NewFlagSet("check", flag.ContinueOnError)
	opts := options{stack: stackFlags(flags)}
	flags.StringVar(&opts.Environment, "e", "", "")
	flags.StringVar(&opts.Environment, "environment", "", "")
	flags.StringVar(&opts.Version, "tazuna-version", spec.DefaultVersion, "")
	asJSON, strict := flags.Bool("json", false, ""), flags.Bool("strict", true, "")
	paths, err := parse(flags, args)
	if err != nil {
		return err
	}
	if len(paths) == 0 {
		paths = []string{"."}
	}
	opts.Lenient = !*strict
	chosen := false
	flags.Visit(func(f *flag.Flag) { chosen = chosen || f.Name == "e" || f.Name == "environment" })

	runs, included := make([][]run, len(paths)), map[string]bool{}
	for i, path := range paths {
		runs[i] = checkPath(ctx, path, opts, chosen)
		for _, one := range runs[i] {
			for _, file := range one.included {
				included[file] = included[file] || file != rootFile(path)
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// A pre-commit hook passes every changed file, but an included file makes sense
	// only as a part of its root. Files that include each other are all reported.
	found := newFindings()
	for i, path := range paths {
		includes := slices.ContainsFunc(runs[i], func(one run) bool { return len(one.included) > 0 })
		if includes || !included[rootFile(path)] {
			found.add(runs[i])
		}
	}
	return found.print(out, *asJSON)
}

func rootFile(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, spec.FileName)
	}
	absolute, _ := filepath.Abs(path)
	return absolute
}

func checkPath(ctx context.Context, path string, opts options, chosen bool) []run {
	var warnings []spec.Fault
	var err error
	switch kind := kindOf(path); {
	case kind == "GenesisSecret":
		_, warnings, err = spec.LoadGenesisSecret(path, opts.Lenient)
	case kind == "TazunaHint":
		_, warnings, err = spec.LoadHint(path, opts.Lenient)
	case chosen:
		return []run{checkEnvironment(ctx, path, opts)}
	default:
		return checkEveryEnvironment(ctx, path, opts)
	}
	return []run{{warnings: warnings, faults: faultsOf(err)}}
}

// kindOf tells the other input files from a tazuna.yaml, which may not parse until it is rendered.
func kindOf(path string) string {
	if filepath.Base(path) == spec.HintFileName {
		return "TazunaHint"
	}
	text, _ := spec.ReadText(path)
	match := regexp.MustCompile(`(?m)(?:^(?i:kind)|"kind"): *["']?(GenesisSecret|TazunaHint)\b`).FindSubmatch(text)
	if match == nil || filepath.Base(path) == spec.FileName {
		return ""
	}
	return string(match[1])
}

// checkEveryEnvironment checks each declared environment. It also checks with no environment, unless the file needs one.
func checkEveryEnvironment(ctx context.Context, path string, opts options) []run {
	plain, _ := spec.Inspect(ctx, path, opts.Options)
	declared := plain.Environments
	if len(declared) == 0 && plain.NeedsEnvironment {
		// With an empty name the file may not even parse.
		named := opts.Options
		named.Environment = "any"
		config, _ := spec.Inspect(ctx, path, named)
		declared = config.Environments
	}
	var runs []run
	if len(declared) == 0 || !plain.NeedsEnvironment {
		none := checkEnvironment(ctx, path, opts)
		// Only context rules at the root show that the file is meant to run this way too.
		none.optional = len(declared) > 0 && len(plain.Contexts.Patterns) == 0
		runs = append(runs, none)
	}
	for _, opts.Environment = range declared {
		runs = append(runs, checkEnvironment(ctx, path, opts))
	}
	return runs
}

func checkEnvironment(ctx context.Context, path string, opts options) run {
	config, faults := spec.Inspect(ctx, path, opts.Options)
	warnings, inFiles := config.CheckFiles()
	helmfileWarnings, inHelmfiles := engine.CheckHelmfiles(ctx, config, *opts.stack)
	faults = slices.Concat(faults, inFiles, engine.CheckConditions(config), checkRendering(ctx, config), inHelmfiles)
	return run{
		environment: opts.Environment,
		warnings:    slices.Concat(config.Warnings, warnings, helmfileWarnings),
		faults:      config.Redact(faults).Sorted(),
		included:    config.Included,
	}
}

// checkRendering renders the kustomize manifests whose entries name a directory that exists.
func checkRendering(ctx context.Context, config *spec.Config) spec.Faults {
	sound := *config
	sound.Manifests = slices.DeleteFunc(slices.Clone(config.Manifests), func(m spec.Manifest) bool {
		info, err := os.Stat(config.PathOf(m))
		return m.Name == "" || m.Path == "" || err != nil || !info.IsDir()
	})
	return engine.Check(ctx, &sound)
}

func faultsOf(err error) spec.Faults {
	faults, ok := errors.AsType[spec.Faults](err)
	if err != nil && !ok {
		return spec.Faults{{Message: err.Error()}}
	}
	return faults
}
