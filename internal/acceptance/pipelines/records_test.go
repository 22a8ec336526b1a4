package pipelines_test

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// The stack creates the first two of these, and finds the third.
const (
	pruned    = "ConfigMap/default/NS_-pruned"
	destroyed = "ConfigMap/default/NS_-destroyed"
	found     = "ConfigMap/default/NS_-found"
)

func inDefault(c *scenario.Case, names ...string) {
	var documents []string
	for _, name := range names {
		documents = append(documents, scenario.ConfigMap("NS_-"+name, "1"))
	}
	c.Manifests("{name: app, type: kustomize, path: app, kustomize: {defaultNamespace: default}}")
	c.Kustomization("app", documents...)
}

func applyInDefault(c *scenario.Case) {
	c.T.Helper()
	c.Kubectl("create", "configmap", "NS_-found", "-n", "default")
	c.Stack()
	inDefault(c, "pruned", "destroyed", "found")
	c.Apply()
}

// deletesOnlyItsOwn checks that the stack of applyInDefault still knows which objects it created.
func deletesOnlyItsOwn(c *scenario.Case) {
	c.T.Helper()
	inDefault(c, "destroyed", "found")
	c.Converge()
	c.Absent(pruned)
	c.Destroy().Saying(found + " was released")
	c.Absent(destroyed)
	c.Get(found)
}

func TestObjectsStayTheStacksOwnAfterItsReceiptIsLost(t *testing.T) {
	c := scenario.New(t)
	applyInDefault(c)
	c.Kubectl("delete", "configmap", "tazuna-receipt-NS_", "-n", "NS_-state")
	c.Apply()
	deletesOnlyItsOwn(c)
}

// backUp returns the stack's objects and records as a backup has them, with no UID.
func backUp(c *scenario.Case, withManagers bool) (documents string) {
	for _, key := range []string{"Namespace/NS_-state", receipt, "ConfigMap/NS_-state/tazuna-state-app", pruned, destroyed, found} {
		live := c.Get(key)
		managers := live.Field("metadata", "managedFields")
		if live.DropServerFields(); withManagers && live.Key().Type != object.Namespace {
			live.SetMeta("managedFields", managers)
		}
		documents += "---\n" + live.JSON() + "\n"
	}
	return documents
}

func TestObjectsStayTheStacksOwnAfterARestoreWithNewUIDs(t *testing.T) {
	t.Parallel()
	t.Run("on their own cluster", func(t *testing.T) {
		c := scenario.New(t)
		applyInDefault(c)
		_, backup, _ := strings.Cut(backUp(c, false), "\n---\n")
		c.KubectlWith(backup, "replace", "--force", "-f", "-")
		deletesOnlyItsOwn(c)
	})
	t.Run("on a new cluster", func(t *testing.T) {
		c := scenario.New(t)
		applyInDefault(c)
		next := elsewhere(c)
		next.KubectlWith(backUp(c, true), "create", "-f", "-")
		same := next.Pin(pruned, destroyed, found)
		c.Write("kubeconfig", next.Proxy.Kubeconfig())
		c.PlanFails().Saying(otherCluster, "`terraform state rm` and apply")
		terraform(c, "state", "rm", "tazuna_stack.s")
		c.Apply()
		same()
		next.TF = c.TF
		deletesOnlyItsOwn(next)
	})
}

func TestAnotherStacksUnreadableReceiptIsAWarningThatKeepsNamespacesAndCRDs(t *testing.T) {
	// Every stack on a cluster sees the receipts, so this test has a cluster of its own.
	c := elsewhere(scenario.New(t))
	c.Stack(`allow_delete = ["*"]`)
	c.App(scenario.ConfigMap("old", "1"), scenario.WidgetCRD(""))
	c.Apply()
	same := c.Pin("Namespace/NS_", "CustomResourceDefinition.apiextensions.k8s.io/widgets.NS_.example.org")
	for name, format := range map[string]string{"damaged": "1", "later": "99"} {
		c.KubectlWith("{apiVersion: v1, kind: ConfigMap, binaryData: {content.json.gz: AAAA}, metadata: {name: tazuna-receipt-"+name+
			", namespace: default, labels: {tazuna/record: receipt}, annotations: {tazuna/parts: '1', tazuna/format: '"+format+"'}}}", "create", "-f", "-")
	}

	c.App(scenario.ConfigMap("new", "1"), scenario.WidgetCRD(""))
	c.Apply().Saying(`Stack "default/damaged" was not checked`, `Stack "default/later" was not checked`)
	c.Absent(configMap("old"))
	c.Destroy().Saying(`the receipt of stack "default/damaged" cannot be read`)
	c.Absent(configMap("new"), receipt)
	same()
}
