package helmfile

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// appChart has a Deployment, a Service in a namespace of its own choosing, a hook and a CRD.
const appChart = `
-- app/Chart.yaml --
{apiVersion: v2, name: app, version: 1.0.0}
-- app/crds/widgets.yaml --
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}}
-- app/templates/all.yaml --
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      containers:
        - {name: web, image: "web:1", env: [{name: KEPT, value: {{ .Values.kept | default "yes" | quote }}}]}
        - {name: side, image: "side:1"}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: fixed}
spec:
  ports:
    - port: 80
      targetPort: http
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: pre-install}
`

const (
	appRelease = "releases:\n  - name: web\n    chart: ./app\n"
	// addsEnv starts a patch of appRelease, and ends where the value of an env var goes.
	addsEnv = `    strategicMergePatches:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          template:
            spec:
              containers:
                - name: web
                  env:
                    - name: ADDED
                      value: `
	oneConfigMap = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: "
)

// expectAsHelmfile compares all objects, hooks too, with those of the real helmfile, which runs helm and kustomize.
func expectAsHelmfile(t *testing.T, request render.Request) {
	t.Helper()
	// helmfile reads the brackets in the directory's name as a glob.
	dir := filepath.Join(t.TempDir(), "copy")
	if err := os.CopyFS(dir, os.DirFS(request.Path)); err != nil {
		t.Fatal(err)
	}
	helm := testenv.Tool(t, "helm")
	command := exec.Command(testenv.Tool(t, "helmfile"), "--helm-binary", helm, "--kustomize-binary", testenv.Tool(t, "kustomize"), "template")
	var stderr strings.Builder
	command.Dir, command.Stderr = dir, &stderr
	path := filepath.Dir(helm) + string(filepath.ListSeparator) + os.Getenv("PATH")
	command.Env = []string{"HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(), "PATH=" + path, "HELMFILE_UPGRADE_NOTICE_DISABLED=1"}
	text, err := command.Output()
	if err != nil {
		t.Fatalf("helmfile: %v\n%s", err, &stderr)
	}
	theirs, _, err := object.Decode(text)
	if err != nil || len(theirs) == 0 {
		t.Fatalf("helmfile rendered %q; error %v", text, err)
	}
	want, got := map[string]object.Object{}, map[string]object.Object{}
	for _, o := range theirs {
		want[o.Key().String()] = o
	}
	for _, it := range allItems(rendered(t, request)) {
		got[it.Object.Key().String()] = it.Object
	}
	same(t, want, got)
}

func allItems(result *render.Result) (items []render.Item) {
	for _, group := range result.Groups {
		items = append(items, group.Items...)
	}
	return slices.DeleteFunc(items, func(it render.Item) bool { return it.Implied })
}

func itemOfKind(t *testing.T, result *render.Result, kind string) render.Item {
	t.Helper()
	items := allItems(result)
	i := slices.IndexFunc(items, func(it render.Item) bool { return it.Object.Kind() == kind })
	if i < 0 {
		t.Fatalf("there is no %s in %v", kind, items)
	}
	return items[i]
}

func TestWhatSurroundsAChartRendersAsHelmfileDoes(t *testing.T) {
	for name, text := range map[string]string{
		"patches and transformers": "values: [{replicas: 3}]\n---\n" + appRelease + addsEnv + `"8080"
      - patches/more.yaml.gotmpl
    jsonPatches:
      - target: {version: v1, kind: Service, name: web}
        patch: [{op: add, path: /spec/type, value: NodePort}]
      - patches/json.yaml
    transformers:
      - {apiVersion: builtin, kind: PrefixSuffixTransformer, metadata: {name: p}, prefix: x-, fieldSpecs: [{path: metadata/name}]}
-- patches/more.yaml.gotmpl --
{apiVersion: apps/v1, kind: Deployment, metadata: {name: {{ .Release.Name }}}, spec: {replicas: {{ .Values.replicas }}}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: fixed}
spec: {ports: [{port: 80, targetPort: 8080}]}
-- patches/json.yaml --
target: {kind: Job}
patch: [{op: add, path: /spec, value: {backoffLimit: 0}}]
`,
		"forceNamespace, and a deleted object": appRelease + `    namespace: shop
    forceNamespace: forced
    strategicMergePatches:
      - {apiVersion: batch/v1, kind: Job, metadata: {name: migrate, namespace: forced}, $patch: delete}
`,
		"dependencies": appRelease + `    dependencies:
      - {chart: ./sub, version: 2.0.0}
      - {chart: ./sub, version: 2.0.0, alias: second}
      - {chart: ./sub, version: 2.0.0, alias: third}
    values: [{sub: {color: red}, third: {enabled: false}, global: {region: eu}}]
-- sub/Chart.yaml --
{apiVersion: v2, name: sub, version: 2.0.0}
-- sub/values.yaml --
color: grey
-- sub/templates/a.yaml --
` + oneConfigMap + "{{ .Chart.Name }}\ndata: {a: {{ .Values.color }}-{{ .Values.global.region }}}\n",
		"a directory of manifests": `releases: [{name: web, namespace: shop, chart: ./plain}]
-- plain/a.yaml --
` + oneConfigMap + "a\ndata: {text: '{{ not a template }}'}\n---\n" + oneConfigMap + `b
  namespace: own
-- plain/c.yaml.gotmpl --
` + oneConfigMap + `{{ .Release.Name }}
-- plain/below/d.yml --
` + oneConfigMap + `d
-- plain/README.md --
Not a manifest.
`,
		"a kustomization": `releases:
  - name: web
    namespace: shop
    chart: ./k
    values: [{namePrefix: x-, images: [{name: web, newTag: 2}]}]
    jsonPatches: [{target: {kind: Pod, name: x-web}, patch: [{op: add, path: /spec/hostname, value: a}]}]
-- k/kustomization.yaml --
resources: [../outside.yaml]
configMapGenerator: [{name: flags, literals: [a=b]}]
-- outside.yaml --
apiVersion: v1
kind: Pod
metadata: {name: web}
spec: {containers: [{name: a, image: web, envFrom: [{configMapRef: {name: flags}}]}]}
`,
		"a kustomization with helmCharts": `releases: [{name: outer, namespace: shop, chart: ./k, forceNamespace: forced}]
-- k/kustomization.yaml --
helmGlobals: {chartHome: ..}
helmCharts: [{name: app, releaseName: inner}]
-- app/values.yaml --
kept: inner
`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectAsHelmfile(t, project(t, text+appChart))
		})
	}
}

func TestChartsFromGitRenderAsHelmfileDoes(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	repository := fixture.NewGitRepository(t, map[string]string{
		"charts/web/Chart.yaml":       "{apiVersion: v2, name: web, version: 1.0.0}",
		"charts/web/templates/a.yaml": oneConfigMap + "{{ .Release.Name }}\ndata: {at: v1}\n",
		"plain/a.yaml":                oneConfigMap + "plain\n",
		"k/kustomization.yaml":        "{resources: [../plain/a.yaml], namePrefix: k-}",
	})
	repository.Run("tag", "v1")
	repository.Commit(map[string]string{"charts/web/templates/a.yaml": oneConfigMap + "{{ .Release.Name }}\ndata: {at: main}\n"})
	at := "git::" + repository.URL + "@"
	expectAsHelmfile(t, project(t, "releases:\n  - {name: old, chart: '"+at+"charts/web?ref=v1'}\n  - {name: new, chart: '"+at+"charts/web'}\n"+
		"  - {name: plain, chart: '"+at+"plain'}\n  - {name: k, chart: '"+at+"k'}\n"))

	// helmfile needs the helm-git plugin for these.
	for _, path := range []string{"charts", "charts/web"} {
		result := rendered(t, project(t, "repositories: [{name: team, url: 'git+"+repository.URL+"@"+path+"?ref=v1'}]\n"+
			"releases: [{name: web, chart: team/web}]\n"))
		same(t, "v1", itemOfKind(t, result, "ConfigMap").Object.Text("data", "at"))
	}
	refused(t, project(t, "releases: [{name: web, chart: '"+at+"absent'}]\n"), "has no absent")

	inArtifact := project(t, "releases: [{name: web, chart: '"+at+"charts/web'}]\n")
	inArtifact.Artifact = inArtifact.Path
	refused(t, inArtifact, "may not use git")
}

func TestChartFromGitReadsOnlyItsRepository(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	outside := t.TempDir()
	testenv.WriteFiles(t, outside, map[string]string{"a.yaml": oneConfigMap + "outside\n"})
	repository := fixture.NewGitRepository(t, map[string]string{"web/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}", "plain/README": ""})
	for link, target := range map[string]string{"web/templates": outside, "plain/a.yaml": outside + "/a.yaml", "link": outside} {
		if err := os.Symlink(target, filepath.Join(repository.Dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	repository.Commit(nil)
	for _, path := range []string{"web", "plain", "link"} {
		_, err := attempt(t, project(t, "releases: [{name: web, chart: 'git::"+repository.URL+"@"+path+"'}]\n"))
		if !errors.Is(err, render.ErrOutsideArtifact) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestPatchedReleaseKeepsItsMasksAndHooks(t *testing.T) {
	request := project(t, "-- helmfile.yaml.gotmpl --\n"+appRelease+addsEnv+`{{ .Values.token | sha256sum | quote }}
    values: [{kept: {{ .Values.token }}}]
    transformers:
      - {apiVersion: builtin, kind: PrefixSuffixTransformer, metadata: {name: p}, prefix: x-, fieldSpecs: [{path: metadata/name}]}
`+appChart)
	request.SensitiveVars = map[string]any{"token": "canary-7Hq2xW"}
	result := rendered(t, request)
	web := itemOfKind(t, result, "Deployment")
	const env = "/spec/template/spec/containers/0/env/"
	same(t, []object.Pointer{env + "0/value", env + "1/value"}, object.Differences(web.Object, web.SecretShadow))
	same(t, "app/templates/all.yaml", web.Source)
	same(t, &render.Hook{Phases: []render.Phase{render.PreInstall}, DeleteBefore: true}, itemOfKind(t, result, "Job").Hook)
}

func TestGeneratedValueInAPatchIsMaskedAndStays(t *testing.T) {
	request := project(t, "-- helmfile.yaml.gotmpl --\n"+appRelease+addsEnv+"{{ randAlpha 20 }}\n"+appChart)
	first := rendered(t, request)
	web := itemOfKind(t, first, "Deployment")
	if web.SecretShadow == nil && web.GeneratedShadow == nil {
		t.Error("the value is not masked")
	}
	request.Release = func(render.ReleaseID) render.ReleaseState {
		return render.ReleaseState{Revision: 1, Generated: first.Groups[0].Release.Generated}
	}
	same(t, web.Object, itemOfKind(t, rendered(t, request), "Deployment").Object)
}

func TestPatchMayNameACRDThatIsLeftOut(t *testing.T) {
	request := project(t, appRelease+"    strategicMergePatches:\n      - {apiVersion: apiextensions.k8s.io/v1, "+
		"kind: CustomResourceDefinition, metadata: {name: widgets.example.com, labels: {a: b}}}\n"+appChart)
	same(t, 3, len(allItems(rendered(t, request))))
	request.Manifest.Helmfile.IncludeCRDs = true
	same(t, "b", itemOfKind(t, rendered(t, request), object.CRD.Kind).Object.Text("metadata", "labels", "a"))
}

func TestChartDoesNotSeeItsPatchesAmongItsValues(t *testing.T) {
	wantValues(t, rendered(t, project(t, oneRelease+
		"    strategicMergePatches: [{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {more: a}}]\n")), "{}")
}

func TestDirectoryAsChartIsDecryptedMaskedAndHasHooks(t *testing.T) {
	const head = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n  annotations: {helm.sh/hook: pre-upgrade}\n"
	request := project(t, "releases: [{name: web, chart: ./plain}]\n-- plain/a.yaml --\n"+
		fixture.NewSOPS(t).Use().EncryptData(head+"stringData: {a: canary-7Hq2xW}\n")+
		"-- plain/b.yaml.gotmpl --\n"+oneConfigMap+"b\ndata: {a: {{ .Values.pin | quote }}, b: plain}\n")
	request.SensitiveVars = map[string]any{"pin": "1234"}
	result := rendered(t, request)
	db, b := itemOfKind(t, result, "Secret"), itemOfKind(t, result, "ConfigMap")
	same(t, "canary-7Hq2xW", db.Object.Text("stringData", "a"))
	same(t, []render.Phase{render.PreUpgrade}, db.Hook.Phases)
	same(t, "plain/a.yaml", db.Source)
	same(t, []object.Pointer{"/data/a"}, object.Differences(b.Object, b.SecretShadow))
}

func TestBadPatchOrDirectoryGetsAClearError(t *testing.T) {
	const ofDirectory = "releases: [{name: web, chart: ./dir}]\n"
	for text, want := range map[string]string{
		appRelease + "    strategicMergePatches: [{apiVersion: v1, kind: Pod, metadata: {name: absent}}]\n": "do not apply",
		appRelease + "    strategicMergePatches: [{spec: {}}]\n":                                            "helmfile.yaml:4: this document needs a kind",
		appRelease + "    strategicMergePatches: [absent.yaml]\n":                                           `no file matches "absent.yaml"`,
		appRelease + "    jsonPatches: [{patch: [{op: remove, path: /a}]}]\n":                               "needs a target",
		appRelease + "    transformers: [{apiVersion: example.com/v1, kind: Run, metadata: {name: a}}]\n":   "plugins disabled",
		appRelease + "    transformers: [t.yaml]\n-- t.yaml --\na: ENC[AES256_GCM,data:AAAA,type:str]\n":    "t.yaml is encrypted with SOPS",
		appRelease + "    dependencies: [{chart: ./absent}]\n":                                              "absent",
		appRelease + "    dependencies: [{chart: ./echo, alias: 'a b'}]\n":                                  "the dependency ./echo",
		ofDirectory + "-- dir/README --\n":                                                                  "dir is no chart",
		ofDirectory + "-- dir/a.yaml --\n" + oneConfigMap + "a\ndata:\n\ta: b\n":                            "dir/a.yaml: line 6: invalid YAML",
		ofDirectory + "-- dir/kustomization.yaml --\nresource: []\n":                                        "dir/kustomization.yaml: line 1",
	} {
		refused(t, project(t, text+appChart), want)
	}
}
