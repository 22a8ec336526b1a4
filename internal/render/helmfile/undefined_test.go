package helmfile

import (
	"strings"
	"testing"
)

const (
	templated = "-- helmfile.yaml.gotmpl --\n"
	// tlsOn defines the values that the cases read too early.
	tlsOn = "environments: {default: {values: [{tls: true, web: {tls: true}}]}}\n"
)

// branch writes a comment on some condition. Any other use of the branch would do as well.
func branch(condition string) string { return "{{ if " + condition + " }}# on{{ end }}\n" }

func TestAValueThatIsNotDefinedYetPicksNoBranch(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"environment":        {tlsOn + branch("not .Values.tls"), `gotmpl:2: "tls"`},
		"top-level values":   {"values: [{tls: true}]\n" + branch(".StateValues.tls"), `gotmpl:2: "tls"`},
		"environment's data": {tlsOn + branch(".Environment.Values.tls"), `gotmpl:2: "tls"`},
		"values file":        {"values: [v.yaml]\n" + branch(".Values.tls") + "-- v.yaml --\ntls: true", `gotmpl:2: "tls"`},
		"base":               {"bases: [b.yaml]\n" + branch(".Values.tls") + "-- b.yaml --\n" + tlsOn, `gotmpl:2: "tls"`},
		"later document":     {branch(".Values.tls") + "values: []\n---\n" + tlsOn, `gotmpl:1: "tls"`},
		"earlier base":       {"bases: [a.yaml, b.gotmpl]\n-- a.yaml --\n" + tlsOn + "-- b.gotmpl --\nvalues: []\n" + branch(".Values.tls"), `b.gotmpl:2: "tls"`},
		"earlier file":       {"values: [{tls: true}, v.gotmpl]\n-- v.gotmpl --\n" + branch(".Values.tls"), `v.gotmpl:1: "tls"`},
		"other helmfile":     {"helmfiles: [h.gotmpl]\n-- h.gotmpl --\n" + tlsOn + branch(".Values.tls"), `h.gotmpl:2: "tls"`},
		"under a known map":  {"values: [{web: {port: 1}}]\n---\n" + tlsOn + branch(".Values.web.tls"), `gotmpl:4: "web.tls"`},
		"in parentheses":     {"values: [{web: {port: 1}}]\n---\n" + tlsOn + branch("(.Values.web).tls"), `gotmpl:4: "web.tls"`},
		"under no map":       {tlsOn + "commonLabels:\n  tls: {{ .Values.web.tls }}\n", `gotmpl:3: "web"`},
		"printed":            {tlsOn + "namespace: {{ .Values.tls }}", `gotmpl:2: "tls"`},
		"variable":           {tlsOn + "{{ $v := .Values }}" + branch("$v.tls"), `gotmpl:2: "tls"`},
		"with":               {tlsOn + "{{ with .Environment }}" + branch(".Values.tls") + "{{ end }}", `gotmpl:2: "tls"`},
		"range":              {tlsOn + "{{ range .Values.web }}{{ end }}", `gotmpl:2: "web"`},
		"other default":      {tlsOn + "# {{ .Values.tls | default false }}", `gotmpl:2: "tls"`},
		"tpl":                {tlsOn + `# {{ tpl "{{ if .Values.tls }}{{ end }}" . }}`, `gotmpl:2: "tls"`},
		"include":            {tlsOn + "# {{ include \"x\" . }}\n-- _h.tpl --\n{{ define \"x\" }}" + branch(".Values.tls") + "{{ end }}", `_h.tpl:1: "tls"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			request := project(t, templated+c.text)
			if message := refused(t, request, c.want+" is read here before it is defined", "---"); strings.Contains(message, "\n") {
				t.Errorf("one mistake gives several faults:\n%s", message)
			}
			if _, log, err := runHelmfile(t, copyOf(t, request), nil); err == nil || !strings.Contains(log, "map has no entry") {
				t.Errorf("helmfile does not stop at this read: %v\n%s", err, log)
			}
		})
	}
}

func TestADocumentForHelmfileZeroCannotAskForItsOwnValues(t *testing.T) {
	for _, condition := range []string{
		`get "tls" false .Values`, `.Values | get "web.tls" false`, `getOrNil "tls" .Environment.Values`, `get .Values "tls"`,
		`hasKey .Values "tls"`, `index .Values "web" "tls"`, `dig "web" "tls" false .Values`, `.Values | dig "tls" false`,
	} {
		const want = "is read here before it is defined"
		refused(t, project(t, templated+tlsOn+branch(condition)+oneRelease), "gotmpl:2:", want)
		refused(t, project(t, "bases: [b.yaml]\n"+branch(condition)+oneRelease+"-- b.yaml --\n"+tlsOn), "helmfile.yaml:2:", want,
			"helmfiles: [helmfile.yaml]")
	}
	unaffected := branch(`get "tls" true .Values`) + branch(`get "web.other" 1 .Values`) + branch(`hasKey .Values "other"`)
	same(t, nil, rendered(t, project(t, tlsOn+unaffected+oneRelease)).Warnings)
	same(t, []string{"helmfile.yaml:5: the values that are read here lack those that this document defines: end their definition with a line of ---"},
		rendered(t, project(t, tlsOn+oneRelease+"    values: [{{ toJson .Values }}]")).Warnings)
	// helmfile 1 accepts this one, and gives the default.
	wantValues(t, rendersAsHelmfileDoes(t, project(t, templated+"bases: [b.yaml]\n"+oneRelease+
		"    values: [{tls: {{ get \"tls\" false .Values }} }]\n-- b.yaml --\n"+tlsOn)), `{"tls":false}`)
}

func TestAParentsValueIsNotSilentlyEmptyInAnotherFile(t *testing.T) {
	refused(t, project(t, tlsOn+"helmfiles: [{path: h.yaml, values: [v.gotmpl]}]\n-- h.yaml --\n-- v.gotmpl --\n"+branch(".Values.tls")),
		`v.gotmpl:1: "tls" is not defined in the values files of an entry of helmfiles`)
	child := "\n-- h.gotmpl --\n" + branch(".Values.tls") + oneRelease
	warnings := rendered(t, project(t, tlsOn+"helmfiles: [h.gotmpl]"+child)).Warnings
	if len(warnings) != 1 || !strings.HasPrefix(warnings[0], `h.gotmpl:1: "tls" is empty here`) {
		t.Errorf("warnings: %q", warnings)
	}
	same(t, nil, rendered(t, project(t, tlsOn+"helmfiles: [{path: h.gotmpl, inherits: [environments]}]"+child)).Warnings)
}

func TestOtherUndefinedNamesStayEmpty(t *testing.T) {
	for name, text := range map[string]string{
		"never defined":     tlsOn + branch(".Values.other"),
		"other environment": "environments: {production: {values: [{tls: true}]}}\n" + branch(".Values.tls"),
		"given as a var":    "values: [{region: us}]\n" + branch(".Values.region"),
		"asked for first":   tlsOn + branch(`and (hasKey .Values "tls") .Values.tls`) + branch(`get "tls" false .Values`),
		"never reached":     tlsOn + "{{ if false }}" + branch(".Values.tls") + "{{ end }}",
		"its own default":   "values: [{zone: {{ .Values.zone | default \"a\" }}, size: {{ default 2 .Values.size }}}]\n",
		"another map":       tlsOn + branch("(dict).tls"),
	} {
		t.Run(name, func(t *testing.T) {
			request := project(t, templated+text+"\n---\n"+oneRelease)
			request.Vars = map[string]any{"region": "eu"}
			same(t, 1, len(rendered(t, request).Groups))
		})
	}
}

func TestAnUndefinedNameIsAnErrorOnlyWhereItIsUsed(t *testing.T) {
	const printed = "{{ .Values.nothing }}"
	for name, c := range map[string]struct {
		text string
		used bool
	}{
		"comment":           {oneRelease + "# " + printed, false},
		"overridden":        {oneRelease + "    values: [{a: " + printed + "}, {a: 1}]", false},
		"overridden file":   {oneRelease + "    values: [v.gotmpl]\n    set: [{name: a, value: 1}]\n-- v.gotmpl --\na: " + printed, false},
		"not installed":     {oneRelease + "  - {name: " + printed + ", installed: false}", false},
		"other environment": {oneRelease + "environments: {production: {values: [" + printed + "]}}", false},
		"value":             {oneRelease + "    values: [{a: [x" + printed + "]}]", true},
		"key":               {oneRelease + "    values: [{x" + printed + ": 1}]", true},
		"set":               {oneRelease + "    set: [{name: a, value: " + printed + "}]", true},
		"flag":              {oneRelease + "    installed: " + printed, true},
		"optional file":     {oneRelease + "    missingFileHandler: Debug\n    values: [" + printed + ".yaml]", true},
		"state value":       {oneRelease + "values: [{a: " + printed + "}]", true},
		"context":           {oneRelease + "environments: {default: {kubeContext: " + printed + "}}", true},
		"repository":        {oneRelease + "repositories: [{name: a, password: " + printed + "}]", true},
		"encoded":           {oneRelease + "    values: [{a: {{ tpl `" + printed + "` . | b64enc }}}]", true},
		"broken YAML":       {oneRelease + "    values: [{a: 1}]" + printed, true},
	} {
		t.Run(name, func(t *testing.T) {
			request := project(t, templated+c.text)
			if !c.used {
				same(t, nil, rendered(t, request).Warnings)
			} else if message := refused(t, request, "gotmpl:", printed+" would print <no value>:"); undefinedMarker().MatchString(message) {
				t.Errorf("the error shows a marker: %s", message)
			}
		})
	}
}

func TestAPrintedNullIsAnErrorOnlyInAnObject(t *testing.T) {
	withChart := func(values, data string) string {
		return templated + "values: [{tls: null}]\n---\nreleases: [{name: web, chart: ./own, values: [" + values + "]}]\n" +
			"-- v.gotmpl --\na: {{ .Values | get \"absent\" nil }}\n" +
			"-- own/Chart.yaml --\n{apiVersion: v2, name: own, version: 1.0.0}\n" +
			"-- own/templates/a.yaml --\n{apiVersion: v1, kind: Secret, metadata: {name: web}, " + data + "}"
	}
	const plain, null = "stringData: {a: {{ quote .Values.a }}}", "{a: {{ .Values.tls }}}"
	same(t, nil, rendersAsHelmfileDoes(t, project(t, withChart("v.gotmpl, {a: b}", plain))).Warnings)
	unused := rendersAsHelmfileDoes(t, project(t, withChart(null, "data: {}")))
	same(t, []string{`release "web": the value a holds <no value>, as a null is printed by {{ .Values.tls }} at helmfile.yaml.gotmpl:3; ` +
		"give it a default, or print it with toYaml"}, unused.Warnings)
	// Helm removes the text from a template's output, so only another form of it can reach an object.
	same(t, 1, len(rendersAsHelmfileDoes(t, project(t, withChart("v.gotmpl", plain))).Warnings))
	refused(t, project(t, withChart(null, "data: {a: {{ b64enc .Values.a }}}")),
		"data.a of Secret/web would hold the text <no value>", "gotmpl:3")
	refused(t, project(t, withChart(`{a: "{{ printf "%s.com" .Values.tls }}"}`, plain)), "stringData.a of Secret/web")
	refused(t, project(t, "values: [{n: null}]\n---\n"+oneRelease+"    namespace: {{ .Values.n }}"), "namespace of this release would be")
}
