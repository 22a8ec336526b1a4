// Package outputs decides about the live fields that a stack passes on to
// Terraform: which may be read, and which changes can move them. It is pure.
package outputs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// Output is one live field of one of the stack's objects. The zero Output is not known until apply.
type Output struct {
	Object object.Key
	Path   object.Pointer
}

// Value is an output's value. The zero Value is not known until apply.
type Value struct {
	Known bool
	// Text is a string as it is, and anything else as JSON.
	Text string
}

// secretFields are the parts of a Secret that hold its data, whether we or a controller wrote it.
var secretFields = []object.Pointer{"/data", "/stringData", object.Pointer("/metadata/annotations").Child(object.LastApplied)}

func overlap(a, b object.Pointer) bool { return a.Within(b) || b.Within(a) }

// Check refuses an output that would put a secret in Terraform's state. masked are its object's secret fields.
func (o Output) Check(masked []object.Pointer) error {
	if o.Object.Type == object.Secret {
		masked = slices.Concat(masked, secretFields)
	}
	if slices.ContainsFunc(masked, func(p object.Pointer) bool { return overlap(p, o.Path) }) {
		return o.holdsSecret()
	}
	return nil
}

func (o Output) holdsSecret() error {
	return fmt.Errorf("%s of %s holds a secret, and output_values is stored in Terraform's state: name a field that holds none", o.Path, o.Object)
}

// Read returns the output's value in a live object, which is not Known while the field is not set. applied is the object
// as it was shown, with its masked fields. A controller can copy those anywhere, so the value is checked against them too.
func (o Output) Read(live, applied object.Object, masked []object.Pointer) (Value, error) {
	if err := o.Check(masked); err != nil {
		return Value{}, err
	}
	value := live.Value(o.Path)
	text, isText := value.(string)
	if !isText {
		text = object.Encode(value)
	}
	// A controller leaves a status field empty until it has something to say.
	blankStatus := o.Path.Within("/status") && slices.Contains([]string{"", "{}", "[]"}, text)
	if value == nil || blankStatus {
		return Value{}, nil
	}
	var secrets secret.Tracker
	for _, p := range masked {
		held, _ := applied.Counterpart(p, live)
		secrets.Add(held)
	}
	if secrets.Contains(text) {
		return Value{}, o.holdsSecret()
	}
	return Value{Known: true, Text: text}, nil
}

// allocated is a field that the server or a controller sets once, and sets again only if one of its causes changes.
type allocated struct {
	kind   object.Type
	field  object.Pointer
	causes []object.Pointer
	// balancer means that the annotations which configure a load balancer are causes too.
	balancer bool
}

func underSpec(names ...string) (fields []object.Pointer) {
	for _, name := range names {
		fields = append(fields, object.Pointer("/spec").Child(name))
	}
	return fields
}

var allocatedFields = []allocated{
	{kind: object.Service, field: "/spec/clusterIP", causes: underSpec("type", "clusterIPs", "ipFamilies")},
	{kind: object.Service, field: "/spec/clusterIPs", causes: underSpec("type", "clusterIP", "ipFamilies", "ipFamilyPolicy")},
	{kind: object.Service, field: "/spec/ports", causes: underSpec("type", "ports", "allocateLoadBalancerNodePorts")},
	{kind: object.Service, field: "/spec/healthCheckNodePort", causes: underSpec("type", "externalTrafficPolicy")},
	{
		kind: object.Service, field: "/status/loadBalancer", balancer: true,
		causes: underSpec("type", "loadBalancerClass", "loadBalancerIP", "ipFamilies", "ipFamilyPolicy"),
	},
	{kind: object.Type{Group: "networking.k8s.io", Kind: "Ingress"}, field: "/status/loadBalancer", balancer: true, causes: underSpec("ingressClassName")},
	{
		kind: object.Type{Group: "gateway.networking.k8s.io", Kind: "Gateway"}, field: "/status/addresses", balancer: true,
		causes: underSpec("gatewayClassName", "addresses", "infrastructure"),
	},
	{kind: object.Claim, field: "/spec/volumeName"},
}

// balancerWords are parts of the names of the annotations with which clouds and controllers choose a load balancer or its address.
var balancerWords = []string{"balancer", "lb.", "lb-", "lbipam", "metallb", "ingress.class", "static-ip", "azure-", "gke.io/", "cloud.google.com/", "kube-vip"}

// MayMove reports whether an update in place, from one shown form of the object to another, can change the output's value.
func (o Output) MayMove(before, after object.Object) bool {
	changes := func(p object.Pointer) bool { return !object.Equal(before.Value(p), after.Value(p)) }
	switch {
	case changes(o.Path):
		return true
	case slices.ContainsFunc([]object.Pointer{"/metadata/uid", "/metadata/creationTimestamp"}, o.Path.Within):
		return false
	case isScalar(after.Value(o.Path)):
		return false // The source states it.
	}
	for _, known := range allocatedFields {
		if known.kind == o.Object.Type && o.Path.Within(known.field) {
			return slices.ContainsFunc(known.causes, changes) || known.balancer && changesBalancer(before, after)
		}
	}
	// Any other field may follow from anything in the object but its labels.
	return o.Path.Within("/metadata") || !object.Equal(withoutLabels(before), withoutLabels(after))
}

func isScalar(value any) bool {
	switch value.(type) {
	case nil, map[string]any, []any:
		return false
	}
	return true
}

func changesBalancer(before, after object.Object) bool {
	const annotations = "/metadata/annotations/*"
	return slices.ContainsFunc(append(before.Expand(annotations), after.Expand(annotations)...), func(p object.Pointer) bool {
		name := strings.ToLower(strings.ReplaceAll(string(p), "~1", "/"))
		configures := slices.ContainsFunc(balancerWords, func(word string) bool { return strings.Contains(name, word) })
		return configures && !object.Equal(before.Value(p), after.Value(p))
	})
}

func withoutLabels(o object.Object) object.Object {
	o = o.Clone()
	o.Remove("/metadata/labels")
	return o
}
