package helmfile

import (
	"slices"
	"strings"
)

// parent is what a helmfile is handed by the one that names it.
type parent struct {
	// values are those of its entry in helmfiles. They win over all others.
	values    map[string]any
	selectors []selector
	// inherited holds the parent's keys that the entry names under inherits.
	inherited layer
	// unshared has the parent's own values, which it sees only through values and inherited.
	unshared templateData
	// chain lists the files that lead here.
	chain []string
}

// addChildren adds the helmfiles that one entry of helmfiles names.
func (e *evaluation) addChildren(entry *node, h helmfile, l layer) error {
	pattern := entry.get("path").or(entry).text()
	if pattern == "" {
		return failAt(entry.at, "an entry of helmfiles needs a path")
	}
	paths, err := e.matchEntry(h.dir, pattern, entry.at, l.tree.get("missingFileHandler").text())
	if err != nil {
		return err
	}
	child := parent{selectors: h.selectors, inherited: e.inheritance(entry.get("inherits"), h, l), chain: h.chain}
	child.unshared, e.failedReads = e.scopeOf(h, l).data, map[string]failedRead{}
	if child.values, err = e.stateValues(entry.get("values").list(), "", e.scopeOf(helmfile{dir: h.dir}, layer{})); err != nil {
		return err
	}
	for _, read := range e.readsAnsweredBy(child.unshared) {
		e.refuse(read.at, "%q is not defined in the values files of an entry of helmfiles, which see no values: "+
			"write it into the entry's values as a map", read.name())
	}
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
			if err := e.recordFailure(placed(entry.at, e.addHelmfile(path, child))); err != nil {
				return err
			}
		}
	}
	return nil
}

// inheritance picks the parts of a helmfile that an entry's inherits names.
func (e *evaluation) inheritance(names *node, h helmfile, l layer) layer {
	allowed := strings.Fields("apiVersions commonLabels environments helmDefaults kubeVersion repositories templates")
	picked := layer{tree: &node{fields: map[string]*node{}}}
	for _, name := range names.list() {
		switch key := name.text(); {
		case key == "environments":
			picked.defaults, picked.environment = l.defaults, layerValues(l.environment, h.values)
		case slices.Contains(allowed, key):
			picked.tree.fields[key] = l.tree.get(key)
		default:
			e.refuse(name.at, "inherits cannot name %q; the choices are %s", key, strings.Join(allowed, ", "))
		}
	}
	return picked
}

// inheriting lays a helmfile over what it inherits. Of the lists, only repositories and apiVersions are joined.
func (l layer) inheriting(inherited layer) layer {
	if inherited.tree == nil {
		return l
	}
	merged := inherited.then(l, replaceLists)
	for _, key := range []string{"repositories", "apiVersions"} {
		merged.tree = merged.tree.with(key, overlay(inherited.tree.get(key), l.tree.get(key), appendLists))
	}
	return merged
}
