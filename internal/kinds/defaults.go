package kinds

import (
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Defaults has the values that the server fills in. A step of * is every field or item.
// To state a default, or to stop stating it, restarts and recreates nothing.
type Defaults map[object.Pointer]any

var podDefaults = Defaults{
	"/dnsPolicy": "ClusterFirst", "/restartPolicy": "Always", "/schedulerName": "default-scheduler",
	"/terminationGracePeriodSeconds": int64(30), "/securityContext": map[string]any{},
	"/volumes/*/*/defaultMode": int64(0o644), "/volumes/*/hostPath/type": "", "/volumes/*/downwardAPI/items/*/fieldRef/apiVersion": "v1",
	"/volumes/*/projected/sources/*/serviceAccountToken/expirationSeconds": int64(3600),
	"/volumes/*/ephemeral/volumeClaimTemplate/spec/volumeMode":             "Filesystem",
}

var containerDefaults = Defaults{
	"/terminationMessagePath": "/dev/termination-log", "/terminationMessagePolicy": "File", "/ports/*/protocol": "TCP",
	"/env/*/valueFrom/fieldRef/apiVersion": "v1", "/lifecycle/*/httpGet/scheme": "HTTP",
	// Only probes have these.
	"/*/timeoutSeconds": int64(1), "/*/periodSeconds": int64(10), "/*/successThreshold": int64(1), "/*/failureThreshold": int64(3),
	"/*/httpGet/scheme": "HTTP", "/*/httpGet/path": "/",
}

func (d Defaults) strip(o object.Object, under object.Pointer) {
	for field, value := range d {
		for _, at := range o.Expand(under + field) {
			if object.Equal(o.Value(at), value) {
				o.Remove(at)
			}
		}
	}
}

// WithoutDefaults returns a copy without the defaults that are spelled out in a pod template or an immutable field.
func WithoutDefaults(o object.Object) object.Object {
	o = o.Clone()
	Of(o.Key().Type).Defaults.strip(o, "")
	pod := object.PodTemplate + "/spec"
	if o.Key().Type == object.Pod {
		pod = "/spec"
	}
	podDefaults.strip(o, pod)
	for _, container := range append(o.Expand(pod+"/containers/*"), o.Expand(pod+"/initContainers/*")...) {
		containerDefaults.strip(o, container)
		image, _ := o.Value(container + "/image").(string)
		Defaults{"/imagePullPolicy": defaultPullPolicy(image)}.strip(o, container)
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

// Unmet returns the pointers under a field at which have does not hold what want
// says. A false, 0, "" or {} counts only where the server tells it from no value.
func Unmet(field object.Pointer, want, have object.Object) []object.Pointer {
	found := object.Uncovered(field, want.Value(field), have.Value(field))
	unmatched := slices.DeleteFunc(zeroValues(field, want.Value(field)), func(at object.Pointer) bool { return have.Value(at) != nil })
	if len(unmatched) > 0 {
		want, have = asStored(want), asStored(have)
	}
	for _, at := range unmatched {
		if want.Value(at) != nil && have.Value(at) == nil {
			found = append(found, at)
		}
	}
	return found
}

// zeroValues returns the pointers of the zero values and empty maps.
func zeroValues(at object.Pointer, value any) (found []object.Pointer) {
	switch value := value.(type) {
	case nil:
	case []any:
		for i, item := range value {
			found = append(found, zeroValues(at.Index(i), item)...)
		}
	case map[string]any:
		if len(value) == 0 {
			return []object.Pointer{at}
		}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			found = append(found, zeroValues(at.Child(name), value[name])...)
		}
	default:
		if reflect.ValueOf(value).IsZero() {
			return []object.Pointer{at}
		}
	}
	return found
}

// WithoutAdmitted returns a copy of a live Pod without the list items that admission
// added to the rendered one, such as the token's volume, default tolerations and sidecars.
func WithoutAdmitted(rendered, live object.Object) object.Object {
	live = live.Clone()
	dropAdditions(rendered["spec"], live["spec"])
	return live
}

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
