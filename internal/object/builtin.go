package object

import "strings"

// BuiltInGroup reports whether Kubernetes itself serves an API group, so that
// no CRD can add a kind to it.
func BuiltInGroup(group string) bool {
	name, qualified := strings.CutSuffix(group, ".k8s.io")
	switch name {
	case "", "apps", "autoscaling", "batch", "policy", "extensions":
		return !qualified
	case "admissionregistration", "apiextensions", "apiregistration", "authentication", "authorization", "certificates",
		"coordination", "discovery", "events", "flowcontrol.apiserver", "internal.apiserver", "networking", "node",
		"rbac.authorization", "resource", "scheduling", "storage":
		return qualified
	}
	return false
}

// BuiltInClusterScoped reports whether a type of a built-in group has no namespace.
func BuiltInClusterScoped(t Type) bool {
	switch t.Kind {
	case "APIService", "CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding", "ClusterTrustBundle",
		"ComponentStatus", "CSIDriver", "CSINode", "CustomResourceDefinition", "DeviceClass", "DeviceTaintRule",
		"FlowSchema", "IngressClass", "IPAddress", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding",
		"MutatingWebhookConfiguration", "Namespace", "Node", "PersistentVolume", "PodSecurityPolicy", "PriorityClass",
		"PriorityLevelConfiguration", "ResourceSlice", "RuntimeClass", "ServiceCIDR", "StorageClass",
		"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration",
		"VolumeAttachment", "VolumeAttributesClass":
		return true
	}
	return false
}

// BuiltInNamespace reports whether every cluster has a namespace of this name.
func BuiltInNamespace(name string) bool {
	return name == "default" || name == "kube-system" || name == "kube-public" || name == "kube-node-lease"
}

// Defines returns the type that a CRD adds.
func (o Object) Defines() Type {
	return Type{Group: o.Text("spec", "group"), Kind: o.Text("spec", "names", "kind")}
}

// DefinesNamespaced reports whether a CRD's resources have a namespace.
func (o Object) DefinesNamespaced() bool { return o.Text("spec", "scope") != "Cluster" }
