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

// ServedVersions returns the versions that a CRD serves.
func (o Object) ServedVersions() (versions []string) {
	for _, version := range o.Items("spec", "versions") {
		if version["served"] == true {
			versions = append(versions, version.Text("name"))
		}
	}
	return versions
}

// ServedAPIs returns what a CRD adds to a chart's .Capabilities.APIVersions.
func (o Object) ServedAPIs() (apis []string) {
	defined := o.Defines()
	for _, version := range o.ServedVersions() {
		groupVersion := defined.Group + "/" + version
		apis = append(apis, groupVersion, groupVersion+"/"+defined.Kind)
	}
	return apis
}
