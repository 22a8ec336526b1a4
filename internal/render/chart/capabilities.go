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
	version, err := parseKubeVersion(text)
	if err != nil {
		return fmt.Errorf("the Kubernetes version %q is not a version such as 1.34.0", text)
	}
	if want := r.chart.root.Metadata.KubeVersion; want != "" && !fitsKubeVersion(version, want) {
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

// parseKubeVersion drops a vendor's suffix only if it is not valid semver, such as one with a leading zero.
func parseKubeVersion(text string) (*semver.Version, error) {
	version, err := semver.NewVersion(text)
	if suffix := strings.IndexAny(text, "-+"); err != nil && suffix > 0 {
		return semver.NewVersion(text[:suffix])
	}
	return version, err
}

// fitsKubeVersion also tries the version without its suffix. Semver reads v1.31.4-eks-2d5f260
// as a pre-release, which no constraint accepts unless it names a pre-release itself.
func fitsKubeVersion(version *semver.Version, constraint string) bool {
	release := semver.New(version.Major(), version.Minor(), version.Patch(), "", "")
	return chartutil.IsCompatibleRange(constraint, version.String()) || chartutil.IsCompatibleRange(constraint, release.String())
}

// needsCapabilities reports whether the chart or its values refer to .Capabilities. If not, the render need not wait for discovery.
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
		apis = append(apis, e.Object.ServedAPIs()...)
	}
	return apis
}

// installable lists the APIs that the templates asked about, that the cluster lacks, and that a CRD could add.
func (r *release) installable(p *pass) []string {
	return slices.DeleteFunc(slices.Clone(p.asked), func(api string) bool {
		return !isCustomAPI(api) || r.capabilities.APIVersions.Has(api)
	})
}

// isCustomAPI reports whether a CRD could serve an API. Charts ask about OpenShift's to detect the platform, which no apply changes.
func isCustomAPI(api string) bool {
	group, _, hasGroup := strings.Cut(api, "/")
	return hasGroup && strings.Contains(group, ".") && !object.BuiltInGroup(group) && !strings.HasSuffix(group, ".openshift.io")
}

// assumeOwnAPIs adds to the capabilities the APIs that the chart both asks about and installs from its templates, so that this
// render equals the one after the apply. It reports whether it added any. It adds none for a chart that
// renders a CRD only while the cluster lacks it, because that chart would then never install the CRD.
func (r *release) assumeOwnAPIs(ctx context.Context, actual *pass, entries []*entry) bool {
	own := servedBy(entries)
	wanted := slices.DeleteFunc(r.installable(actual), func(api string) bool { return !slices.Contains(own, api) })
	if r.offline || len(wanted) == 0 {
		return false
	}
	trial := r.execute(ctx, &variation{apis: wanted})
	var stillServed []string
	for name, text := range trial.texts {
		found, _, _ := decodeTemplate(name, text, r.converterFor(trial))
		stillServed = append(stillServed, servedBy(found)...)
	}
	if trial.err != nil || slices.ContainsFunc(wanted, func(api string) bool { return !slices.Contains(stillServed, api) }) {
		return false
	}
	r.capabilities.APIVersions = append(r.capabilities.APIVersions, wanted...)
	return true
}

// awaitedAPI names an API that the cluster lacks and whose arrival would change the render, or "" if there is none.
// It also lists all the absent APIs that the templates asked about.
func (r *release) awaitedAPI(ctx context.Context, actual *pass) (api string, missing []string) {
	if missing = r.installable(actual); len(missing) == 0 {
		return "", nil
	}
	if actual.err != nil {
		// A failed pass stopped early. A trial pass carries on after errors, and so records every API that the templates ask about.
		missing = r.installable(r.execute(ctx, &variation{}))
	}
	all := r.execute(ctx, &variation{apis: missing})
	if failsEitherWay := actual.err != nil && all.err != nil; failsEitherWay || all.sameAs(actual) {
		return "", nil
	}
	for _, api := range missing[:len(missing)-1] {
		if one := r.execute(ctx, &variation{apis: []string{api}}); one.err == nil && !one.sameAs(actual) {
			return api, missing
		}
	}
	return missing[len(missing)-1], missing
}
