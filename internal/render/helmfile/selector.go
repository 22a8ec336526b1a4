package helmfile

import (
	"path"
	"slices"
	"strings"
)

// selector picks the releases whose labels meet all its terms.
type selector []term

type term struct {
	label, value string
	negated      bool
}

func parseSelectors(entries *node) (selectors []selector, err error) {
	for _, entry := range entries.list() {
		var terms selector
		for text := range strings.SplitSeq(entry.text(), ",") {
			label, value, ok := strings.Cut(strings.TrimSpace(text), "=")
			label, negated := strings.CutSuffix(label, "!")
			if !ok || label == "" {
				return nil, failAt(entry.at, "a selector must be LABEL=VALUE or LABEL!=VALUE, or several with commas between")
			}
			terms = append(terms, term{label: label, value: value, negated: negated})
		}
		selectors = append(selectors, terms)
	}
	return selectors, nil
}

// selects reports whether any selector picks a release. No selectors pick all.
func selects(selectors []selector, r *releaseData) bool {
	labels := mergeValues(r.Labels, map[string]any{"name": r.Name, "namespace": r.Namespace, "chart": path.Base(r.Chart)})
	fails := func(t term) bool { return (labels[t.label] == t.value) == t.negated }
	matches := func(terms selector) bool { return !slices.ContainsFunc(terms, fails) }
	return len(selectors) == 0 || slices.ContainsFunc(selectors, matches)
}
