package plan_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	admission "k8s.io/api/admission/v1"
	"k8s.io/utils/ptr"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// webhook admits everything with a JSON patch, and returns its URL and CA bundle.
func webhook(t *testing.T, patch string) (url, bundle string) {
	t.Helper()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admission.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		review.Response = &admission.AdmissionResponse{
			UID: review.Request.UID, Allowed: true, Patch: []byte(patch), PatchType: ptr.To(admission.PatchTypeJSONPatch),
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review) // The API server reports a broken answer.
	}))
	t.Cleanup(server.Close)
	return server.URL, encoded(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
}

// mutator sends the writes of one resource in the Case's namespace to a webhook.
func mutator(url, bundle, resource string) string {
	return fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: NS_}
webhooks:
  - name: mutate.example.org
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: %q, caBundle: %q}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NS_}}
    rules: [{apiGroups: ["*"], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [%s]}]`, url, bundle, resource)
}

// touch makes objects look changed, so that a refresh has to compare them field by field.
func touch(c *scenario.Case, objects ...string) {
	c.T.Helper()
	c.Kubectl(append(append([]string{"-n", "NS_", "annotate", "--overwrite"}, objects...), "touched=yes")...)
}

const rewritten = `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, annotations: null, labels: {}, creationTimestamp: null}
spec:
  serviceName: db
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}, annotations: {empty: null}, creationTimestamp: null}
    spec:
      hostNetwork: false
      nodeSelector: {}
      tolerations: []
      affinity: null
      containers:
        - name: main
          image: db:1
          env: []
          args: null
          ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]
          resources: {requests: {cpu: 0.5, memory: 1024Mi}, limits: {cpu: 1}}
        - name: side
          image: side:1
          env: [{name: EMPTY, value: ""}, {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
      volumes: [{name: scratch, emptyDir: {}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}
status: {replicas: 7}
---
{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {clusterIP: "", selector: {app: db}, ports: [{port: 53, nodePort: null}]}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: db}, spec: {podSelector: {}, ingress: [{ports: [{port: 53}]}], egress: []}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: db}, spec: {hard: {requests.storage: 10240Mi}}}`

func TestWhatTheServerRewritesIsNoDrift(t *testing.T) {
	c := scenario.New(t)
	url, bundle := webhook(t, `[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"mirror/db:1"},
		{"op":"add","path":"/spec/template/spec/tolerations","value":[{"key":"injected","operator":"Exists"}]}]`)
	c.KubectlWith(scenario.Namespace+"\n---\n"+mutator(url, bundle, "statefulsets"), "create", "-f", "-")
	c.Eventually("the webhook is called", func() bool {
		probe := strings.Replace(scenario.Deployment("probe", "probe"), "Deployment", "StatefulSet", 1)
		return strings.Contains(c.KubectlWith(probe, "-n", "NS_", "create", "--dry-run=server", "-o", "yaml", "-f", "-"), "mirror/db")
	})
	c.Stack()
	c.App(rewritten, scenario.ConfigMap("flags", "1"))
	c.Converge()
	const db = "StatefulSet.apps/NS_/db"
	holds(c, db, imageOfMain, "mirror/db:1")
	holds(c, db, "/spec/template/spec/containers/0/resources/requests/cpu", "500m")
	holds(c, db, "/spec/template/spec/volumes/0/emptyDir", map[string]any{})

	touch(c, "service/db", "networkpolicy/db", "resourcequota/db")
	c.Kubectl("-n", "NS_", "patch", "statefulset/db", "-p", `{"spec":{"minReadySeconds":1}}`)
	c.PlanEmpty()
	c.Edit("app/objects.yaml", `value: "1"`, `value: "2"`)
	c.Apply()
	wroteOnly(c, "configmaps/flags")

	// A rewritten field is still watched, and an edit beside the claim templates recreates nothing.
	c.Kubectl("-n", "NS_", "set", "resources", "statefulset/db", "-c", "main", "--requests=cpu=600m")
	c.Edit("app/objects.yaml", "side:1", "side:2")
	c.Plan().Saying(`"600m" -> 0.5`, `"side:1" -> "side:2"`).NotSaying("mirror/db", "recreate")
	c.Converge(scenario.PlanFile)
	holds(c, db, "/spec/template/spec/containers/0/resources/requests/cpu", "500m")
}

func TestFieldsThatControllersFillAreLeftToThem(t *testing.T) {
	c := scenario.New(t)
	url, bundle := webhook(t, "[]")
	const (
		role  = "ClusterRole.rbac.authorization.k8s.io/NS_"
		hooks = "MutatingWebhookConfiguration.admissionregistration.k8s.io/NS_"
	)
	c.Stack()
	c.App(scenario.Deployment("web", "web:1"), mutator(url, "Cg==", "nothings"),
		`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 1, maxReplicas: 5}}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS_},
  aggregationRule: {clusterRoleSelectors: [{matchLabels: {into: NS_}}]}, rules: []}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS_-part, labels: {into: NS_}},
  rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`)
	c.Apply()
	c.Kubectl("-n", "NS_", "scale", "deployment/web", "--replicas=3")
	c.Kubectl("patch", "mutatingwebhookconfiguration/NS_", "--type=json", "--field-manager=injector",
		"-p", `[{"op":"replace","path":"/webhooks/0/clientConfig/caBundle","value":"`+bundle+`"}]`)
	c.Eventually("the rules are aggregated", func() bool { return len(c.Get(role).Items("rules")) == 1 })
	c.PlanEmpty()

	c.Write("app/kustomization.yaml", "resources: [objects.yaml]\ncommonAnnotations: {edited: all}\n")
	c.Plan().NotSaying("replicas", "caBundle")
	c.Converge(scenario.PlanFile)
	for _, key := range []string{web, role, hooks} {
		holds(c, key, "/metadata/annotations/edited", "all")
	}
	holds(c, web, "/spec/replicas", int64(3))
	holds(c, hooks, "/webhooks/0/clientConfig/caBundle", bundle)
	holds(c, role, "/rules/0/verbs", []any{"get"})

	// With the autoscaler gone, the source's number counts again.
	c.Edit("app/objects.yaml", "kind: Deployment, name: web}", "kind: Deployment, name: other}")
	c.Apply()
	c.Plan().Saying("replicas = 3 -> 1")
}

func TestHandEditsShowAsDriftAndAreRepaired(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	large := strings.Repeat("x", 10_000)
	c.App(scenario.Deployment("web", "web:1"), scenario.Service("web"), scenario.Secret("db", "right-password"),
		scenario.ConfigMap("large", large), scenario.ConfigMap("untouched", "1"),
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: flags, labels: {tier: gold}}, data: {one: a, two: b}}")
	c.Apply()
	c.Kubectl("-n", "NS_", "scale", "deployment/web", "--replicas=3")
	c.Kubectl("-n", "NS_", "set", "image", "deployment/web", "main=web:by-hand")
	c.Kubectl("-n", "NS_", "delete", "service/web")
	c.Kubectl("-n", "NS_", "patch", "secret/db", "-p", `{"stringData":{"password":"wrong-password"}}`)
	c.Kubectl("-n", "NS_", "patch", "configmap/large", "-p", `{"data":{"value":"`+large+`y"}}`)
	c.Kubectl("-n", "NS_", "patch", "configmap/flags", "-p", `{"metadata":{"labels":null},"data":{"two":null,"foreign":"stays"}}`)
	touch(c, "configmap/untouched")

	c.Plan().Saying("replicas = 3 -> 1", `"web:by-hand" -> "web:1"`, `+ "Service/NS_/web"`, `"(changed)" -> "(sensitive #2)"`,
		`+ two = "b"`, `+ tier = "gold"`, `~ "ConfigMap/NS_/large"`).
		NotSaying("wrong-password", encoded("wrong-password"), encoded("right-password"), "foreign", "untouched", large[:200])
	c.Apply(scenario.PlanFile)
	wroteOnly(c, "deployments/web", "services/web", "secrets/db", "configmaps/large", "configmaps/flags")
	holds(c, web, "/spec/replicas", int64(1))
	holds(c, web, imageOfMain, "web:1")
	holds(c, "Service/NS_/web", "/spec/ports/0/port", int64(80))
	holds(c, "Secret/NS_/db", "/data/password", encoded("right-password"))
	holds(c, "ConfigMap/NS_/large", "/data/value", large)
	holds(c, "ConfigMap/NS_/flags", "/data", map[string]any{"one": "a", "two": "b", "foreign": "stays"})
	c.PlanEmpty()
}

func TestAKeyThatLeavesStringDataLeavesTheSecret(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.App("{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {user: admin, password: pw}}",
		"{apiVersion: v1, kind: Secret, metadata: {name: last}, stringData: {only: one}}")
	c.Apply()
	c.Edit("app/objects.yaml", ", password: pw", "")
	c.Edit("app/objects.yaml", "only: one", "")
	c.Converge().Saying(`- password = "(sensitive #1)"`)
	holds(c, "Secret/NS_/db", "/data", map[string]any{"user": encoded("admin")})
	holds(c, "Secret/NS_/last", "/data", nil)
}

func TestIgnoredFieldsAreSetAtCreationAndThenLeftToOthers(t *testing.T) {
	c := scenario.New(t)
	ignore := `ignore_fields = [
  { target = "Deployment.apps/*", paths = ["/spec/replicas", "/spec/template/spec/containers/*/image"] },
  { target = "Secret/*", paths = ["/data/password"] },
  { target = "Role.rbac.authorization.k8s.io/*", paths = ["/rules/0/verbs"] },
  { target = "Service/NS_/none", paths = ["/spec"] },
]`
	c.Stack(ignore)
	c.App(scenario.Deployment("web", "web:1"), scenario.Secret("db", "initial"),
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`)
	c.Apply().Saying(`ignore_fields[3]: the target "Service/NS_/none" matches no object`)
	holds(c, web, imageOfMain, "web:1")
	c.Kubectl("-n", "NS_", "scale", "deployment/web", "--replicas=2")
	c.Kubectl("-n", "NS_", "set", "image", "deployment/web", "main=web:deployed")
	c.Kubectl("-n", "NS_", "patch", "secret/db", "-p", `{"stringData":{"password":"rotated"}}`)
	c.Kubectl("-n", "NS_", "patch", "role/reader", "--type=json", "-p", `[{"op":"add","path":"/rules/0/verbs/-","value":"list"}]`)
	// Nor is an edit of their source a change.
	c.Edit("app/objects.yaml", "web:1", "web:2")
	c.Edit("app/objects.yaml", "initial", "edited")
	c.PlanEmpty()

	c.Write("app/kustomization.yaml", "resources: [objects.yaml]\ncommonAnnotations: {edited: all}\n")
	c.Edit("app/objects.yaml", "[pods]", "[services]")
	c.Converge()
	holds(c, web, "/metadata/annotations/edited", "all")
	holds(c, web, "/spec/replicas", int64(2))
	holds(c, web, imageOfMain, "web:deployed")
	holds(c, "Secret/NS_/db", "/data/password", encoded("rotated"))
	holds(c, "Role.rbac.authorization.k8s.io/NS_/reader", "/rules/0",
		map[string]any{"apiGroups": []any{""}, "resources": []any{"services"}, "verbs": []any{"get", "list"}})

	// Once the rules go, the plan names what the apply takes back, and the restart that this may be.
	c.Edit("app/objects.yaml", "web:2", "web:1")
	c.Stack()
	c.Plan().Saying(web+": /spec/replicas is no longer ignored", "Secret/NS_/db: /data/password is no longer ignored")
	same(c, "disruptions", c.Planned().Disruptions, map[string]string{c.Expand(web): "restart"})
	c.Converge(scenario.PlanFile)
	holds(c, web, "/spec/replicas", int64(1))
	holds(c, web, imageOfMain, "web:1")
	holds(c, "Secret/NS_/db", "/data/password", encoded("edited"))
}
