package adoption_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

const syncedAt = `{"gitCommitHash":"","lastSyncedAt":"2031-03-09T07:05:00Z"}`

// The two spellings of a state key that the Tazuna CLI has used, for the characters that these tests need.
var (
	currentKeys = strings.NewReplacer("/", "__", "_", "_x5f", ":", "_x3a")
	olderKeys   = strings.NewReplacer("/", "__")
)

// cliApply does what the Tazuna CLI's apply does for a manifest whose
// defaultNamespace is the Case's, and returns the entries that it saves.
func cliApply(c *scenario.Case, keys *strings.Replacer, manifest string, documents ...string) map[string]any {
	c.T.Helper()
	data := map[string]any{}
	for _, document := range documents {
		var o object.Object
		if err := yaml.Unmarshal([]byte(c.Expand(document)), &o); err != nil {
			c.T.Fatal(err)
		}
		o.SetMeta("namespace", c.Name)
		text, err := json.Marshal(o)
		if err != nil {
			c.T.Fatal(err)
		}
		if o.Kind() == "Job" || o.Kind() == "Secret" {
			c.KubectlWith(string(text), "create", "--field-manager=tazuna", "-f", "-")
		} else {
			c.KubectlWith(string(text), "apply", "--server-side", "--field-manager=tazuna", "--force-conflicts", "-f", "-")
		}
		group, version := object.SplitAPIVersion(o.APIVersion())
		key := strings.Join([]string{manifest, group, version, o.Kind(), c.Name, o.Name()}, "/")
		data[keys.Replace(key)] = fmt.Sprintf(`{"contentHash":"%x"}`, sha256.Sum256(text))
	}
	cliSave(c, manifest, data)
	return data
}

// cliSave replaces the whole data of a manifest's ConfigMap, as the CLI does.
func cliSave(c *scenario.Case, manifest string, entries map[string]any) {
	c.T.Helper()
	if c.Find("Namespace/NS_-state") == nil {
		c.Kubectl("create", "namespace", "NS_-state")
	}
	configMap, verb := c.Find("ConfigMap/NS_-state/tazuna-state-"+manifest), "replace"
	if configMap == nil {
		configMap, verb = object.Object{"apiVersion": "v1", "kind": "ConfigMap"}, "create"
		configMap.SetMeta("name", "tazuna-state-"+manifest)
	}
	data := object.Object(entries).Clone()
	data["_metadata"] = syncedAt
	configMap["data"] = data
	c.KubectlWith(configMap.JSON(), verb, "--field-manager=tazuna", "-n", "NS_-state", "-f", "-")
}

// cliEntries returns a state ConfigMap's entries, and fails if it has anything that the CLI would trip over.
func cliEntries(c *scenario.Case, key string) map[string]any {
	c.T.Helper()
	configMap := c.Get(key)
	data := configMap.Map("data")
	metadata := regexp.MustCompile(`^\{"gitCommitHash":"[0-9a-f]*","lastSyncedAt":"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"\}$`)
	if !metadata.MatchString(configMap.Text("data", "_metadata")) {
		c.T.Fatalf("%s: _metadata is %q", key, data["_metadata"])
	}
	delete(data, "_metadata")
	entry := regexp.MustCompile(`^\{"contentHash":"[0-9a-f]{64}"\}$`)
	for name := range data {
		if !entry.MatchString(configMap.Text("data", name)) {
			c.T.Fatalf("%s: %s is %q", key, name, data[name])
		}
	}
	return data
}

func role(name string) string {
	return fmt.Sprintf("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %q}, "+
		"rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}", name)
}

func TestWhatTheCLIAppliedIsAdoptedWithNoRestart(t *testing.T) {
	for name, keys := range map[string]*strings.Replacer{"current keys": currentKeys, "older keys": olderKeys} {
		t.Run(name, func(t *testing.T) {
			c := scenario.New(t)
			documents := []string{web("{name: A, value: '1'}"), scenario.Service("web"), scenario.Job("migrate", "migrate:1"), role("NS_-pod_reader")}
			secret := scenario.Secret("db", "one")
			saved := cliApply(c, keys, "app", append([]string{scenario.Namespace, secret, scenario.ConfigMap("flags", "cli"), role("NS_-old_reader")}, documents...)...)
			unchanged, running := c.Pin("Job.batch/NS_/migrate", "Service/NS_/web", "Secret/NS_/db"), notRestarted(c)

			c.App(append(documents, secret, scenario.ConfigMap("flags", "here"))...)
			c.Stack("allow_restart = []")
			c.Plan().Saying("adopt Deployment.apps/NS_/web", "adopt ConfigMap/NS_/flags: it renders differently here, at /data/value").
				NotSaying("NS_/web: it renders", "NS_/db: it renders", "NS_/migrate: it", "reader: it renders", "Namespace/NS_: it")
			const leftover = "ClusterRole.rbac.authorization.k8s.io/NS_-old_reader"
			c.Apply(scenario.PlanFile).Saying(leftover + " is in the Tazuna CLI's state")
			c.Get(leftover)
			c.Plan().Saying("delete " + leftover)
			c.Converge(scenario.PlanFile)
			c.Absent(leftover)
			unchanged()
			running()

			ours := cliEntries(c, "ConfigMap/NS_-state/tazuna-state-app")
			for key, hash := range saved {
				key = strings.Replace(key, "pod_reader", "pod_x5freader", 1)
				differs := strings.HasSuffix(key, "__db") || strings.HasSuffix(key, "__flags")
				if !strings.Contains(key, "-old_") && (ours[key] == nil || (ours[key] != hash) != differs) {
					t.Errorf("%s is %v here, and %v under the CLI", key, ours[key], hash)
				}
			}
			if len(ours) != len(saved)-1 {
				t.Errorf("the entries are %v", ours)
			}
		})
	}
}

func TestTheCLICanReadOurStateAndSaveOverIt(t *testing.T) {
	c := alone(t)
	c.Manifests("{name: shop, type: kustomize, path: shop, kustomize: {defaultNamespace: store}}", "{name: rbac, type: kustomize, path: rbac}",
		"{name: base, type: kustomize, path: base}", "{name: creds, type: genesissecret, path: creds.yaml}")
	c.Kustomization("base", "{apiVersion: v1, kind: Namespace, metadata: {name: store}}", `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: banners.demo.example.org}
spec:
  group: demo.example.org
  scope: Namespaced
  names: {kind: Banner, plural: banners}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`)
	c.Kustomization("shop", "{apiVersion: v1, kind: ConfigMap, metadata: {name: flags, creationTimestamp: null}, data: {mode: 'on'}}",
		"{apiVersion: demo.example.org/v1, kind: Banner, metadata: {name: top}, spec: {text: 'a<b & café 日本', width: 1200000}, status: {shown: true}}")
	c.Kustomization("rbac", role("system:shop_reader"))
	c.Write("creds.yaml", "spec:\n  static: {USER: demo}\n  outputs: [{kubernetesSecret: {name: db, namespace: store}}]\n")
	c.Stack()
	c.Edit("main.tf", `state_namespace = "NS_-state"`, "")
	const commit = "0123456789abcdef0123456789abcdef01234567"
	c.Write(".git/HEAD", commit+"\n")
	c.Apply()

	expect := func(manifest string, hashes map[string]string) {
		t.Helper()
		want := map[string]any{}
		for key, hash := range hashes {
			want[key] = `{"contentHash":"` + hash + `"}`
		}
		if diff := cmp.Diff(want, cliEntries(c, "ConfigMap/tazuna/tazuna-state-"+manifest)); diff != "" {
			t.Errorf("%s: %s", manifest, diff)
		}
	}
	expect("shop", map[string]string{
		"shop____v1__ConfigMap__store__flags":            "a4a31722a75aec005eee63f624e2323491b4d2d6b57e7c6f663ed8aedc80cf1c",
		"shop__demo.example.org__v1__Banner__store__top": "1892808005aa3260d42bec30f62164b92bea103e764f2e28649392478eaa24bb",
	})
	expect("rbac", map[string]string{
		"rbac__rbac.authorization.k8s.io__v1__ClusterRole__system_x3ashop_x5freader": "e9ea45a7be1ff5e15ebbede4c8b25a7992611d806423c2902df7b302ffd998db",
	})
	hash, _ := cliEntries(c, "ConfigMap/tazuna/tazuna-state-creds")["creds____v1__Secret__store__db"].(string)
	if hash == "" || strings.Contains(hash, "e904a6db7902294dc7739bb61dded4826baea3841319439a904e13d64cf53052") {
		t.Errorf("the Secret's entry is %q: it must exist, and not test a guess", hash)
	}
	if metadata := c.Get("ConfigMap/tazuna/tazuna-state-shop").Text("data", "_metadata"); !strings.Contains(metadata, commit) {
		t.Errorf("_metadata is %s", metadata)
	}
	flags := c.Get("ConfigMap/store/flags")
	managers := flags.Items("metadata", "managedFields")
	if len(managers) != 1 || managers[0].Text("manager") != "tazuna" || flags.Map("metadata", "labels") != nil || flags.Map("metadata", "annotations") != nil {
		t.Errorf("the object has marks that the CLI would not leave: %s", flags.JSON())
	}

	// The CLI saves a state that has forgotten an object. We still prune it.
	c.Kubectl("patch", "configmap", "tazuna-state-shop", "-n", "tazuna", "--type=json", "-p", fmt.Sprintf(`[{"op":"replace","path":"/data","value":{"_metadata":%q}}]`, syncedAt))
	c.PlanEmpty()
	c.Kustomization("shop", "{apiVersion: v1, kind: ConfigMap, metadata: {name: flags}, data: {mode: 'on'}}")
	c.Edit("tazuna.yaml", "path: rbac", "path: rbac, kustomize: {defaultNamespace: store}")
	unchanged := c.Pin("ClusterRole.rbac.authorization.k8s.io/system:shop_reader")
	c.Converge()
	unchanged()
	c.Absent("Banner.demo.example.org/store/top")
	expect("shop", map[string]string{"shop____v1__ConfigMap__store__flags": "a4a31722a75aec005eee63f624e2323491b4d2d6b57e7c6f663ed8aedc80cf1c"})
	expect("rbac", map[string]string{
		"rbac__rbac.authorization.k8s.io__v1__ClusterRole__store__system_x3ashop_x5freader": "57a20048146427cc53074b26c333e6243560cf264c73fe445e1ea78d032ad2e5",
	})
}
