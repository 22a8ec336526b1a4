package cluster

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

func TestAKindIsServedByTheResourceThatStoresIt(t *testing.T) {
	processed := metav1.APIResource{Name: "processedtemplates", Kind: "Template", Namespaced: true, Verbs: []string{"create"}}
	stored := metav1.APIResource{Name: "templates", Kind: "Template", Namespaced: true, Verbs: []string{"create", "delete", "get", "patch"}}
	status := metav1.APIResource{Name: "templates/status", Kind: "Template", Namespaced: true, Verbs: []string{"get", "patch"}}
	want := &kinds.Served{Resource: "templates", Namespaced: true, Versions: []string{"v1"}, StatusVersions: []string{"v1"}, Stored: true}
	for _, resources := range [][]metav1.APIResource{{processed, stored, status}, {status, stored, processed}} {
		catalog := &kinds.Catalog{Kinds: map[object.Type]*kinds.Served{}}
		addResources(catalog, "template.openshift.io", "v1", &metav1.APIResourceList{GroupVersion: "template.openshift.io/v1", APIResources: resources})
		if diff := cmp.Diff(want, catalog.Kinds[object.Type{Group: "template.openshift.io", Kind: "Template"}]); diff != "" {
			t.Errorf("with %s first (-want +got):\n%s", resources[0].Name, diff)
		}
	}
}
