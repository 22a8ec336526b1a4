package plan

import (
	"encoding/base64"
	"fmt"
	"slices"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

func TestOnlyAPlaceholderBundleIsLeftToAnInjector(t *testing.T) {
	bundle := base64.StdEncoding.EncodeToString([]byte("-----BEGIN CERTIFICATE-----"))
	for _, test := range []struct {
		annotations string
		want        []object.Pointer
	}{
		{"{}", []object.Pointer{"/webhooks/0/clientConfig/caBundle"}},
		{"{cert-manager.io/inject-ca-from: a/b}", []object.Pointer{"/webhooks/0/clientConfig/caBundle", "/webhooks/1/clientConfig/caBundle"}},
	} {
		d := &desired.Object{Body: decodeOne(t, fmt.Sprintf("{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {annotations: %s}, "+
			"webhooks: [{clientConfig: {caBundle: Cg==}}, {clientConfig: {caBundle: %s}}, {clientConfig: {}}]}", test.annotations, bundle))}
		d.Key = d.Body.Key()
		if got := model.IgnoredFields(d, nil); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v", test.annotations, got)
		}
	}
}
