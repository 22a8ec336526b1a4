package engine

import (
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// The server stores the same object for several spellings of it. A change from
// one spelling to another restarts and recreates nothing.

// defaults has values that the server fills in. A step of * is every field or item.
type defaults map[object.Pointer]any

var podDefaults = defaults{
	"/dnsPolicy": "ClusterFirst", "/restartPolicy": "Always", "/schedulerName": "default-scheduler",
	"/terminationGracePeriodSeconds": int64(30), "/securityContext": map[string]any{},
	"/volumes/*/*/defaultMode": int64(0o644), "/volumes/*/hostPath/type": "", "/volumes/*/downwardAPI/items/*/fieldRef/apiVersion": "v1",
	"/volumes/*/projected/sources/*/serviceAccountToken/expirationSeconds": int64(3600),
	"/volumes/*/ephemeral/volumeClaimTemplate/spec/volumeMode":             "Filesystem",
}

var containerDefaults = defaults{
	"/terminationMessagePath": "/dev/termination-log", "/terminationMessagePolicy": "File", "/ports/*/protocol": "TCP",
	"/env/*/valueFrom/fieldRef/apiVersion": "v1", "/lifecycle/*/httpGet/scheme": "HTTP",
	// Only probes have these.
	"/*/timeoutSeconds": int64(1), "/*/periodSeconds": int64(10), "/*/successThreshold": int64(1), "/*/failureThreshold": int64(3),
	"/*/httpGet/scheme": "HTTP", "/*/httpGet/path": "/",
}

// immutableDefaults are those of the other immutable fields, by kind.
var immutableDefaults = map[string]defaults{
	"StatefulSet": {
		"/spec/podManagementPolicy": "OrderedReady", "/spec/volumeClaimTemplates/*/apiVersion": "v1",
		"/spec/volumeClaimTemplates/*/kind": "PersistentVolumeClaim", "/spec/volumeClaimTemplates/*/spec/volumeMode": "Filesystem",
		"/spec/volumeClaimTemplates/*/status/phase": "Pending",
	},
	"Job":                   {"/spec/completionMode": "NonIndexed", "/spec/completions": int64(1)},
	"Pod":                   {"/spec/enableServiceLinks": true},
	"RoleBinding":           {"/roleRef/apiGroup": "rbac.authorization.k8s.io"},
	"ClusterRoleBinding":    {"/roleRef/apiGroup": "rbac.authorization.k8s.io"},
	"Secret":                {"/type": "Opaque"},
	"PersistentVolumeClaim": {"/spec/volumeMode": "Filesystem"},
	"PersistentVolume":      {"/spec/volumeMode": "Filesystem", "/spec/hostPath/type": ""},
	"StorageClass":          {"/reclaimPolicy": "Delete", "/volumeBindingMode": "Immediate"},
	"CSIDriver":             {"/spec/attachRequired": true, "/spec/volumeLifecycleModes": []any{"Persistent"}},
	"PriorityClass":         {"/preemptionPolicy": "PreemptLowerPriority"},
}

func (d defaults) strip(o object.Object, under object.Pointer) {
	for field, value := range d {
		for _, at := range o.Expand(under + field) {
			if object.Equal(valueAt(o, at), value) {
				o.Remove(at)
			}
		}
	}
}

// withoutDefaults returns a copy without the defaults that are spelled out in a pod template or an immutable field.
func withoutDefaults(o object.Object) object.Object {
	o = o.Clone()
	immutableDefaults[o.Kind()].strip(o, "")
	pod := object.PodTemplate + "/spec"
	if o.Key().Type == object.Pod {
		pod = "/spec"
	}
	podDefaults.strip(o, pod)
	for _, container := range append(o.Expand(pod+"/containers/*"), o.Expand(pod+"/initContainers/*")...) {
		containerDefaults.strip(o, container)
		image, _ := valueAt(o, container+"/image").(string)
		defaults{"/imagePullPolicy": defaultPullPolicy(image)}.strip(o, container)
	}
	return o
}

func defaultPullPolicy(image string) string {
	name, _, pinned := strings.Cut(image, "@")
	if _, tag, tagged := strings.Cut(path.Base(name), ":"); tag == "latest" || !tagged && !pinned {
		return "Always"
	}
	return "IfNotPresent"
}

// lacking returns where have does not hold what want says under a field. A
// false, 0, "" or {} counts only where the server tells it from no value.
func lacking(field object.Pointer, want, have object.Object) []object.Pointer {
	found := object.Uncovered(field, valueAt(want, field), valueAt(have, field))
	unmatched := slices.DeleteFunc(blanks(field, valueAt(want, field)), func(at object.Pointer) bool { return valueAt(have, at) != nil })
	if len(unmatched) > 0 {
		want, have = asStored(want), asStored(have)
	}
	for _, at := range unmatched {
		if valueAt(want, at) != nil && valueAt(have, at) == nil {
			found = append(found, at)
		}
	}
	return found
}

// blanks returns the pointers of the zero values and empty maps.
func blanks(at object.Pointer, value any) (found []object.Pointer) {
	switch value := value.(type) {
	case nil:
	case []any:
		for i, item := range value {
			found = append(found, blanks(at.Index(i), item)...)
		}
	case map[string]any:
		if len(value) == 0 {
			return []object.Pointer{at}
		}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			found = append(found, blanks(at.Child(name), value[name])...)
		}
	default:
		if reflect.ValueOf(value).IsZero() {
			return []object.Pointer{at}
		}
	}
	return found
}

// asStored passes an object through its Go type, as the server does. One that does not fit is returned as it is.
func asStored(o object.Object) object.Object {
	typed, err := scheme.Scheme.New(schema.FromAPIVersionAndKind(o.APIVersion(), o.Kind()))
	if err != nil || json.Unmarshal([]byte(o.JSON()), typed) != nil {
		return o
	}
	text, _ := json.Marshal(typed) // What was decoded from JSON encodes.
	stored, _ := object.Parse(string(text))
	return stored
}

// dropAdditions removes from a live Pod the list items that admission added,
// such as the token's volume, default tolerations and sidecars.
func dropAdditions(want, have any) {
	wanted, _ := want.(map[string]any)
	live, _ := have.(map[string]any)
	for field := range wanted {
		items, liveItems := object.Object(wanted).Items(field), object.Object(live).Items(field)
		if len(items) == 0 || len(liveItems) < len(items) {
			continue
		}
		var paired []any
		for _, item := range items {
			// Items with no name pair in order, as additions come last.
			if i := slices.IndexFunc(liveItems, func(other object.Object) bool { return other.Text("name") == item.Text("name") }); i >= 0 {
				dropAdditions(map[string]any(item), map[string]any(liveItems[i]))
				paired = append(paired, map[string]any(liveItems[i]))
				liveItems = slices.Delete(liveItems, i, i+1)
			}
		}
		live[field] = paired
	}
}
