package sandbox

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

func configMaps(config *rest.Config) dynamic.ResourceInterface {
	return dynamic.NewForConfigOrDie(config).Resource(schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}).Namespace("default")
}

func create(ctx context.Context, client dynamic.ResourceInterface, name string, dryRun ...string) error {
	configMap := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap"}}
	configMap.SetName(name)
	_, err := client.Create(ctx, configMap, metav1.CreateOptions{DryRun: dryRun})
	return err
}

func TestProxy(t *testing.T) {
	t.Parallel()
	c := StartForTest(t, Options{})
	direct := configMaps(c.RESTConfig())

	failed := func(err error) bool { return err != nil }
	for name, test := range map[string]struct {
		fault  Fault
		check  func(error) bool
		stored bool
	}{
		"none":         {Fault{}, func(err error) bool { return err == nil }, true},
		"forbidden":    {Fault{Status: http.StatusForbidden}, apierrors.IsForbidden, false},
		"unauthorized": {Fault{Status: http.StatusUnauthorized}, apierrors.IsUnauthorized, false},
		"error-after":  {Fault{Status: http.StatusInternalServerError, AfterServer: true}, apierrors.IsInternalError, true},
		"reset":        {Fault{Reset: true}, failed, false},
		"reset-after":  {Fault{Reset: true, AfterServer: true}, failed, true},
	} {
		t.Run(name, func(t *testing.T) {
			p := ProxyForTest(t, c)
			p.SetHook(func(Request) Fault { return test.fault })
			if err := create(t.Context(), configMaps(p.RESTConfig()), name); !test.check(err) {
				t.Errorf("unexpected outcome: %v", err)
			}
			if _, err := direct.Get(t.Context(), name, metav1.GetOptions{}); (err == nil) != test.stored {
				t.Errorf("want stored = %v, got error %v", test.stored, err)
			}
		})
	}

	t.Run("a hang lasts until the caller leaves", func(t *testing.T) {
		p := ProxyForTest(t, c)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		p.SetHook(func(Request) Fault {
			return Fault{Hang: true, Do: func() { time.AfterFunc(50*time.Millisecond, cancel) }}
		})
		if err := create(ctx, configMaps(p.RESTConfig()), "hang"); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
	})

	t.Run("a 429 invites a retry, and a dry run is no write", func(t *testing.T) {
		p := ProxyForTest(t, c)
		p.SetHook(func(r Request) Fault {
			if r.Number == 1 {
				return Fault{Status: http.StatusTooManyRequests}
			}
			return Fault{}
		})
		err := create(t.Context(), configMaps(p.RESTConfig()), "dry", metav1.DryRunAll)
		if err != nil || len(p.Requests()) != 2 || len(p.Writes()) != 0 {
			t.Fatalf("error %v, requests %v", err, p.Requests())
		}
	})

	t.Run("a watch streams", func(t *testing.T) {
		watch, err := configMaps(ProxyForTest(t, c).RESTConfig()).Watch(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=watched"})
		if err != nil {
			t.Fatal(err)
		}
		defer watch.Stop()
		if err := create(t.Context(), direct, "watched"); err != nil {
			t.Fatal(err)
		}
		if event := <-watch.ResultChan(); event.Type != "ADDED" {
			t.Fatalf("got %v", event)
		}
	})

	t.Run("callers keep their own rights", func(t *testing.T) {
		p := ProxyForTest(t, c)
		user, err := c.NewUser()
		if err != nil {
			t.Fatal(err)
		}
		rule := rbacv1.PolicyRule{Verbs: []string{"list"}, APIGroups: []string{""}, Resources: []string{"configmaps"}}
		if err := c.Grant(t.Context(), user, "default", rule); err != nil {
			t.Fatal(err)
		}
		reader := configMaps(p.As(user).RESTConfig())
		if _, err := reader.List(t.Context(), metav1.ListOptions{}); err != nil {
			t.Error(err)
		}
		if err := create(t.Context(), reader, "denied"); !apierrors.IsForbidden(err) {
			t.Errorf("a reader's write: %v", err)
		}
		certified := p.RESTConfig()
		certified.BearerToken, certified.CertData, certified.KeyData = "", []byte(c.ClientCertificate), []byte(c.ClientKey)
		if err := create(t.Context(), configMaps(certified), "certified"); err != nil {
			t.Error(err)
		}
	})
}
