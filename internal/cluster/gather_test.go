package cluster_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
)

func TestOnlyADefiniteAnswerMakesAnObjectGone(t *testing.T) {
	ctx, proxy := t.Context(), sandbox.ProxyForTest(t, sandbox.StartForTest(t, sandbox.Options{}))
	client, err := cluster.New(cluster.Connection{ConfigContent: proxy.Kubeconfig()}, 0)
	if err != nil {
		t.Fatal(err)
	}
	// The crowd sorts first, so it fills a list that has a limit.
	var ours []object.Ref
	var all []object.Object
	for i := range 130 {
		name := fmt.Sprint("crowd-", i)
		if i < 6 {
			name = fmt.Sprint("ours-", i)
		}
		o := object.Object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": name, "namespace": "kube-public"}}
		if i < 6 {
			ours = append(ours, object.RefOf(o))
		}
		if i > 0 {
			all = append(all, o)
		}
	}
	if err := cluster.Each(8, all, func(o object.Object) error { _, err := client.Apply(ctx, o, cluster.Commit); return err }); err != nil {
		t.Fatal(err)
	}
	unserved := object.Ref{Key: object.Key{Type: object.Type{Group: "example.org", Kind: "Gadget"}, Name: "a"}}

	for name, hook := range map[string]func(sandbox.Request) sandbox.Fault{
		"a list that is cut short": nil,
		"a list that is forbidden": func(r sandbox.Request) sandbox.Fault {
			if strings.HasSuffix(r.Path, "/configmaps") {
				return sandbox.Fault{Status: http.StatusForbidden}
			}
			return sandbox.Fault{}
		},
	} {
		proxy.SetHook(hook)
		metas, err := client.Survey(ctx, append(ours[:6:6], unserved))
		if err != nil || len(metas) != 5 || metas[ours[0].Key] != nil {
			t.Errorf("%s: found %d of 5 objects; error %v", name, len(metas), err)
		}
	}

	proxy.SetHook(func(r sandbox.Request) sandbox.Fault {
		if strings.Contains(r.Path, "/configmaps") {
			return sandbox.Fault{Status: http.StatusNotFound}
		}
		return sandbox.Fault{}
	})
	if _, err := client.Survey(ctx, ours); err == nil {
		t.Error("a 404 that names no object was taken for absence")
	}
}
