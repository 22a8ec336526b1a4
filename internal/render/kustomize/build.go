package kustomize

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/sops"
)

// target is the directory to build, and what it may read.
type target struct {
	dir, artifact string
	offline       bool
}

// builder holds all that decides a build, apart from the files on disk.
type builder struct {
	target
	// shownDir is how messages name dir.
	shownDir  string
	cache     *render.Cache
	decrypter *sops.Decrypter

	// overlay, when set, takes the place of the kustomization in dir.
	overlay *Overlay
	// carried holds the objects that were rendered elsewhere, and pass through the build.
	carried []render.Group
	// chartGroups has, for each kustomization with helmCharts in the order in which
	// kustomize meets them, the indexes in carried of its charts.
	chartGroups [][]int
	// survey, when set, makes the build only collect the helmCharts.
	survey  *survey
	variant variant
}

// output is a finished build. It is shared, so nothing may change it.
type output struct {
	Inputs []input `json:"inputs"`
	Items  []item  `json:"items"`
	// private keeps the build off the disk.
	private bool
	// decrypted are the values that SOPS gave.
	decrypted []any
	// hasStrictDecoys means that the ordinary decoys keep a part of those values, such as the keys of a config file.
	hasStrictDecoys bool
}

type item struct {
	Object object.Object `json:"object"`
	// Source is relative to the directory that was built.
	Source string `json:"source"`

	// shadows has only its shadow fields set. A build that has any, or carries objects, is not saved.
	shadows     render.Item
	carriedFrom *position
}

// build tries the quick ways first. Each gives up wherever it might differ from
// kustomize reading the files as they are.
func (b builder) build(ctx context.Context) (*output, error) {
	if b.overlay == nil && b.carried == nil && b.survey == nil {
		if built, err := attempt(newFiles(ctx, b), concatenate); err == nil {
			return built, nil
		}
	}
	alone, keepSchemas := false, false
	for {
		f := newFiles(ctx, b)
		f.alone, f.schemas.off = alone, keepSchemas
		built, err := attempt(f, runKustomize)
		switch {
		case errors.Is(err, errNeedsOwnSchema):
			alone = true
		case err != nil && len(f.schemas.aside) > 0:
			keepSchemas = true
		default:
			return built, err
		}
	}
}

func runKustomize(f *files) ([]*resource.Resource, error) {
	options := krusty.MakeDefaultOptions()
	if f.overlay != nil {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	if f.survey != nil {
		f.survey.restart()
	}
	resources, err := krusty.MakeKustomizer(options).Run(f, f.dir)
	if err != nil {
		return nil, err
	}
	return resources.Resources(), nil
}

// attempt builds with one method, and turns any failure into an error that is safe to show.
func attempt(f *files, method func(*files) ([]*resource.Resource, error)) (built *output, err error) {
	defer schema.enter(f.alone)()
	defer func() {
		if cause := recover(); cause != nil {
			built, err = nil, fmt.Errorf("kustomize cannot handle this input: %v", cause)
		}
		switch {
		case f.refusal != nil:
			// kustomize swallows some errors of its file system, and rewords the rest.
			built, err = nil, f.refusal
		case err != nil:
			built, err = nil, f.explain(err)
		}
	}()
	resources, err := method(f)
	if err != nil {
		return nil, err
	}
	built = &output{Inputs: f.inputs}
	for _, r := range resources {
		items, err := f.itemsOf(r)
		if err != nil {
			return nil, err
		}
		built.Items = append(built.Items, items...)
	}
	built.private, built.decrypted = f.remote || f.secrets.found, f.secrets.decrypted
	built.hasStrictDecoys = f.secrets.hasStrictDecoys
	return built, f.schemas.restore(built.Items)
}

// itemsOf converts a built resource, and checks what only the finished object can show.
func (f *files) itemsOf(r *resource.Resource) (items []item, err error) {
	source := f.origins.find(r.GetKind(), r.GetName())
	objects, err := convert(&r.RNode)
	if err != nil {
		return nil, fmt.Errorf("%s %s in %s: %w", r.GetKind(), r.GetName(), source, err)
	}
	for _, o := range objects {
		it := item{Object: o, Source: source, carriedFrom: f.takePosition(o)}
		f.secrets.found = f.secrets.found || mayHoldSecretData(o)
		// What a chart renders is taken as it would be with no kustomization around it.
		if it.carriedFrom == nil {
			if line, err := f.checkObject(o, &r.RNode); err != nil {
				return nil, f.refuse(fmt.Errorf("%s: %s %s: %w", f.placeOf(source, line), o.Kind(), o.Name(), err))
			}
		}
		items = append(items, it)
	}
	return items, nil
}
