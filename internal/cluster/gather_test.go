package cluster_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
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

func TestOnlyExpectedCRDsAreTakenFromTheWatchCache(t *testing.T) {
	const crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	ctx, proxy := t.Context(), sandbox.ProxyForTest(t, sandbox.StartForTest(t, sandbox.Options{}))
	client, err := cluster.New(cluster.Connection{ConfigContent: proxy.Kubeconfig()}, 0)
	if err != nil {
		t.Fatal(err)
	}
	var refs []object.Ref
	for i := range 70 {
		text := strings.NewReplacer(scenario.Placeholder, fmt.Sprint("group", i)).Replace(scenario.WidgetCRD(""))
		objects, _, err := object.Decode([]byte(text))
		if isMissing := i == 0; err == nil && !isMissing {
			_, err = client.Apply(ctx, objects[0], cluster.Commit)
		}
		if err != nil {
			t.Fatal(err)
		}
		refs = append(refs, object.RefOf(objects[0]))
	}
	missing, unexpected := refs[0], refs[1]
	// Discovery follows the watch cache, so the cache then has every CRD.
	if err := client.WaitServed(ctx, object.Type{Group: "group69.example.org", Kind: "Widget"}, "v1"); err != nil {
		t.Fatal(err)
	}
	proxy.Clear()
	metas, err := client.SurveyExpecting(ctx, refs, func(key object.Key, _ *object.Meta) bool { return key != unexpected.Key })
	if err != nil || len(metas) != len(refs)-1 || metas[missing.Key] != nil {
		t.Fatalf("found %d of %d CRDs: %v", len(metas), len(refs)-1, err)
	}
	wantRequests := func(fromCache ...string) {
		t.Helper()
		var got []string
		for _, request := range proxy.Requests() {
			got = append(got, request.Path+" "+request.Query.Get("resourceVersion"))
		}
		want := slices.Concat(fromCache, []string{crds + "/" + missing.Name + " ", crds + "/" + unexpected.Name + " "})
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("the requests are %q, want %q", got, want)
		}
		proxy.Clear()
	}
	wantRequests(crds + " 0")

	whole, err := client.GetAllExpecting(ctx, refs, func(crd object.Object) bool { return crd.Key() != unexpected.Key })
	if err != nil || len(whole) != len(refs)-1 || whole[missing.Key] != nil {
		t.Fatalf("got %d of %d whole CRDs: %v", len(whole), len(refs)-1, err)
	}
	var oneByOne []string
	for _, ref := range refs {
		oneByOne = append(oneByOne, crds+"/"+ref.Name+" 0")
	}
	wantRequests(oneByOne...)
}
