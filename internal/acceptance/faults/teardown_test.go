package faults_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// deletedInOrder fails unless the first DELETE of each path's ending came in this order.
func deletedInOrder(c *scenario.Case, endings ...string) {
	c.T.Helper()
	var got []string
	for _, request := range c.Proxy.Writes() {
		for _, ending := range endings {
			if request.Method == http.MethodDelete && strings.HasSuffix(request.Path, ending) && !slices.Contains(got, ending) {
				got = append(got, ending)
			}
		}
	}
	if !slices.Equal(got, endings) {
		c.T.Fatalf("the deletions were %v, want %v", got, endings)
	}
}

func TestAClaimIsDeletedAfterItsUserAndBeforeItsDriver(t *testing.T) {
	c := scenario.New(t)
	c.Stack(allowAll)
	c.Manifests("driver", "{name: app, type: kustomize, path: app, kustomize: {defaultNamespace: NS_}, dependsOn: [driver]}")
	c.Kustomization("driver", scenario.Namespace, scenario.Deployment("driver", "driver:1"))
	c.Kustomization("app", scenario.Claim("data"),
		scenario.Deployment("app", "app:1")+"\n      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]")
	c.Apply()
	c.Proxy.Clear()
	c.Destroy()
	deletedInOrder(c, "deployments/app", "persistentvolumeclaims/data", "deployments/driver")
}

func TestWhatHasAFinalizerGoesWhileItsControllerRuns(t *testing.T) {
	c := scenario.New(t)
	c.Stack(`timeouts = { delete = "3m" }`)
	c.App(scenario.Deployment("controller", "controller:1"), scenario.Service("balanced"), scenario.Secret("tracked", "a"))
	c.Apply()
	held := []string{"services/balanced", "secrets/tracked"}
	for _, resource := range held {
		c.Kubectl("-n", "NS_", "patch", resource, "--type=merge", "-p", `{"metadata": {"finalizers": ["example.org/cleanup"]}}`)
	}
	// The test stands in for the controller, which can remove a finalizer only while its Deployment exists.
	c.Proxy.Clear()
	c.Proxy.SetHook(func(request sandbox.Request) sandbox.Fault {
		for _, resource := range held {
			if request.Method == http.MethodDelete && strings.HasSuffix(request.Path, resource) && c.Find("Deployment.apps/NS_/controller") != nil {
				c.Kubectl("-n", "NS_", "patch", resource, "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
			}
		}
		return sandbox.Fault{}
	})
	c.Destroy()
	deletedInOrder(c, "services/balanced", "secrets/tracked", "deployments/controller")
}

func TestADestroyDoesNotListTheOtherStacksForEachManifest(t *testing.T) {
	const manifests = 40
	c := scenario.New(t)
	c.Stack()
	entries := []string{"m0"}
	c.Kustomization("m0", scenario.Namespace)
	for i := 1; i < manifests; i++ {
		entries = append(entries, fmt.Sprintf("{name: m%d, type: kustomize, path: m%[1]d, kustomize: {defaultNamespace: NS_}, dependsOn: [m%d]}", i, i-1))
		c.Kustomization(fmt.Sprint("m", i), scenario.ConfigMap(fmt.Sprint("m", i), "a"))
	}
	c.Manifests(entries...)
	c.Apply()
	c.Proxy.Clear()
	started := time.Now()
	c.Destroy("-refresh=false")
	// A reading is good for a second, so a slow machine is allowed more of them.
	allowed := 5 + int(time.Since(started).Seconds())
	lists := slices.DeleteFunc(c.Proxy.Requests(), func(request sandbox.Request) bool { return !strings.Contains(request.String(), "%3Dreceipt") })
	if len(lists) == 0 || len(lists) > allowed {
		t.Errorf("the receipts were listed %d times for %d manifests", len(lists), manifests)
	}
}
