package spec

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/tfstate"
)

// FileName is the root file's name in a directory.
const FileName = "tazuna.yaml"

// Load reads a tazuna.yaml, or the directory that holds one, with its
// includes. The error is Faults, with every mistake that one run can find.
func Load(ctx context.Context, path string, opts Options) (*Config, error) {
	config, faults := Inspect(ctx, path, opts)
	if len(faults) > 0 {
		return nil, faults
	}
	return config, nil
}

// Inspect is Load for a caller that looks for further mistakes. It always
// returns a Config, which after a fault holds only what could be read.
func Inspect(ctx context.Context, path string, opts Options) (*Config, Faults) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, FileName)
	}
	l := &loader{
		report: &report{lenient: opts.Lenient},
		config: &Config{Options: opts, File: path, States: tfstate.NewSources(nil)},
	}
	l.load(ctx)
	slices.Sort(l.secrets)
	l.config.Secrets = slices.Compact(slices.Clone(l.secrets))
	warnings, faults := l.result()
	l.config.Warnings = warnings
	return l.config, faults
}

// loader is one run of Load.
type loader struct {
	*report
	config *Config
	// locations has the location of each of config.Manifests.
	locations []*location
	// states are the declared names of spec.tfstates, and usable those without a fault.
	states, usable []string
	// placeholders are the names of entries that only include files.
	placeholders []string
	included     map[string]Position
	// partial is true when some manifests could not be read. A dependency on an unknown name is then not reported.
	partial bool
	// overflowed is true once MaxManifests has been reported.
	overflowed bool
	// unknownEnvironment is true when paths were rendered with a name that is not declared.
	unknownEnvironment bool
}

func (l *loader) load(ctx context.Context) {
	config := l.config
	if config.File == "" {
		l.fail(Position{File: FileName}, "the path is empty: name a tazuna.yaml, or the directory that holds it")
		return
	}
	source, err := readText(config.File)
	if err == nil {
		config.Dir, err = filepath.Abs(filepath.Dir(config.File))
	}
	if err != nil {
		l.fail(Position{File: config.File}, err.Error())
		return
	}
	file, root := l.readRoot(ctx, source)
	if root == nil {
		return
	}
	at := root.at("spec")
	config.Environments = sortedKeys(file.Spec.Environments)
	config.Providers = file.Spec.Providers
	config.Tests = locateTests(file.Spec.Tests, at.at("tests"))
	l.selectEnvironment(file.Spec, at)
	l.checkProviders(at.at("providers"))
	l.included = map[string]Position{}
	for i, m := range file.Spec.Manifests {
		loc := at.at("manifests").index(i)
		if len(m.Includes) > 0 {
			l.expand(ctx, m, loc)
		} else {
			l.add(m, loc)
		}
	}
	config.Included = sortedKeys(l.included)
	l.checkGraph()
}

// readRoot renders and decodes the root file. A file that calls a state function takes two passes, because it also declares
// the states. In the first pass the functions return empty values, and only spec.tfstates is used.
func (l *loader) readRoot(ctx context.Context, source []byte) (*File, *location) {
	first := &report{lenient: l.lenient}
	file, root, calledState := l.read(ctx, &document{report: first, file: l.config.File, text: source}, nil)
	if root == nil || !calledState {
		l.faults, l.warnings = first.faults, first.warnings
	}
	if root == nil {
		return nil, nil
	}
	root.doc.report = l.report
	checkVersion(file.Spec.MinimumVersion, l.config.Version, root.at("spec", "minimumSupportedTazunaVersion"))
	l.declareStates(file.Spec.TFStates, root.at("spec", "tfstates"))
	if calledState {
		for _, fault := range first.faults {
			// An entry of spec.tfstates cannot itself use a state. The second pass would fill it in and miss that fault.
			if strings.HasPrefix(fault.Message, "spec.tfstates") {
				l.fail(fault.At, fault.Message)
			}
		}
		file, root, _ = l.read(ctx, &document{report: l.report, file: l.config.File, text: source}, l.lookup(ctx))
	}
	return file, root
}

// read renders and decodes one file, and says whether it called a state function.
func (l *loader) read(ctx context.Context, doc *document, states lookup) (*File, *location, bool) {
	run := &rendering{doc: doc, environment: l.config.Environment, lookup: states}
	if !run.render(ctx) {
		return nil, nil, run.calledState
	}
	l.config.NeedsEnvironment = l.config.NeedsEnvironment || run.printedEmptyEnvironment
	file := &File{}
	return file, doc.decode(file, false), run.calledState
}

// expand replaces a placeholder by the manifests of its files.
func (l *loader) expand(ctx context.Context, placeholder Manifest, at *location) {
	l.placeholders = append(l.placeholders, placeholder.Name)
	for _, key := range []string{"type", "path", "tags", "dependsOn", "tests"} {
		if at.at(key).isSet {
			at.at(key).warn("has no effect beside includes: the included manifests inherit nothing")
		}
	}
	for i, include := range placeholder.Includes {
		file, root := l.readIncluded(ctx, include.Path, at.at("includes").index(i).at("path"))
		if root == nil {
			l.partial = true
			continue
		}
		for _, key := range []string{"minimumSupportedTazunaVersion", "context_matches", "environments", "tests", "providers", "tfstates"} {
			if loc := root.at("spec", key); loc.isSet {
				loc.warn("has no effect in an included file: only spec.manifests is read")
			}
		}
		for j, m := range file.Spec.Manifests {
			loc := root.at("spec", "manifests").index(j)
			if len(m.Includes) > 0 {
				loc.at("includes").fail("an included file cannot have includes: list those files in %s", l.config.File)
				l.partial = true
				continue
			}
			l.add(m, loc)
		}
	}
}

func (l *loader) readIncluded(ctx context.Context, path string, at *location) (*File, *location) {
	if at.faulty || l.atFaultLimit() {
		return nil, nil
	}
	absolute := filepath.Join(l.config.Dir, path)
	if first, ok := l.included[absolute]; ok {
		at.fail("%s is already included at %s", value(path), first)
		return nil, nil
	}
	if len(l.included) >= MaxIncludes {
		at.fail("passes the limit of %d included files", MaxIncludes)
		return nil, nil
	}
	l.included[absolute] = at.position()
	if l.statPath(path, at) == nil {
		return nil, nil
	}
	source, err := readText(absolute)
	if err != nil {
		at.fail("%s %v", value(path), err)
		return nil, nil
	}
	name := l.config.shown(path)
	if at.mayBeSecret() {
		name = fmt.Sprintf("the file included at %s", at.position())
	}
	file, root, _ := l.read(ctx, &document{report: l.report, file: name, text: source}, l.lookup(ctx))
	return file, root
}

func (l *loader) add(m Manifest, at *location) {
	if len(l.config.Manifests) >= MaxManifests {
		if !l.overflowed {
			at.fail("passes the limit of %d manifests", MaxManifests)
		}
		l.partial, l.overflowed = true, true
		return
	}
	m.At = at.position()
	m.Tests = locateTests(m.Tests, at.at("tests"))
	l.checkManifest(m, at)
	l.config.Manifests = append(l.config.Manifests, m)
	l.locations = append(l.locations, at)
}
