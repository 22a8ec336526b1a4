package chart

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
	helm "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// DefaultKubeVersion is what charts see when nothing gives a version.
const DefaultKubeVersion = "v1.34.0"

func (r *release) loadCapabilities(ctx context.Context, crds []*entry) error {
	cluster := render.Capabilities{Offline: true}
	if r.Cluster != nil && r.needsCapabilities() {
		var err error
		if cluster, err = r.Cluster.Capabilities(ctx); err != nil {
			return err
		}
	}
	text := cmp.Or(r.KubeVersion, cluster.KubeVersion, DefaultKubeVersion)
	if cluster.Pinned {
		text = cmp.Or(cluster.KubeVersion, text)
	}
	version, err := semver.NewVersion(text)
	if err != nil {
		return fmt.Errorf("the Kubernetes version %q is not a version such as 1.34.0", text)
	}
	if want := r.chart.root.Metadata.KubeVersion; want != "" && !chartutil.IsCompatibleRange(want, version.String()) {
		return fmt.Errorf("chart %s needs Kubernetes %s, and the version is %s", r.chart.root.Name(), want, version)
	}
	r.offline, r.provisional = cluster.Offline, cluster.Provisional
	r.capabilities = chartutil.DefaultCapabilities.Copy()
	r.capabilities.KubeVersion = chartutil.KubeVersion{
		Version: "v" + version.String(),
		Major:   strconv.FormatUint(version.Major(), 10),
		Minor:   strconv.FormatUint(version.Minor(), 10),
	}
	apis := slices.Concat(cluster.APIVersions, r.APIVersions, servedBy(crds))
	if cluster.Offline {
		apis = append(apis, chartutil.DefaultVersionSet...)
	}
	slices.Sort(apis)
	r.capabilities.APIVersions = slices.Compact(apis)
	return nil
}

// needsCapabilities spares the wait for the cluster's where nothing names them.
func (r *release) needsCapabilities() bool {
	const word = "Capabilities"
	needed := r.chart.root.Metadata.KubeVersion != "" || mentions(r.chart.root, word)
	eachString(r.chart.values, func(text string) { needed = needed || strings.Contains(text, word) })
	return needed
}

func mentions(c *helm.Chart, text string) bool {
	return slices.ContainsFunc(slices.Concat(c.Templates, c.Files), func(f *helm.File) bool {
		return bytes.Contains(f.Data, []byte(text)) && !strings.HasPrefix(f.Name, "crds/")
	}) || slices.ContainsFunc(c.Dependencies(), func(sub *helm.Chart) bool { return mentions(sub, text) })
}

// servedBy lists the APIs that the CRDs among some objects add.
func servedBy(entries []*entry) (apis []string) {
	for _, e := range entries {
		if e.Object.Kind() != "CustomResourceDefinition" {
			continue
		}
		defined := e.Object.Defines()
		for _, version := range e.Object.Items("spec", "versions") {
			if version["served"] != false {
				groupVersion := defined.Group + "/" + version.Text("name")
				apis = append(apis, groupVersion, groupVersion+"/"+defined.Kind)
			}
		}
	}
	return apis
}

// installable lists the absent APIs that a pass asked for and a CRD could add.
func (r *release) installable(p *pass) []string {
	return slices.DeleteFunc(slices.Clone(p.asked), func(api string) bool {
		group, _, versioned := strings.Cut(api, "/")
		return !versioned || !strings.Contains(group, ".") || object.BuiltInGroup(group) ||
			strings.HasSuffix(group, ".openshift.io") || r.capabilities.APIVersions.Has(api)
	})
}

// assumeOwnAPIs adds the APIs that the chart both asks for and installs from
// its templates, as the next plan would find them. It leaves alone a chart
// that installs a CRD only where it is absent.
func (r *release) assumeOwnAPIs(ctx context.Context, actual *pass, entries []*entry) bool {
	own := servedBy(entries)
	wanted := slices.DeleteFunc(r.installable(actual), func(api string) bool { return !slices.Contains(own, api) })
	if r.offline || len(wanted) == 0 {
		return false
	}
	trial := r.execute(ctx, &variation{apis: wanted})
	var still []string
	for name, text := range trial.texts {
		found, _, _ := decodeTemplate(name, text)
		still = append(still, servedBy(found)...)
	}
	if trial.err != nil || slices.ContainsFunc(wanted, func(api string) bool { return !slices.Contains(still, api) }) {
		return false
	}
	r.capabilities.APIVersions = append(r.capabilities.APIVersions, wanted...)
	return true
}

// awaitedAPI names an absent API that would change the output, and lists all
// that would have to be there.
func (r *release) awaitedAPI(ctx context.Context, actual *pass) (api string, missing []string) {
	if missing = r.installable(actual); len(missing) == 0 {
		return "", nil
	}
	if actual.err != nil {
		// A failed pass stops early; a trial goes on to hear every question.
		missing = r.installable(r.execute(ctx, &variation{}))
	}
	all := r.execute(ctx, &variation{apis: missing})
	if actual.err != nil && all.err != nil || all.sameAs(actual) {
		return "", nil
	}
	for _, api := range missing[:len(missing)-1] {
		if one := r.execute(ctx, &variation{apis: []string{api}}); one.err == nil && !one.sameAs(actual) {
			return api, missing
		}
	}
	return missing[len(missing)-1], missing
}
