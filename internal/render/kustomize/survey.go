package kustomize

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/sops"
)

// survey collects the helmCharts of a tree of kustomizations. It has kustomize walk the tree, so that it
// meets them as a build does, remote bases included, but with every file empty and nothing to transform.
type survey struct {
	loader *chart.Loader
	verify []render.Signature

	charts []*helmChart
	// kustomizations counts those that have helmCharts.
	kustomizations int
	// waiting holds, for a directory that is listed but not yet read, what each of its parents passes on, the nearest last.
	waiting map[string][]inherited
	// forRemote is what the last kustomization with a remote base passes on.
	forRemote inherited
}

// inherited is what a kustomization and those above it do to the identity of a release.
type inherited struct{ namespace, namePrefix, nameSuffix string }

// helmChart is an entry of helmCharts, loaded and ready to render.
type helmChart struct {
	types.HelmChart
	// file names its kustomization, and kustomization is the number of that among those with charts.
	file          string
	kustomization int
	inherited     inherited
	loaded        *chart.Chart
	// The decoys are nil unless a values file was encrypted.
	values, decoy, strictDecoy map[string]any
}

func (s *survey) restart() {
	*s = survey{loader: s.loader, verify: s.verify, waiting: map[string][]inherited{}}
}

// enter returns what the kustomization in dir passes on, and notes that for its bases and components.
func (s *survey) enter(dir string, k *types.Kustomization) inherited {
	above := s.forRemote
	if parents := s.waiting[dir]; len(parents) > 0 {
		above, s.waiting[dir] = parents[len(parents)-1], parents[:len(parents)-1]
	}
	own := inherited{cmp.Or(k.Namespace, above.namespace), above.namePrefix + k.NamePrefix, k.NameSuffix + above.nameSuffix}
	for _, reference := range slices.Concat(k.Resources, k.Components) {
		if child, name, err := locate(absolute(dir, reference)); err == nil && name == "" {
			s.waiting[child] = append(s.waiting[child], own)
		} else if gitAddress().MatchString(reference) {
			s.forRemote = own
		}
	}
	return own
}

// surveyKustomization loads a kustomization's charts, and returns one that only leads on to its bases and components.
func (f *files) surveyKustomization(dir, file string, k *types.Kustomization) ([]byte, error) {
	passedOn := f.survey.enter(dir, k)
	for _, entry := range k.HelmCharts {
		c := &helmChart{HelmChart: entry, file: f.show(file), kustomization: f.survey.kustomizations, inherited: passedOn}
		if err := f.loadChart(c, dir, *cmp.Or(k.HelmGlobals, &types.HelmGlobals{})); err != nil {
			return nil, fmt.Errorf("helmCharts %q: %w", entry.Name, err)
		}
		f.survey.charts = append(f.survey.charts, c)
	}
	if len(k.HelmCharts) > 0 {
		f.survey.kustomizations++
	}
	// The metadata keeps kustomize from refusing an empty kustomization.
	return json.Marshal(types.Kustomization{
		TypeMeta: k.TypeMeta, MetaData: &types.ObjectMeta{Name: "survey"}, Resources: k.Resources, Components: k.Components,
	})
}

// loadChart takes the chart from chartHome if it is there, and otherwise from its repo.
// Unlike kustomize, it does not write a download to chartHome.
func (f *files) loadChart(c *helmChart, dir string, globals types.HelmGlobals) (err error) {
	switch {
	case c.Name == "":
		return errors.New("it needs a name")
	case strings.Contains(c.NameTemplate, "{{"):
		return errors.New("a nameTemplate may give another name on each run: set releaseName instead")
	}
	c.ReleaseName = cmp.Or(c.ReleaseName, c.NameTemplate)
	home := absolute(dir, cmp.Or(globals.ChartHome, types.HelmDefaultHome))
	if c.Version != "" && c.Repo != "" {
		home = filepath.Join(home, c.Name+"-"+c.Version)
	}
	ref := chart.Ref{Path: filepath.Join(home, c.Name), Version: c.Version, Verify: f.survey.verify, Artifact: f.artifact}
	if err := render.Confine(f.artifact, ref.Path); err != nil {
		return err
	}
	if info, err := os.Stat(ref.Path); err != nil || !info.IsDir() {
		if c.Repo == "" {
			return fmt.Errorf("there is no chart at %s: put it there, or set repo", f.show(ref.Path))
		}
		ref.Path, ref.Repository, ref.Name = "", &chart.Repository{URL: c.Repo}, c.Name
		if c.Devel && c.Version == "" {
			ref.Version = ">0.0.0-0"
		}
	}
	if c.loaded, err = f.survey.loader.Load(f.ctx, ref); err != nil {
		return fmt.Errorf("%w: %w", render.ErrChartNotLoaded, err)
	}
	if c.values, err = f.chartValues(c, dir, actual); err != nil {
		return err
	}
	if len(f.secrets.decrypted) == 0 {
		return nil
	}
	decoy, decoyErr := f.chartValues(c, dir, withDecoys)
	strict, strictErr := f.chartValues(c, dir, withStrictDecoys)
	if !reflect.DeepEqual(decoy, c.values) {
		c.decoy = decoy
	}
	if !reflect.DeepEqual(strict, decoy) {
		c.strictDecoy = strict
	}
	return cmp.Or(decoyErr, strictErr)
}

// chartValues merges valuesFile, or else the chart's own values, with valuesInline and then additionalValuesFiles.
func (f *files) chartValues(c *helmChart, dir string, v variant) (map[string]any, error) {
	first := c.loaded.ValuesFile()
	var err error
	if c.ValuesFile != "" {
		if first, err = f.valuesFile(dir, c.ValuesFile, v); err != nil {
			return nil, err
		}
	}
	if len(c.ValuesInline) > 0 {
		if first, err = f.mergeInline(c, first); err != nil {
			return nil, err
		}
	}
	values, err := chart.ParseValues(first)
	for _, name := range c.AdditionalValuesFiles {
		text, readErr := f.valuesFile(dir, name, v)
		if readErr != nil {
			return nil, readErr
		}
		more, parseErr := chart.ParseValues(text)
		if err = errors.Join(err, parseErr); err == nil {
			mergeValues(values, more)
		}
	}
	if err != nil {
		return nil, errors.New("each values file must hold a YAML map")
	}
	return values, nil
}

// mergeInline follows valuesMerge, with the merge function that kustomize uses.
func (f *files) mergeInline(c *helmChart, file []byte) ([]byte, error) {
	inline, err := yaml.FromMap(c.ValuesInline)
	if err != nil {
		return nil, f.sanitise(err)
	}
	if err := f.checkAliases(file); err != nil {
		return nil, err
	}
	documents := parse(file)
	if !f.alone {
		schema.load()
	}
	merged := inline
	switch mode := cmp.Or(c.ValuesMerge, "override"); {
	case mode != "override" && mode != "merge" && mode != "replace":
		return nil, fmt.Errorf("valuesMerge is %q, and must be override, merge or replace", mode)
	case mode == "replace" || len(documents) == 0:
	case mode == "override":
		merged, err = merge2.Merge(inline, documents[0], yaml.MergeOptions{})
	default:
		merged, err = merge2.Merge(documents[0], inline, yaml.MergeOptions{})
	}
	var values map[string]any
	if err == nil {
		values, err = merged.Map()
	}
	if err != nil {
		return nil, fmt.Errorf("valuesInline does not merge with the values file: %w", f.sanitise(err))
	}
	return marshal(values)
}

// mergeValues lays over on values, as Helm does with a later values file.
func mergeValues(values, over map[string]any) {
	for key, value := range over {
		under, underIsMap := values[key].(map[string]any)
		if more, isMap := value.(map[string]any); isMap && underIsMap {
			mergeValues(under, more)
		} else {
			values[key] = value
		}
	}
}

// valuesFile reads, and if need be decrypts, a values file. Like any other, it must lie in or below its kustomization's directory.
func (f *files) valuesFile(dir, reference string, v variant) ([]byte, error) {
	if isURL(reference) {
		return nil, errors.New("a values file cannot be a URL: keep a copy beside the kustomization")
	}
	path := absolute(dir, reference)
	parent, name, err := f.resolve(path)
	switch {
	case err != nil || name == "":
		return nil, fmt.Errorf("there is no values file at %s", f.show(path))
	case f.overlay == nil && !filesys.ConfirmedDir(parent).HasPrefix(filesys.ConfirmedDir(dir)):
		return nil, fmt.Errorf("the values file %s is not in or below the kustomization's directory", f.show(path))
	}
	text, err := f.read(filepath.Join(parent, name))
	if err == nil {
		text, err = f.decodeValues(path, text, v)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.show(path), err)
	}
	return text, nil
}

func (f *files) decodeValues(path string, content []byte, v variant) ([]byte, error) {
	text, err := f.decodeYAML(path, content)
	if err != nil {
		return nil, err
	}
	if sops.IsEncrypted(text) {
		plain, err := f.open("values.yaml", text)
		if err != nil {
			return nil, err
		}
		text = f.choose(plain, v)
	}
	if sops.HasCiphertext(string(text)) {
		return nil, errors.New("it has a value that SOPS encrypted, but no sops metadata to decrypt it with")
	}
	return text, cmp.Or(syntaxError(text), f.checkAliases(text))
}
