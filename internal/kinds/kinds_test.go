package kinds

import (
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

func TestAKindComesAfterWhatItNeeds(t *testing.T) {
	const rbac = "rbac.authorization.k8s.io"
	for _, chain := range [][]object.Type{
		{object.Namespace, {Kind: "ServiceAccount"}, object.Secret, object.Job},
		{{Group: rbac, Kind: "Role"}, {Group: rbac, Kind: "RoleBinding"}, object.StatefulSet, {Group: "apiregistration.k8s.io", Kind: "APIService"}},
		{{Group: "storage.k8s.io", Kind: "StorageClass"}, object.Claim, object.Pod},
		{object.CRD, {Group: "example.org", Kind: "Namespace"}, {Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"}},
	} {
		for i := 1; i < len(chain); i++ {
			if Of(chain[i-1]).Stage >= Of(chain[i]).Stage {
				t.Errorf("%s does not come before %s", chain[i-1], chain[i])
			}
		}
	}
}
