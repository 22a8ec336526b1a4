package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

const platformName = "real platform"

// The environments of the corpus's upgrade, which choose the versions of its charts.
const (
	olderCharts = "before"
	newerCharts = "after"
)

// platform installs 14 real charts, plans with no change, and upgrades them all.
// The tools take turns, each on a new cluster with controllers, which hook Jobs need.
func (b *bench) platform(ctx context.Context) error {
	corpus, err := testenv.FindCorpus()
	if err != nil {
		b.say("skipping the platform scenario: %v", err)
		return nil
	}
	dir, err := filepath.Abs(filepath.Join(corpus, "upgrade"))
	if err != nil {
		return err
	}
	asStack := func(ordering string) func(string) (string, error) {
		return func(environment string) (string, error) { return platformStack(dir, environment, ordering), nil }
	}
	inGraphOrder := ours(b.provider, "fields")
	inGraphOrder.name = graphName
	asReleases := func(environment string) (string, error) { return helmReleases(ctx, dir, environment) }
	for range b.repeat {
		written, err := b.platformLife(ctx, ours(b.provider, "fields"), asStack("layers"))
		if err == nil && b.wants("helm") {
			_, err = b.platformLife(ctx, helmProvider(), asReleases)
		}
		if err == nil {
			_, err = b.platformLife(ctx, inGraphOrder, asStack("graph"))
		}
		if err == nil && b.wants(floorName) && !b.direct {
			err = b.platformFloor(ctx, written)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", platformName, err)
		}
	}
	return nil
}

// platformLife takes one tool through the steps, and returns the writes of each.
func (b *bench) platformLife(ctx context.Context, t tool, configure func(environment string) (string, error)) (map[string][]sandbox.Request, error) {
	r, err := b.newRig(ctx, t, sandbox.Options{Controllers: true})
	if err != nil {
		return nil, err
	}
	defer r.close()
	written := map[string][]sandbox.Request{}
	// A plan is short beside the other steps, so it is cheap to measure more often.
	for _, step := range []string{create, coldPlan, plan, plan, plan, upgrade} {
		environment := olderCharts
		if step == upgrade {
			environment = newerCharts
		}
		configuration, err := configure(environment)
		if err != nil {
			return nil, err
		}
		s, err := r.step(ctx, step, map[string]string{"main.tf": configuration})
		if err != nil {
			return nil, fmt.Errorf("%s, %s: %w", t.name, step, err)
		}
		b.record(platformName, t.name, step, s)
		written[step] = r.proxy.Writes()
	}
	return written, nil
}

// platformStack patches away the Service of keda's APIService, which has no backend in the sandbox.
func platformStack(dir, environment, ordering string) string {
	return stack(filepath.Join(dir, "tazuna.yaml"), fmt.Sprintf(`environment    = %q
  ordering       = %q
  allow_recreate = ["*"]
  patches        = [{ target = "APIService*", patch = jsonencode({ spec = { service = null } }) }]`, environment, ordering))
}

// withoutAPIServiceBackend does for Helm what the patch in platformStack does.
const withoutAPIServiceBackend = `postrender = { binary_path = "sed", args = ["/^kind: APIService/,/^---/{/^  service:/,/^    port:/d}"] }`

// helmReleases returns a helm_release for each chart of the platform, in the order of its tazuna.yaml and with no waits.
func helmReleases(ctx context.Context, dir, environment string) (string, error) {
	path := filepath.Join(dir, "tazuna.yaml")
	config, err := spec.Load(ctx, path, spec.Options{Environment: environment})
	if err != nil {
		return "", err
	}
	source := engine.Source{Path: path, Environment: environment}
	build, err := engine.New(engine.Options{}).Build(ctx, source, &engine.Report{})
	if err != nil {
		return "", err
	}
	// The one manifest with two releases, istio, lists them in the order of their names.
	releasesOf := map[string][]string{}
	for _, key := range slices.Sorted(maps.Keys(build.Releases)) {
		manifest, name, _ := strings.Cut(key, "/")
		releasesOf[manifest] = append(releasesOf[manifest], name)
	}
	var out strings.Builder
	for _, manifest := range config.Manifests {
		var needs []string
		for _, dependency := range manifest.DependsOn {
			needs = append(needs, releasesOf[dependency]...)
		}
		for _, name := range releasesOf[manifest.Name] {
			release := build.Releases[manifest.Name+"/"+name]
			chart := filepath.Join(dir, "charts", release.Chart.Name+"-"+release.Chart.Version+".tgz")
			fmt.Fprintf(&out, "resource \"helm_release\" %q {\nname = %[1]q\nnamespace = %q\nchart = %q\ncreate_namespace = true\nwait = false\n",
				name, release.Namespace, chart)
			if values := filepath.Join(config.PathOf(manifest), "values.yaml"); exists(values) {
				fmt.Fprintf(&out, "values = [file(%q)]\n", values)
			}
			if name == "keda" {
				fmt.Fprintln(&out, withoutAPIServiceBackend)
			}
			if len(needs) > 0 {
				fmt.Fprintf(&out, "depends_on = [helm_release.%s]\n", strings.Join(needs, ", helm_release."))
			}
			out.WriteString("}\n")
			needs = append(needs, name)
		}
	}
	return out.String(), nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
