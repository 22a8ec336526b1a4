package faults_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// flaky makes the first of each kind of request fail, with each of the faults in turn.
func flaky(c *scenario.Case, faults ...sandbox.Fault) {
	var mu sync.Mutex
	seen := map[string]bool{}
	c.Proxy.SetHook(func(r sandbox.Request) sandbox.Fault {
		mu.Lock()
		defer mu.Unlock()
		if seen[r.String()] {
			return sandbox.Fault{}
		}
		seen[r.String()] = true
		return faults[len(seen)%len(faults)]
	})
}

func TestTransientFaultsAreRetried(t *testing.T) {
	t.Parallel()
	for name, faults := range map[string][]sandbox.Fault{
		"refused":     {{Status: 500}, {Status: 503}, {Reset: true}, {Status: 502}, {Status: 429}},
		"answer lost": {{Status: 504, AfterServer: true}, {Reset: true, AfterServer: true}},
	} {
		t.Run(name, func(t *testing.T) {
			c := scenario.New(t)
			c.Stack()
			c.App(scenario.ConfigMap("a", "1"), scenario.Secret("b", "hunter2hunter2"), scenario.Job("once", "job:1"))
			flaky(c, faults...)
			c.Apply()
			same := c.Pin(configMap("a"))

			c.App(scenario.ConfigMap("a", "2"), scenario.Job("once", "job:2"))
			flaky(c, faults...)
			c.Converge()
			same()
			holds(c, "Job.batch/NS_/once", "/spec/template/spec/containers/0/image", "job:2")
			c.Absent("Secret/NS_/b", lease)

			flaky(c, faults...)
			c.Destroy("-refresh=false")
			c.Absent(configMap("a"), receipt, lease)
		})
	}
}

func TestOnlyADefiniteNotFoundMeansGone(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.App(configMaps("a")...)
	c.Apply()
	under := func(path string) match {
		return func(r sandbox.Request) bool { return strings.Contains(r.Path, c.Expand(path)) }
	}
	for _, fault := range []struct {
		path   string
		status int
	}{{"/tazuna-receipt-", 403}, {"/tazuna-receipt-", 404}, {"/NS_/configmaps", 403}, {"/NS_/configmaps", 404}} {
		inject(c, under(fault.path), sandbox.Fault{Status: fault.status})
		c.ApplyFails("-refresh-only").Saying("Cannot read stack")
	}
	mend := inject(c, sent(c, http.MethodDelete, "/configmaps/a"), sandbox.Fault{Status: 404})
	c.DestroyFails().Saying(configMap("a"), "stays recorded")
	mend()
	if c.Stored().Object(c.Expand(configMap("a"))) == nil {
		t.Fatal("the state has forgotten the object")
	}
	c.Destroy()
	c.Absent(configMap("a"))
}

// admit registers a webhook on loopback for the ConfigMaps of the Case's namespace. It denies those named "denied".
func admit(c *scenario.Case, serving func() bool) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) != nil || !serving() {
			http.Error(w, "starting", http.StatusServiceUnavailable)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: review.Request.Name != "denied" || *review.Request.DryRun, Result: &metav1.Status{Message: "not that name"},
		}
		_ = json.NewEncoder(w).Encode(review)
	}))
	c.T.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	c.KubectlWith(fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: NS_}
webhooks:
  - name: NS_.example.org
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: %q, caBundle: %s}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NS_}}
    objectSelector: {matchLabels: {checked: "yes"}}
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]`,
		server.URL, base64.StdEncoding.EncodeToString(authority)), "apply", "-f", "-")
}

func TestALateWebhookIsWaitedForAndADenialIsNot(t *testing.T) {
	c := scenario.New(t)
	checked := func(name string) string { return withMeta(scenario.ConfigMap(name, "1"), `labels: {checked: "yes"}`) }
	// It starts later than any request is retried for a plain server error.
	firstCall := sync.OnceValue(time.Now)
	admit(c, func() bool { return time.Since(firstCall()) > 17*time.Second })
	c.Stack()
	c.App(checked("a"))
	c.Apply()
	c.Get(configMap("a"))

	attempts := func(name string) int {
		return len(slices.DeleteFunc(c.Proxy.Writes(), func(r sandbox.Request) bool { return !strings.HasSuffix(r.Path, "/configmaps/"+name) }))
	}
	if attempts("a") < 2 {
		t.Fatal("the webhook never held the write up")
	}
	c.App(checked("a"), checked("denied"))
	c.ApplyFails().Saying(configMap("denied"), "not that name")
	if n := attempts("denied"); n != 1 {
		t.Fatalf("the denied object was written %d times", n)
	}
}
