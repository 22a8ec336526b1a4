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
	postRendering

	// context is zero unless the helmfile names one for the release.
	context render.RequiredContext

	createNamespace, noHooks, includeCRDs, skipCRDs, skipSchema, rollback bool

	wait        time.Duration
	kubeVersion string
	apiVersions []string
	values      map[string]any
	// printedNulls, when set, says which of the values hold "<no value>", and why.
	printedNulls string
}

// identity returns the fields that plans and state show unmasked, by name.
func (r *release) identity() map[string]string {
	fields := map[string]string{
		"name": r.id.Name, "namespace": r.id.Namespace, "chart": r.chart, "version": r.ref.Version, "forceNamespace": r.forceNamespace,
	}
	for _, d := range r.dependencies {
		fields["dependencies"] += d.chart + " " + d.ref.Version + " " + d.alias + " "
	}
	return fields
}

func (r *release) hasStandIn() bool {
	texts := slices.Collect(maps.Values(r.identity()))
	if repository := r.ref.Repository; repository != nil {
		texts = append(texts, repository.URL, repository.Username, repository.Password)
	}
	return strings.Contains(strings.Join(texts, " "), standIn)
}

func (e *evaluation) addReleases(h helmfile, l layer, repositories []chart.Repository, locked *lock) error {
	in := e.scopeOf(h, l)
	for _, entry := range l.tree.get("releases").list() {
		if len(e.releases) >= maxReleases {
			return placed(entry.at, overLimit("the number of releases", maxReleases, "releases"))
		}
		r, err := e.buildRelease(entry, l.tree, in, h.selectors, repositories)
		if err == nil {
			err = locked.pin(&r.ref)
		}
		if err == nil {
			e.releases = append(e.releases, r)
		} else if err := e.recordFailure(placed(entry.at, err)); err != nil {
			return err
		}
	}
	return nil
}

func (e *evaluation) buildRelease(
	entry, tree *node, in scope, selectors []selector, repositories []chart.Repository,
) (*release, error) {
	n, err := e.inherited(entry, tree.get("defaultInherit").list(), tree.get("templates"), nil)
	if err != nil {
		return nil, err
	}
	n = n.with("missingFileHandler", n.get("missingFileHandler").or(tree.get("missingFileHandler")))
	if in.data.release, err = e.releaseData(n, tree, in); err != nil {
		return nil, err
	}
	data := in.data.release
	r := &release{at: entry.at, id: render.ReleaseID{Namespace: data.Namespace, Name: data.Name}, chart: data.Chart}
	if r.installed, err = e.isInstalled(n, in); err != nil {
		return nil, err
	}
	if r.installed && len(selectors) > 0 {
		e.refuseMarkersIn([]any{data.Name, data.Namespace, data.Chart, data.Labels})
		r.installed = selects(selectors, data)
	}
	if !r.installed {
		return r, nil
	}
	if r.id.Name == "" || r.chart == "" {
		e.refuse(r.at, "a release needs a name and a chart")
		return r, nil
	}
	if holdsNoValue(qualified(r.id)) {
		e.refuse(r.at, "the name or namespace of this release would be %s, as a null is printed into it: give it a default", noValue)
	}
	settings := overlay(tree.get("helmDefaults"), n, replaceLists)
	e.refuseUnsupported(settings, e.keys["releases"].keys)
	e.refuseMarkersIn(settings.without("values", "valuesTemplate", "set", "setTemplate", "setString", "hooks").value())
	e.handleHooks(n.get("hooks"))
	if err := e.configure(r, settings, tree, in); err != nil {
		return nil, err
	}
	r.postRendering = e.postRenderingOf(settings, in)
	err = e.findChart(r, settings, in, repositories)
	if err := e.recordFailure(placed(n.get("chart").or(n).at, err)); err != nil {
		return nil, err
	}
	e.refuseUnsupportedRepository(r.ref.Repository)
	if e.wantValues(r.id) {
		sharedNulls := e.printedNulls
		e.generator.owner = r.id
		if r.values, err = e.chartValues(n, in); err == nil {
			err = e.addDocuments(r, n, in)
		}
		e.generator.owner = render.ReleaseID{}
		r.printedNulls, e.printedNulls = e.printedNullsIn(r.values), sharedNulls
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
	fields := []*node{
		n.get("name"), tree.get("namespace").or(n.get("namespace")),
		tree.get("chart").or(n.get("chart")).or(n.get("directory")), n.get("version"),
	}
	for _, key := range labels.keys() {
		fields = append(fields, labels.get(key))
	}
	dataOf := func(texts []string) *releaseData {
		data := &releaseData{
			Name: texts[0], Namespace: cmp.Or(texts[1], e.options.DefaultNamespace), Chart: texts[2], ChartVersion: texts[3],
			KubeContext: ownContext(n, tree).text(), Labels: map[string]any{}, ownNamespace: texts[1] != "",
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
			texts[i] = strings.TrimSpace(texts[i])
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
	if err != nil {
		return false, err
	}
	condition := n.get("condition")
	if _, isFlag := parseFlag(condition.text()); isFlag || condition.text() == "" || !n.get("conditionTemplate").isNull() {
		holds, err := e.templatedFlag(n, "condition", true, in)
		return installed && holds, err
	}
	e.reads.path(condition.text())
	value, found := lookupPath(in.data.Values, condition.text())
	if name, ok := strings.CutSuffix(condition.text(), ".enabled"); ok && !found {
		// A map with no key enabled turns the release off.
		holder, _ := lookupPath(in.data.Values, name)
		_, found = asMap(holder)
	}
	if !found {
		f := failAt(condition.at, "the condition %q is not among the vars or the helmfile's values", condition.text())
		f.undefined = [][]string{strings.Split(condition.text(), ".")}
		return false, f
	}
	// Vars from tazuna.yaml are always text.
	return installed && (value == true || value == "true"), nil
}

// configure applies the settings of a release, laid over helmDefaults.
func (e *evaluation) configure(r *release, settings, tree *node, in scope) error {
	arguments := e.readArguments(settings)
	r.context = e.requiredContext(settings, tree, arguments)
	r.createNamespace = in.data.release.ownNamespace && settings.get("createNamespace").flag(true)
	r.noHooks, r.includeCRDs = arguments.noHooks, arguments.includeCRDs
	r.skipCRDs = arguments.skipCRDs || settings.get("skipCRDs").flag(false)
	r.skipSchema = arguments.skipSchema || settings.get("skipSchemaValidation").flag(false)
	r.rollback = arguments.rollback || settings.get("atomic").flag(false) || settings.get("rollbackOnFailure").flag(false)
	r.kubeVersion = cmp.Or(e.options.KubeVersion, arguments.kubeVersion,
		settings.get("kubeVersion").text(), tree.get("kubeVersion").text())
	r.apiVersions = append(settings.get("apiVersions").or(tree.get("apiVersions")).texts(), arguments.apiVersions...)
	wait, err := e.templatedFlag(settings, "wait", false, in)
	if err != nil {
		return err
	}
	// As in Helm, a release that is to be rolled back is waited for, or no failure would be seen.
	if wait || arguments.wait || r.rollback {
		seconds, _ := strconv.Atoi(settings.get("timeout").text()) // Checked with the keys.
		r.wait = cmp.Or(time.Duration(seconds)*time.Second, max(arguments.timeout, 0), defaultTimeout)
	}
	if template := settings.get("verifyTemplate"); !template.isNull() {
		verify, err := e.templatedFlag(settings, "verify", false, in)
		if err != nil {
			return err
		}
		if verify {
			e.refuseAsWritten(template.at, `the key "verifyTemplate" is not supported: %s`, useVerify)
		}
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
