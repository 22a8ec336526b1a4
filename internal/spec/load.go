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
	// places has the spot of each of config.Manifests.
	places []*place
	// states are the declared names of spec.tfstates, and usable those without a fault.
	states, usable []string
	// placeholders are the names of entries that only include files.
	placeholders []string
	included     map[string]Position
	// partial is true when an include could not be read, so that any name may exist.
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
	config.Tests = placeTests(file.Spec.Tests, at.at("tests"))
	l.selectEnvironment(file.Spec, at)
	l.checkProviders(at.at("providers"))
	l.included = map[string]Position{}
	for i, m := range file.Spec.Manifests {
		spot := at.at("manifests").index(i)
		if len(m.Includes) > 0 {
			l.expand(ctx, m, spot)
		} else {
			l.add(m, spot)
		}
	}
	config.Included = sortedKeys(l.included)
	l.checkGraph()
}

// readRoot renders the root file. A file that reads a state takes two passes:
// the first, with the functions stubbed, only says where the states are.
func (l *loader) readRoot(ctx context.Context, source []byte) (*File, *place) {
	first := &report{lenient: l.lenient}
	file, root, looked := l.read(ctx, &document{report: first, file: l.config.File, text: source}, nil)
	if root == nil || !looked {
		l.faults, l.warnings = first.faults, first.warnings
	}
	if root == nil {
		return nil, nil
	}
	root.doc.report = l.report
	checkVersion(file.Spec.MinimumVersion, l.config.Version, root.at("spec", "minimumSupportedTazunaVersion"))
	l.declareStates(file.Spec.TFStates, root.at("spec", "tfstates"))
	if looked {
		for _, fault := range first.faults {
			// The second pass would hide an entry that only a state could complete.
			if strings.HasPrefix(fault.Message, "spec.tfstates") {
				l.fail(fault.At, fault.Message)
			}
		}
		file, root, _ = l.read(ctx, &document{report: l.report, file: l.config.File, text: source}, l.lookup(ctx))
	}
	return file, root
}

// read renders and decodes one file, and says whether it called a state function.
func (l *loader) read(ctx context.Context, doc *document, states lookup) (*File, *place, bool) {
	run := &rendering{doc: doc, environment: l.config.Environment, lookup: states}
	if !run.render(ctx) {
		return nil, nil, run.looked
	}
	l.config.NeedsEnvironment = l.config.NeedsEnvironment || run.printedNoName
	file := &File{}
	return file, doc.decode(file, false), run.looked
}

// expand replaces a placeholder by the manifests of its files.
func (l *loader) expand(ctx context.Context, placeholder Manifest, at *place) {
	l.placeholders = append(l.placeholders, placeholder.Name)
	for _, key := range []string{"type", "path", "tags", "dependsOn", "tests"} {
		if at.at(key).written {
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
			if spot := root.at("spec", key); spot.written {
				spot.warn("has no effect in an included file: only spec.manifests is read")
			}
		}
		for j, m := range file.Spec.Manifests {
			spot := root.at("spec", "manifests").index(j)
			if len(m.Includes) > 0 {
				spot.at("includes").fail("an included file cannot have includes: list those files in %s", l.config.File)
				l.partial = true
				continue
			}
			l.add(m, spot)
		}
	}
}

func (l *loader) readIncluded(ctx context.Context, path string, at *place) (*File, *place) {
	if at.broken || l.full() {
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
	if at.hides() {
		name = fmt.Sprintf("the file included at %s", at.position())
	}
	file, root, _ := l.read(ctx, &document{report: l.report, file: name, text: source}, l.lookup(ctx))
	return file, root
}

func (l *loader) add(m Manifest, at *place) {
	if len(l.config.Manifests) >= MaxManifests {
		if !l.overflowed {
			at.fail("passes the limit of %d manifests", MaxManifests)
		}
		l.partial, l.overflowed = true, true
		return
	}
	m.At = at.position()
	m.Tests = placeTests(m.Tests, at.at("tests"))
	l.checkManifest(m, at)
	l.config.Manifests = append(l.config.Manifests, m)
	l.places = append(l.places, at)
}
