package helmfile

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/render/git"
)

const (
	templateSuffix     = ".gotmpl"
	defaultEnvironment = "default"
)

// layer is what a document, a base or a whole helmfile contributes.
type layer struct {
	tree *node
	// defaults come from the top-level values, and environment from environments.
	defaults, environment map[string]any
	// secrets are the part of environment that was decrypted.
	secrets map[string]any
}

// then lays next over l. A release template is replaced whole. Lists are appended
// between a file and its bases, and replaced between documents.
func (l layer) then(next layer, lists listRule) layer {
	under := l.tree
	if templates := under.get("templates"); templates.isMap() {
		under = under.with("templates", templates.without(next.tree.get("templates").keys()...))
	}
	merged := layer{
		tree:     overlay(under, next.tree, lists),
		defaults: mergeValues(l.defaults, next.defaults),
		secrets:  mergeValues(l.secrets, next.secrets),
	}
	if lists == appendLists {
		merged.environment = mergeValues(l.environment, next.environment)
	} else {
		merged.environment = layerValues(l.environment, next.environment)
	}
	return merged
}

// helmfile is one helmfile with its bases. All their paths are relative to dir.
type helmfile struct {
	parent
	dir string
	// vars is empty for the values files of an entry of helmfiles, which see no values.
	vars map[string]any
}

func (e *evaluation) scopeOf(h helmfile, l layer) scope {
	overridden := func(values map[string]any) map[string]any { return layerValues(mergeValues(values, h.vars), h.values) }
	return scope{dir: h.dir, root: h.dir, data: templateData{
		Values: overridden(mergeValues(e.fallbacks, layerValues(l.defaults, l.environment))),
		Environment: environmentData{
			Name:        e.environment,
			KubeContext: l.tree.get("environments").get(e.environment).get("kubeContext").text(),
			Values:      overridden(l.environment),
		},
		Namespace:   cmp.Or(l.tree.get("namespace").text(), e.options.DefaultNamespace),
		Chart:       l.tree.get("chart").text(),
		KubeContext: l.tree.get("kubeContext").text(),
	}}
}

// addHelmfile adds the releases of a helmfile, after those of its helmfiles.
func (e *evaluation) addHelmfile(path string, from parent) error {
	defer e.confineToCheckout(path)()
	h := helmfile{parent: from, dir: filepath.Dir(path), vars: e.vars}
	e.failedReads = map[string]failedRead{}
	l, err := e.loadFile(path, h, layer{defaults: from.inherited.defaults, environment: from.inherited.environment})
	l = l.inheriting(from.inherited)
	environments := l.tree.get("environments")
	if e.lacksEnvironment(environments) {
		if len(from.chain) > 0 {
			e.warn(environments.at, "%s is left out, as it does not declare the environment %q", e.files.show(path), e.environment)
			return nil
		}
		e.warn(environments.at, "the environment %q is not among these (%s), so it has no environment values",
			e.environment, strings.Join(environments.keys(), ", "))
	}
	final := e.scopeOf(h, l).data
	for name := range final.Values {
		e.definedNames[name] = true
	}
	if e.refuseEarlyReads(final, path, len(from.chain) == 0) {
		// Whatever else went wrong may follow from the branch that was taken.
		e.incomplete = true
		return nil
	}
	if err != nil {
		return err
	}
	for _, read := range e.readsAnsweredBy(from.unshared) {
		e.warn(read.at, "%q is empty here, as only the parent helmfile defines it: "+
			"pass it in the values of the entry of helmfiles, or set inherits: [environments] there", read.name())
	}
	e.refuseMarkersIn(l.tree.without("releases", "templates", "environments", "helmDefaults", "hooks").value())
	e.handleHooks(l.tree.get("hooks"))
	h.chain = append(slices.Clone(h.chain), path)
	repositories, err := e.repositories(l.tree.get("repositories"), h.dir)
	if err != nil {
		return err
	}
	for _, entry := range l.tree.get("helmfiles").list() {
		if err := e.recordFailure(placed(entry.at, e.addChildren(entry, h, l))); err != nil {
			return err
		}
	}
	locked, err := e.readLock(path, l.tree)
	if err != nil {
		return err
	}
	return e.addReleases(h, l, repositories, locked)
}

// lacksEnvironment reports whether a helmfile declares environments, but not the chosen one.
func (e *evaluation) lacksEnvironment(environments *node) bool {
	declared := environments.keys()
	return len(declared) > 0 && e.environment != defaultEnvironment && !slices.Contains(declared, e.environment)
}

// loadFile returns what a file adds to seen. On failure that is as much as it read.
func (e *evaluation) loadFile(path string, h helmfile, seen layer) (own layer, err error) {
	isRoot := len(h.chain) == 0
	if h.chain, err = e.descend(h.chain, path); err != nil {
		return own, err
	}
	whole, err := e.files.source(path)
	if err != nil {
		return own, err
	}
	kind := e.kindOf(path, whole, isRoot)
	if kind == legacyFile {
		e.warn(whole.at, "this template is rendered as by helmfile 0.x, since its name does not end in %s", templateSuffix)
	}
	parts := whole.parts()
	if kind != plainFile && actionSpansDocuments(whole, parts) {
		parts = []source{whole}
	}
	for _, part := range parts {
		next, err := e.loadDocument(part, kind, h, seen.then(own, replaceLists))
		if err != nil {
			return own.then(next, replaceLists), err
		}
		for _, key := range []string{"releases", "repositories", "helmfiles"} {
			if later := next.tree.get(key); !later.isEmpty() && !own.tree.get(key).isEmpty() {
				e.warn(later.at, "these %s replace those of the earlier document, as they do in helmfile", key)
			}
		}
		own = own.then(next, replaceLists)
	}
	return own, nil
}

// actionSpansDocuments finds a file that is a template only in one piece, which is how the Tazuna CLI renders it.
func actionSpansDocuments(whole source, parts []source) bool {
	return len(parts) > 1 && parses(whole) && slices.ContainsFunc(parts, func(s source) bool { return !parses(s) })
}

// loadDocument renders and reads one document. If that fails, it still returns the
// values that the document defines, as reading one of them too early may be the cause.
func (e *evaluation) loadDocument(part source, kind fileKind, h helmfile, visible layer) (own layer, err error) {
	if kind == plainFile {
		own, err = e.loadPart(part.asOutput(), h, visible)
		if err != nil && strings.Contains(part.text, "{{") && !isYAML(part) {
			_, _, syntaxErr := parseSource(part, "")
			err = cmp.Or(syntaxErr, err)
		}
		return own, err
	}
	render := func() (output, error) {
		in := e.scopeOf(h, visible)
		in.checksMarkers = true
		return e.execute(part, in)
	}
	if kind == legacyFile {
		e.quietly(func() {
			out, _ := render() // The first pass of helmfile 0.x goes on with what it has.
			visible = visible.then(e.previewValues(out, h, visible), replaceLists)
		})
	}
	expectsOwnValues := kind == templateFile && isForHelmfileZero(part)
	e.watchesKeyReads = expectsOwnValues
	out, err := render()
	if e.watchesKeyReads = false; err == nil {
		own, err = e.loadPart(out, h, visible)
	}
	if expectsOwnValues {
		e.warnOfWholeReads(part, own)
	}
	if err != nil && len(e.failedReads) > 0 {
		own = e.previewValues(out, h, visible)
	}
	return own, err
}

func (e *evaluation) descend(chain []string, path string) ([]string, error) {
	longer := append(slices.Clone(chain), path)
	switch e.loaded++; {
	case slices.Contains(chain, path):
		for i := range longer {
			longer[i] = e.files.show(longer[i])
		}
		return nil, limitError("the files include each other: " + strings.Join(longer, " -> "))
	case len(chain) >= maxNesting:
		return nil, overLimit("the nesting of bases and helmfiles", maxNesting, "levels")
	case e.loaded > maxHelmfiles:
		return nil, overLimit("the number of bases and helmfiles", maxHelmfiles, "files")
	}
	return longer, e.ctx.Err()
}

// loadPart reads one rendered document: first its bases, then its own keys.
func (e *evaluation) loadPart(out output, h helmfile, visible layer) (layer, error) {
	documents, err := out.documents(e.warn)
	if err != nil {
		return layer{}, err
	}
	var own, bases layer
	for _, document := range documents {
		if !document.isMap() {
			return layer{}, failAt(document.at, "a helmfile must be a map, with keys such as releases")
		}
		own.tree = overlay(own.tree, e.checkKeys(document, e.keys, "the helmfile"), appendLists)
	}
	for _, entry := range own.tree.get("bases").list() {
		paths, err := e.matchEntry(h.dir, entry.text(), entry.at, own.tree.get("missingFileHandler").text())
		if err != nil {
			return layer{}, err
		}
		e.lacksBase = e.lacksBase || len(paths) == 0 && git.IsAddress(entry.text())
		for _, path := range paths {
			base, err := e.loadFile(path, h, visible)
			if err != nil {
				return layer{}, placed(entry.at, err)
			}
			bases = bases.then(base, appendLists)
		}
	}
	if err := e.loadValues(&own, bases, visible, h); err != nil {
		return layer{}, err
	}
	own = bases.then(own, appendLists)
	// The secrets of a base win over the values of the file too.
	own.environment = mergeValues(own.environment, own.secrets)
	return own, nil
}

// loadValues fills in the state values of a document from its tree.
func (e *evaluation) loadValues(own *layer, bases, visible layer, h helmfile) (err error) {
	in := e.scopeOf(h, visible)
	environment, ofBases := own.tree.get("environments").get(e.environment), bases.tree.get("environments").get(e.environment)
	if own.environment, err = e.environmentValues(environment, ofBases, in); err != nil {
		return err
	}
	const key = "missingFileHandler"
	handler := firstSet(environment.get(key), ofBases.get(key), own.tree.get(key), bases.tree.get(key), visible.tree.get(key))
	if own.secrets, err = e.decryptedValues(environment.get("secrets"), "", handler.text(), in, parseStateValues); err != nil {
		return err
	}
	own.defaults, err = e.stateValues(own.tree.get("values").list(), "", in)
	return err
}
