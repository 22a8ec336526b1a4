package engine

import "github.com/tazuna/terraform-provider-tazuna/internal/object"

// stage is a kind's turn inside a manifest. Objects of one stage are written
// side by side, and deleted in the reverse order of stages.
type stage int

const (
	// stageDefinitions is what other objects are in or instances of.
	stageDefinitions stage = iota
	// stageRules is what admission consults, or a later stage must name.
	stageRules
	// stageInputs is what Pods mount, call or run as.
	stageInputs
	stageWorkloads
	stageCustom
	// stageGates is what intercepts requests, and would stop the rest while its backend starts.
	stageGates
	stageCount
)

func stageOf(t object.Type) stage {
	if !object.BuiltInGroup(t.Group) {
		return stageCustom
	}
	if t.Group == "admissionregistration.k8s.io" {
		return stageGates
	}
	switch t.Kind {
	case object.Namespace.Kind, object.CRD.Kind:
		return stageDefinitions
	case "ServiceAccount", "Role", "ClusterRole", "ResourceQuota", "LimitRange", "NetworkPolicy",
		"PriorityClass", "StorageClass", "RuntimeClass", "IngressClass", "PersistentVolume":
		return stageRules
	case "RoleBinding", "ClusterRoleBinding", "ConfigMap", "Secret", "PersistentVolumeClaim", "Service":
		return stageInputs
	case "APIService":
		return stageGates
	}
	return stageWorkloads
}

// acts reports whether an object can make things of its own, such as an operator's CRDs.
func acts(t object.Type) bool {
	return t.RunsPods() || t.RunsOnce() || t.Kind == "APIService" || !object.BuiltInGroup(t.Group)
}

// alwaysReady reports whether objects of a type have no status to wait for.
func alwaysReady(t object.Type) bool {
	return t == object.ConfigMap || t == object.Secret || t == object.Namespace || t.Group == "rbac.authorization.k8s.io" ||
		t == object.Type{Kind: "ServiceAccount"}
}
