package helmfile

import (
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// firstSet returns the first of some nodes that has a value.
func firstSet(nodes ...*node) *node {
	if i := slices.IndexFunc(nodes, func(n *node) bool { return !n.isEmpty() }); i >= 0 {
		return nodes[i]
	}
	return nil
}

// ownContext is .Release.KubeContext, which leaves out the environment's.
func ownContext(release, tree *node) *node {
	return firstSet(tree.get("kubeContext"), release.get("kubeContext"), tree.get("helmDefaults").get("kubeContext"))
}

// requiredContext returns the context that helmfile would install a release in, or zero if it names none.
func (e *evaluation) requiredContext(release, tree *node, arguments helmArguments) render.RequiredContext {
	environment := tree.get("environments").get(e.environment)
	context := firstSet(ownContext(release, tree), environment.get("kubeContext"), arguments.kubeContext)
	if context == nil || e.refuseMarkers(context.text()) || strings.Contains(context.text(), standIn) {
		return render.RequiredContext{}
	}
	return render.RequiredContext{Name: context.text(), At: context.at}
}

// requiredContexts lists the contexts of the installed releases, each once.
func (e *evaluation) requiredContexts() (contexts []render.RequiredContext) {
	for _, r := range e.releases {
		isListed := slices.ContainsFunc(contexts, func(other render.RequiredContext) bool { return other.Name == r.context.Name })
		if r.context.Name != "" && !isListed {
			contexts = append(contexts, r.context)
		}
	}
	return contexts
}
