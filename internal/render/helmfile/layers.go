package helmfile

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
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
}

// then lays next over l. A release template is replaced whole.
func (l layer) then(next layer, lists listRule) layer {
	under := l.tree
	if templates := under.get("templates"); templates.isMap() {
		under = under.without()
		under.fields["templates"] = templates.without(next.tree.get("templates").keys()...)
	}
	return layer{
		tree:        overlay(under, next.tree, lists),
		defaults:    mergeValues(l.defaults, next.defaults),
		environment: mergeValues(l.environment, next.environment),
	}
}

// parent is what a helmfile is handed by the one that names it.
type parent struct {
	overrides map[string]any
	selectors []selector
	// chain lists the files that lead here.
	chain []string
}

// helmfile is one helmfile with its bases. All their paths are relative to dir.
type helmfile struct {
	parent
	dir string
}

func (e *evaluation) scopeOf(h helmfile, l layer) scope {
	return scope{dir: h.dir, root: h.dir, data: templateData{
		Values:      mergeValues(e.fallbacks, l.defaults, l.environment, h.overrides),
		Environment: environmentData{Name: e.environment, Values: mergeValues(l.environment, h.overrides)},
		Namespace:   cmp.Or(l.tree.get("namespace").text(), e.options.DefaultNamespace),
	}}
}

// addHelmfile adds the releases of a helmfile, after those of its helmfiles.
func (e *evaluation) addHelmfile(path string, from parent) error {
	h := helmfile{parent: from, dir: filepath.Dir(path)}
	l, err := e.loadFile(path, h, layer{})
	environments := l.tree.get("environments")
	if declared := environments.keys(); len(declared) > 0 && e.environment != defaultEnvironment &&
		!slices.Contains(declared, e.environment) {
		if len(from.chain) > 0 {
			e.warn(environments.at, "%s is left out, as it does not declare the environment %q", e.files.show(path), e.environment)
			return nil
		}
		e.warn(environments.at, "the environment %q is not among these (%s), so it has no environment values",
			e.environment, strings.Join(declared, ", "))
	}
	if err != nil {
		return err
	}
	e.refuseUnsupported(l.tree, e.keys)
	e.refuseUnsupported(environments.get(e.environment), e.keys["environments"].keys)
	h.chain = append(slices.Clone(h.chain), path)
	for _, entry := range l.tree.get("helmfiles").list() {
		if err := e.addChildren(entry, h, l.tree.get("missingFileHandler").text()); err != nil {
			return placed(entry.at, err)
		}
	}
	locked, err := e.readLock(path, l.tree)
	if err != nil {
		return err
	}
	return e.addReleases(h, l, locked)
}

func (e *evaluation) addChildren(entry *node, h helmfile, handler string) error {
	pattern := entry.get("path").or(entry).text()
	if pattern == "" {
		return failAt(entry.at, "an entry of helmfiles needs a path")
	}
	paths, err := e.matchEntry(h.dir, pattern, entry.at, handler)
	if err != nil {
		return err
	}
	values, err := e.stateValues(entry.get("values"), "", e.scopeOf(helmfile{dir: h.dir}, layer{}))
	if err != nil {
		return err
	}
	child := parent{overrides: mergeValues(e.vars, values), selectors: h.selectors, chain: h.chain}
	if selectors := entry.get("selectors"); !selectors.isNull() {
		if child.selectors, err = parseSelectors(selectors); err != nil {
			return err
		}
	}
	for _, path := range paths {
		found, err := e.files.helmfilesAt(path)
		if err != nil {
			return err
		}
		for _, path := range found {
			if err := e.addHelmfile(path, child); err != nil {
				return err
			}
		}
	}
	return nil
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
	templated := strings.HasSuffix(path, templateSuffix) || isRoot && !leavesTemplatesForLater(whole)
	parts := whole.parts()
	// The Tazuna CLI renders the file in one piece, so an action may span documents.
	if templated && len(parts) > 1 && parses(whole) && slices.ContainsFunc(parts, func(s source) bool { return !parses(s) }) {
		parts = []source{whole}
	}
	for _, part := range parts {
		visible := seen.then(own, replaceLists)
		out := output{text: []byte(part.text), start: part.at}
		if templated {
			if out, err = e.execute(part, e.scopeOf(h, visible)); err != nil {
				return own, err
			}
		}
		next, err := e.loadPart(out, h, visible)
		if err != nil {
			if !templated && strings.Contains(part.text, "{{") {
				e.refuse(part.at, "this file is not a template; to make it one, end its name in %s", templateSuffix)
			}
			return own, err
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

func parses(s source) bool {
	_, _, err := parseSource(s, "")
	return err == nil
}

// leavesTemplatesForLater recognises a helmfile.yaml written for helmfile 1,
// which does not render it: valid YAML whose actions make sense only in a
// release's own pass or in a chart. The Tazuna CLI fails on such a file.
func leavesTemplatesForLater(s source) bool {
	trees, _, err := parseSource(s, "")
	later := err != nil && strings.Contains(err.Error(), "undefined variable") || err == nil && readsRelease(trees[""])
	if !later {
		return false
	}
	_, err = output{text: []byte(s.text), start: s.at}.documents(ignoreWarning)
	return err == nil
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
		own.tree = overlay(own.tree, e.check(document, e.keys, "the helmfile"), appendLists)
	}
	for _, entry := range own.tree.get("bases").list() {
		paths, err := e.matchEntry(h.dir, entry.text(), entry.at, own.tree.get("missingFileHandler").text())
		if err != nil {
			return layer{}, err
		}
		for _, path := range paths {
			base, err := e.loadFile(path, h, visible)
			if err != nil {
				return layer{}, placed(entry.at, err)
			}
			bases = bases.then(base, appendLists)
		}
	}
	in := e.scopeOf(h, visible)
	environment := own.tree.get("environments").get(e.environment)
	if strategy := environment.get("mergeStrategy"); !strategy.isEmpty() && strategy.text() != "override" {
		e.refuse(strategy.at, "only the mergeStrategy override is supported: list the values from the weakest to the strongest")
	}
	handler := environment.get("missingFileHandler").or(bases.tree.get("environments").get(e.environment).get("missingFileHandler"))
	if own.environment, err = e.stateValues(environment.get("values"), handler.text(), in); err != nil {
		return layer{}, err
	}
	if own.defaults, err = e.stateValues(own.tree.get("values"), "", in); err != nil {
		return layer{}, err
	}
	return bases.then(own, appendLists), nil
}

// stateValues merges a list of maps and files into values for templates to read.
func (e *evaluation) stateValues(entries *node, handler string, in scope) (map[string]any, error) {
	var layers []map[string]any
	add := func(n *node) {
		values, _ := asMap(n.value())
		layers = append(layers, values)
	}
	for _, entry := range entries.list() {
		if entry.isMap() {
			add(entry)
			continue
		}
		paths, err := e.matchEntry(in.dir, entry.text(), entry.at, handler)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			documents, err := e.valuesDocuments(path, entry.at, in)
			if err != nil {
				return nil, err
			}
			if len(documents) > 0 {
				add(documents[0])
			}
		}
	}
	return mergeValues(layers...), nil
}

func (e *evaluation) valuesDocuments(path string, at spec.Position, in scope) ([]*node, error) {
	if filepath.Ext(path) == ".hcl" {
		return nil, failAt(at, "HCL values files are not supported: use YAML, or the stack's vars")
	}
	out, err := e.valuesText(e.files, path, in)
	if err != nil {
		return nil, placed(at, err)
	}
	documents, err := out.documents(e.warn)
	if len(documents) > 0 && !documents[0].isMap() {
		return nil, failAt(documents[0].at, "must hold a YAML map")
	}
	return documents, err
}

// valuesText reads a values file, and renders it if it is a template.
func (e *evaluation) valuesText(from files, path string, in scope) (output, error) {
	s, err := from.source(path)
	if err != nil || !strings.HasSuffix(path, templateSuffix) {
		return output{text: []byte(s.text), start: s.at}, err
	}
	if e.files.allow(path) == nil {
		in.dir = filepath.Dir(path)
	}
	return e.execute(s, in)
}
