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
	case "ResourceQuota":
		return under("/spec", "scopes")
	case object.CRD.String():
		return []object.Pointer{"/spec/scope", "/spec/names/kind"}
	}
	return nil
}

// refilled reports whether the server gives an immutable field this value again when it is left out.
func refilled(field object.Pointer, value any) bool {
	defaults := map[object.Pointer]any{
		"/spec/podManagementPolicy": "OrderedReady", "/spec/volumeMode": "Filesystem", "/type": "Opaque", "/reclaimPolicy": "Delete",
		"/volumeBindingMode": "Immediate", "/preemptionPolicy": "PreemptLowerPriority", "/spec/completionMode": "NonIndexed",
		"/spec/completions": int64(1), "/spec/attachRequired": true,
	}
	return field == "/spec/clusterIP" && value != "None" || object.Equal(defaults[field], value)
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
	changed := t.unmet(object.PodTemplate)
	if t.before == nil {
		changed = append(changed, t.live.Leftovers(t.body)...)
	} else {
		before, after := valueAt(t.before, object.PodTemplate), valueAt(t.after, object.PodTemplate)
		changed = append(object.Uncovered(object.PodTemplate, after, before), object.Uncovered(object.PodTemplate, before, after)...)
		if len(changed) == 0 {
			changed = zeroesThatMatter(t.before, t.after)
		}
	}
	if len(changed) > 0 {
		return Restart, changed[0]
	}
	return "", ""
}

// zeroesThatMatter finds a false or 0 that comes or goes in a field where the
// server tells it from an absent one.
func zeroesThatMatter(before, after object.Object) (changed []object.Pointer) {
	for _, field := range []object.Pointer{
		"/automountServiceAccountToken", "/enableServiceLinks", "/terminationGracePeriodSeconds", "/securityContext/*",
		"/containers/*/securityContext/*", "/initContainers/*/securityContext/*",
	} {
		for _, at := range append(before.Expand(object.PodTemplate+"/spec"+field), after.Expand(object.PodTemplate+"/spec"+field)...) {
			if !object.Equal(valueAt(before, at), valueAt(after, at)) {
				changed = append(changed, at)
			}
		}
	}
	return changed
}

// unmet returns where the live object lacks what will be written under a field.
func (t transition) unmet(field object.Pointer) []object.Pointer {
	return slices.DeleteFunc(object.Uncovered(field, valueAt(t.body, field), valueAt(t.live, field)), func(at object.Pointer) bool {
		return slices.ContainsFunc(t.ceded, at.Within)
	})
}

// immutableChange returns where an immutable field will really change, or "".
func (t transition) immutableChange(field object.Pointer) object.Pointer {
	before, after, live := valueAt(t.before, field), valueAt(t.after, field), valueAt(t.live, field)
	if field == "/spec/clusterIP" && (after == "" || live == nil || t.after.Text("spec", "type") == "ExternalName") {
		return ""
	}
	if t.before != nil && object.Equal(before, after) {
		return ""
	}
	if unmet := t.unmet(field); len(unmet) > 0 {
		return unmet[0]
	}
	// What is written is there already, so only something that leaves can matter.
	if t.before == nil && field == "/spec/selector" && t.after.Key().RunsPods() {
		before = live
	}
	if after == nil && refilled(field, before) {
		return ""
	}
	for _, at := range object.Uncovered(field, before, after) {
		if _, isList := valueAt(t.after, at).([]any); valueAt(t.after, at) == nil || isList {
			return at
		}
	}
	return ""
}

// permit refuses a disruption that the stack's patterns do not allow.
func (g guards) permit(c *change) error {
	key := c.Key.String()
	switch {
	case c.disruption == Restart && !g.AllowRestart.Match(c.Key):
		return fmt.Errorf("%s would restart its Pods, because %s changes. To allow it, add %q to allow_restart", key, c.field, key)
	case c.disruption != Recreate || c.RunsOnce():
		return nil
	case !g.AllowRecreate.Match(c.Key):
		return fmt.Errorf("%s would have to be deleted and created again, because the immutable field %s changes. To allow it, add %q to allow_recreate",
			key, c.field, key)
	}
	reason := cmp.Or(g.snapshot.Kept[c.Key], g.protectedKind(c.Key))
	if c.entry == nil && reason == "" {
		reason = keptReason(c.Key, c.newEntry(), nil)
	}
	if c.live.Kept() && reason == "" {
		reason = "it has the annotation " + object.KeepAnnotation + ": keep"
	}
	if reason != "" {
		return fmt.Errorf("%s would have to be deleted and created again, because the immutable field %s changes, but it may not be deleted: %s", key, c.field, reason)
	}
	return nil
}
