package outputs

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

func decode(t *testing.T, apiVersion, kind, fields string) object.Object {
	t.Helper()
	objects, _, err := object.Decode([]byte("{apiVersion: " + apiVersion + ", kind: " + kind + ", " + fields + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return objects[0]
}

func TestOnlyAChangeThatCanMoveAValueMakesItUnknown(t *testing.T) {
	const (
		address  = "/status/loadBalancer/ingress/0/ip"
		balancer = "spec: {type: LoadBalancer, ports: [{port: 80}]}"
		internal = "metadata: {annotations: {service.beta.kubernetes.io/aws-load-balancer-internal: 'true'}}, "
	)
	for _, c := range []struct {
		name, apiVersion, kind, before, after string
		path                                  object.Pointer
		want                                  bool
	}{
		{"a new port", "v1", "Service", balancer, "spec: {type: LoadBalancer, ports: [{port: 80}, {port: 443}]}", address, false},
		{"a label and a note", "v1", "Service", balancer, "metadata: {labels: {a: b}, annotations: {owner: me}}, " + balancer, address, false},
		{"another type", "v1", "Service", balancer, "spec: {type: NodePort, ports: [{port: 80}]}", address, true},
		{"an internal balancer", "v1", "Service", balancer, internal + balancer, address, true},
		{"no longer internal", "v1", "Service", internal + balancer, balancer, address, true},
		{"the cluster IP under a new port", "v1", "Service", balancer, "spec: {type: LoadBalancer}", "/spec/clusterIP", false},
		{"a node port under a new port", "v1", "Service", balancer, "spec: {type: LoadBalancer, ports: [{port: 81}]}", "/spec/ports/0/nodePort", true},
		{"a new rule", "networking.k8s.io/v1", "Ingress", "spec: {}", "spec: {rules: [{host: a}]}", address, false},
		{"another class", "networking.k8s.io/v1", "Ingress", "spec: {}", "spec: {ingressClassName: b}", address, true},
		{"a stated value", "v1", "ConfigMap", "data: {a: x, b: x}", "data: {a: x, b: z}", "/data/a", false},
		{"an edit of it", "v1", "ConfigMap", "data: {a: x}", "data: {a: z}", "/data/a", true},
		{"the UID", "v1", "ConfigMap", "data: {a: x}", "data: {a: z}", "/metadata/uid", false},
		{"the resourceVersion", "v1", "ConfigMap", "metadata: {}", "metadata: {labels: {a: b}}", "/metadata/resourceVersion", true},
		{"a status under a new label", "a.org/v1", "Widget", "metadata: {}", "metadata: {labels: {a: b}}", "/status/url", false},
		{"a status under a new spec", "a.org/v1", "Widget", "spec: {a: b}", "spec: {a: c}", "/status/url", true},
	} {
		before, after := decode(t, c.apiVersion, c.kind, c.before), decode(t, c.apiVersion, c.kind, c.after)
		if got := (Output{Object: after.Key(), Path: c.path}).MayMove(before, after); got != c.want {
			t.Errorf("%s: got %t", c.name, got)
		}
	}
}

func TestAnOutputIsTextAndNeverASecret(t *testing.T) {
	const refused, unset = "(refused)", "(unset)"
	widget := decode(t, "a.org/v1", "Widget", `spec: {token: hunter2-hunter2, size: 3, note: "", list: [a<b]},
		status: {address: "", peers: [], quoted: "cannot use hunter2-hunter2"}`)
	secret := decode(t, "v1", "Secret", "metadata: {uid: id}, data: {filled: YQ==}")
	for _, c := range []struct {
		live object.Object
		path object.Pointer
		want string
	}{
		{widget, "/spec/size", "3"},
		{widget, "/spec/note", ""},
		{widget, "/spec/list", `["a<b"]`},
		{widget, "/spec/list/0", "a<b"},
		{widget, "/spec/absent", unset},
		{widget, "/status/address", unset},
		{widget, "/status/peers", unset},
		{widget, "/spec/token", refused},
		{widget, "/spec", refused},
		{widget, "/status/quoted", refused},
		{secret, "/data/filled", refused},
		{secret, "/metadata", refused},
		{secret, "/metadata/uid", "id"},
	} {
		value, err := Output{Object: c.live.Key(), Path: c.path}.Read(c.live, c.live, []object.Pointer{"/spec/token"})
		got := value.Text
		switch {
		case err != nil && !strings.Contains(err.Error(), "hunter2"):
			got = refused
		case !value.Known:
			got = unset
		}
		if got != c.want {
			t.Errorf("%s: got %q (%v), want %q", c.path, got, err, c.want)
		}
	}
}
