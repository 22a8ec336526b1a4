package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// immutableFields returns the fields that the API server never lets change.
func immutableFields(o object.Object) []object.Pointer {
	under := func(parent object.Pointer, names ...string) (fields []object.Pointer) {
		for _, name := range names {
			fields = append(fields, parent.Child(name))
		}
		return fields
	}
	var frozen []object.Pointer
	if o["immutable"] == true {
		frozen = under("", "data", "binaryData", "immutable")
	}
	switch o.Key().Type.String() {
	case "Deployment.apps", "DaemonSet.apps", "ReplicaSet.apps":
		return under("/spec", "selector")
	case "StatefulSet.apps":
		return under("/spec", "selector", "volumeClaimTemplates", "serviceName", "podManagementPolicy")
	case "Job.batch":
		return under("/spec", "template", "selector", "completions", "completionMode", "podFailurePolicy", "backoffLimitPerIndex", "successPolicy")
	case "Pod":
		return under("", "spec")
	case "RoleBinding.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io":
		return under("", "roleRef")
	case "Service":
		return under("/spec", "clusterIP")
	case "Secret":
		return append(frozen, "/type")
	case "ConfigMap":
		return frozen
	case "PersistentVolumeClaim":
		return under("/spec", "storageClassName", "accessModes", "volumeMode", "volumeName", "selector", "dataSource", "dataSourceRef")
	case "PersistentVolume":
		return under("/spec", "volumeMode", "nodeAffinity", "csi", "nfs", "hostPath", "local", "iscsi", "fc")
	case "StorageClass.storage.k8s.io":
		return under("", "provisioner", "parameters", "reclaimPolicy", "volumeBindingMode")
	case "CSIDriver.storage.k8s.io":
		return under("/spec", "attachRequired", "volumeLifecycleModes")
	case "PriorityClass.scheduling.k8s.io":
		return under("", "value", "preemptionPolicy")
	case "IngressClass.networking.k8s.io":
		return under("/spec", "controller")
	case "RuntimeClass.node.k8s.io":
		return under("", "handler")
	case "VolumeAttributesClass.storage.k8s.io":
		return under("", "driverName", "parameters")
	case "EndpointSlice.discovery.k8s.io":
		return under("", "addressType")
	case "ResourceQuota":
		return under("/spec", "scopes")
	case object.CRD.String():
		return []object.Pointer{"/spec/scope", "/spec/names/kind"}
	}
	return nil
}

// transition is one object's change, in the forms that a classification needs.
type transition struct {
	// before and after are as shown. before is nil for an object that is being adopted.
	before, after object.Object
	// body is after with its secrets. live is nil if it was not needed.
	body, live object.Object
	// ceded are the fields that the write leaves as they are.
	ceded []object.Pointer
}

// touchesImmutable reports whether classify needs the live object.
func (t transition) touchesImmutable() bool {
	return slices.ContainsFunc(immutableFields(t.before), func(field object.Pointer) bool {
		return !object.Equal(valueAt(t.before, field), valueAt(t.after, field))
	})
}

func valueAt(o object.Object, p object.Pointer) any {
	value, _ := o.At(p)
	return value
}

// classify says what the change does to what is running, and through which field.
func (t transition) classify() (Disruption, object.Pointer) {
	for _, field := range immutableFields(t.live) {
		if at := t.immutableChange(field); at != "" {
			return Recreate, at
		}
	}
	if !t.after.Key().RunsPods() {
		return "", ""
	}
	var changed []object.Pointer
	if t.before == nil {
		changed = append(t.unmet(object.PodTemplate), t.live.Leftovers(t.body)...)
	} else {
		before, after := withoutDefaults(t.before), withoutDefaults(t.after)
		changed = append(lacking(object.PodTemplate, after, before), lacking(object.PodTemplate, before, after)...)
	}
	if len(changed) > 0 {
		return Restart, changed[0]
	}
	return "", ""
}

// unmet returns where the live object lacks what will be written under a field.
func (t transition) unmet(field object.Pointer) []object.Pointer {
	live := t.live
	if live.Key().Type == object.Pod {
		live = live.Clone()
		dropAdditions(t.body["spec"], live["spec"])
	}
	return slices.DeleteFunc(lacking(field, t.body, live), func(at object.Pointer) bool {
		// A role's group has one valid value, which the server fills in.
		return slices.ContainsFunc(t.ceded, at.Within) || at == "/roleRef/apiGroup" && valueAt(t.body, at) == ""
	})
}

// immutableChange returns where an immutable field will really change, or "".
func (t transition) immutableChange(field object.Pointer) object.Pointer {
	before, after := withoutDefaults(t.before), withoutDefaults(t.after)
	if t.isOpen(field) || t.before != nil && len(lacking(field, after, before))+len(lacking(field, before, after)) == 0 {
		return ""
	}
	if unmet := t.unmet(field); len(unmet) > 0 {
		return unmet[0]
	}
	// What is written is there already, so only something that leaves can matter.
	if t.before == nil && field == "/spec/selector" && t.after.Key().RunsPods() {
		before = t.live
	}
	for _, at := range lacking(field, before, after) {
		if _, isList := valueAt(after, at).([]any); valueAt(after, at) == nil || isList {
			return at
		}
	}
	return ""
}

// isOpen reports whether a field that is otherwise immutable may be written as it will be.
func (t transition) isOpen(field object.Pointer) bool {
	after, live := valueAt(t.after, field), valueAt(t.live, field)
	switch field {
	case "/spec/clusterIP":
		// An address that is left out is kept.
		return after == "" || live == nil || after == nil && live != "None" || t.after.Text("spec", "type") == "ExternalName"
	case "/spec/volumeName", "/spec/storageClassName", "/spec/nodeAffinity":
		return live == nil // They can be set once.
	}
	return false
}

// permit refuses a disruption that the stack's patterns do not allow.
func (g guards) permit(c *change) error {
	key := c.Key.String()
	switch {
	case c.disruption == Restart && !g.AllowRestart.Match(c.Key):
		return fmt.Errorf("%s would restart its Pods, because %s changes. To allow it, add %q to allow_restart", key, c.field, key)
	case c.disruption != Recreate:
		return nil
	}
	need := key + " would have to be deleted and created again, because the immutable field " + string(c.field) + " changes"
	if c.field == "" {
		need = key + " would have to be deleted to run again"
	}
	if !c.RunsOnce() && !g.AllowRecreate.Match(c.Key) {
		return fmt.Errorf("%s. To allow it, add %q to allow_recreate", need, key)
	}
	if reason := g.undeletable(c); reason != "" {
		return fmt.Errorf("%s, but it may not be deleted: %s", need, reason)
	}
	return nil
}

// undeletable says why a recreate may not delete the live object, or "".
func (g guards) undeletable(c *change) string {
	const byHand = "; if it may go, delete it by hand"
	switch {
	case c.live == nil:
		return ""
	case c.live.Kept():
		return "it has the annotation " + object.KeepAnnotation + ": keep" + byHand
	case object.BuiltInNamespace(c.Namespace) && (c.adopt || c.entry != nil && c.entry.Adopted):
		return "it was adopted in a built-in namespace" + byHand
	case c.RunsOnce():
		return ""
	case c.adopt && c.entry != nil && c.entry.UID != "":
		return "it is not the object that this stack applied" + byHand
	}
	return cmp.Or(g.snapshot.Kept[c.Key], g.protectedKind(c.Key))
}
