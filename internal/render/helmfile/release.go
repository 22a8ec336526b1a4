package helmfile

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// defaultTimeout is Helm's and the Tazuna CLI's.
const defaultTimeout = 300 * time.Second

// release is a release with every layer and template applied.
type release struct {
	at spec.Position
	id render.ReleaseID
	// chart is the chart as the helmfile names it, and ref where that is.
	chart     string
	ref       chart.Ref
	needs     []need
	installed bool

	createNamespace, noHooks, skipCRDs, skipSchema bool

	wait        time.Duration
	kubeVersion string
	apiVersions []string
	values      map[string]any
}

// identity lists the fields that show in plans and in state, by name.
func (r *release) identity() map[string]string {
	return map[string]string{"name": r.id.Name, "namespace": r.id.Namespace, "chart": r.chart, "version": r.ref.Version}
}

func (r *release) hasStandIn() bool {
	texts := slices.Collect(maps.Values(r.identity()))
	if repository := r.ref.Repository; repository != nil {
		texts = append(texts, repository.URL, repository.Username, repository.Password)
	}
	return strings.Contains(strings.Join(texts, " "), standIn)
}

func (e *evaluation) addReleases(h helmfile, l layer, locked *lock) error {
	repositories, err := e.repositories(l.tree.get("repositories"), h.dir)
	if err != nil {
		return err
	}
	in := e.scopeOf(h, l)
	for _, entry := range l.tree.get("releases").list() {
		if len(e.releases) >= maxReleases {
			return placed(entry.at, overLimit("the number of releases", maxReleases, "releases"))
		}
		r, err := e.buildRelease(entry, l.tree, in, h.selectors, repositories)
		if err == nil {
			err = locked.pin(&r.ref)
		}
		if err != nil {
			return placed(entry.at, err)
		}
		e.releases = append(e.releases, r)
	}
	return nil
}

func (e *evaluation) buildRelease(entry, tree *node, in scope, selectors []selector, repositories []chart.Repository) (*release, error) {
	n, err := e.inherited(entry, tree.get("defaultInherit").list(), tree.get("templates"), nil)
	if err != nil {
		return nil, err
	}
	if in.data.release, err = e.releaseData(n, tree, in); err != nil {
		return nil, err
	}
	data := in.data.release
	r := &release{at: entry.at, id: render.ReleaseID{Namespace: data.Namespace, Name: data.Name}, chart: data.Chart}
	if r.installed, err = e.isInstalled(n, in); err != nil {
		return nil, err
	}
	if r.installed = r.installed && selects(selectors, data); !r.installed {
		return r, nil
	}
	if r.id.Name == "" || r.chart == "" {
		e.refuse(r.at, "a release needs a name and a chart")
		return r, nil
	}
	defaults := tree.get("helmDefaults")
	settings := overlay(defaults, n, replaceLists)
	e.refuseUnsupported(settings, e.keys["releases"].keys)
	if err := e.configure(r, settings, tree, in); err != nil {
		return nil, err
	}
	if r.ref, err = e.chartRef(data, settings, in.dir, repositories); err != nil {
		return nil, placed(n.get("chart").or(n).at, err)
	}
	if e.wantValues(r.id) {
		e.generator.owner = r.id
		r.values, err = e.chartValues(n, in)
		e.generator.owner = render.ReleaseID{}
	}
	return r, err
}

// inherited lays a release over the templates that it names.
func (e *evaluation) inherited(n *node, defaults []*node, templates *node, chain []string) (*node, error) {
	entries := n.get("inherit").list()
	for _, name := range slices.Backward(defaults) {
		if !slices.ContainsFunc(entries, func(entry *node) bool { return entry.get("template").text() == name.text() }) {
			entries = slices.Insert(entries, 0, &node{at: name.at, fields: map[string]*node{"template": name}})
		}
	}
	var merged *node
	for _, entry := range entries {
		name := entry.get("template").text()
		longer := append(slices.Clone(chain), name)
		switch {
		case templates.get(name) == nil:
			return nil, failAt(entry.at, "templates has no entry %q%s", name, suggestion(name, templates.keys()))
		case slices.Contains(chain, name):
			return nil, failAt(entry.at, "the templates inherit from each other: %s", strings.Join(longer, " -> "))
		case len(chain) >= maxNesting:
			return nil, overLimit("the nesting of inherit", maxNesting, "levels")
		}
		if _, err := e.step(); err != nil {
			return nil, err
		}
		template, err := e.inherited(templates.get(name), nil, templates, longer)
		if err != nil {
			return nil, err
		}
		for _, key := range entry.get("except").list() {
			if _, known := e.keys["releases"].keys[key.text()]; !known {
				e.refuse(key.at, "except names %q, which is not a key of a release", key.text())
			}
		}
		merged = overlay(merged, template.without(entry.get("except").texts()...), appendLists)
	}
	return overlay(merged, n.without("inherit"), appendLists), nil
}

// releaseData renders the fields of .Release. They may refer to each other, so
// it repeats until they settle.
func (e *evaluation) releaseData(n, tree *node, in scope) (*releaseData, error) {
	const passes = 8
	labels := overlay(n.get("labels"), tree.get("commonLabels"), replaceLists)
	fields := []*node{n.get("name"), tree.get("namespace").or(n.get("namespace")), n.get("chart").or(n.get("directory")), n.get("version")}
	for _, key := range labels.keys() {
		fields = append(fields, labels.get(key))
	}
	dataOf := func(texts []string) *releaseData {
		data := &releaseData{
			Name: texts[0], Namespace: cmp.Or(texts[1], e.options.DefaultNamespace), Chart: texts[2], ChartVersion: texts[3],
			Labels: map[string]any{}, ownNamespace: texts[1] != "",
		}
		for i, key := range labels.keys() {
			data.Labels[key] = texts[4+i]
		}
		return data
	}
	texts := make([]string, len(fields))
	for i, field := range fields {
		texts[i] = field.text()
	}
	for range passes {
		in.data.release = dataOf(texts)
		for i, field := range fields {
			var err error
			if texts[i], err = e.expand(field, in); err != nil {
				return nil, err
			}
		}
		settled := dataOf(texts)
		if reflect.DeepEqual(settled, in.data.release) && !strings.Contains(strings.Join(texts[:4], " "), "{{") {
			return settled, nil
		}
	}
	return nil, failAt(n.at, "the name, namespace, chart, version and labels of this release refer to each other in a circle")
}

// templatedFlag reads a flag that KEYTemplate can also set.
func (e *evaluation) templatedFlag(n *node, key string, fallback bool, in scope) (bool, error) {
	template := n.get(key + "Template")
	if template.isNull() {
		return n.get(key).flag(fallback), nil
	}
	text, err := e.expand(template, in)
	value, ok := parseFlag(text)
	if err == nil && !ok {
		err = failAt(template.at, "%sTemplate must give true or false", key)
	}
	return value, err
}

func (e *evaluation) isInstalled(n *node, in scope) (bool, error) {
	installed, err := e.templatedFlag(n, "installed", true, in)
	condition := n.get("condition")
	if err != nil || condition.text() == "" {
		return installed, err
	}
	e.reads.path(condition.text())
	value, found := lookupPath(in.data.Values, condition.text())
	if name, ok := strings.CutSuffix(condition.text(), ".enabled"); ok && !found {
		// A map with no key enabled turns the release off.
		holder, _ := lookupPath(in.data.Values, name)
		_, found = asMap(holder)
	}
	if !found {
		return false, failAt(condition.at, "the condition %q is not among the vars or the helmfile's values", condition.text())
	}
	// Vars from tazuna.yaml are always text.
	return installed && (value == true || value == "true"), nil
}

// configure applies the settings of a release, laid over helmDefaults.
func (e *evaluation) configure(r *release, settings, tree *node, in scope) error {
	r.createNamespace = in.data.release.ownNamespace && settings.get("createNamespace").flag(true)
	r.skipCRDs = settings.get("skipCRDs").flag(false)
	r.skipSchema = settings.get("skipSchemaValidation").flag(false)
	r.kubeVersion = cmp.Or(e.options.KubeVersion, settings.get("kubeVersion").text(), tree.get("kubeVersion").text())
	r.apiVersions = settings.get("apiVersions").or(tree.get("apiVersions")).texts()
	wait, err := e.templatedFlag(settings, "wait", false, in)
	if err != nil {
		return err
	}
	seconds, _ := strconv.Atoi(settings.get("timeout").text()) // Checked with the keys.
	timeout := cmp.Or(time.Duration(seconds)*time.Second, defaultTimeout)
	for _, argument := range slices.Concat(settings.get("args").list(), settings.get("syncArgs").list()) {
		for word := range strings.FieldsSeq(argument.text()) {
			switch flag, _, _ := strings.Cut(word, "="); flag {
			case "--no-hooks":
				r.noHooks = true
			case "--skip-crds":
				r.skipCRDs = true
			case "--wait":
				wait = true
			case "--atomic", "--cleanup-on-fail", "--create-namespace", "--debug", "--force", "--history-max", "--timeout", "--wait-for-jobs":
			default:
				if strings.HasPrefix(flag, "-") {
					e.refuse(argument.at, "the helm argument %s is not supported: use the release's own keys", flag)
				}
			}
		}
	}
	if wait {
		r.wait = timeout
	}
	for _, entry := range settings.get("needs").list() {
		name, err := e.expand(entry, in)
		if err != nil {
			return err
		}
		r.needs = append(r.needs, need{at: entry.at, name: name})
	}
	return nil
}
