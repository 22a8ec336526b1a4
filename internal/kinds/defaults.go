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
	"/terminationGracePeriodSeconds":                                              int64(30),
	"/volumes/*/projected/sources/*/downwardAPI/items/*/fieldRef/apiVersion":      "v1",
	"/volumes/*/projected/sources/*/downwardAPI/items/*/resourceFieldRef/divisor": "0",
	"/volumes/*/downwardAPI/items/*/resourceFieldRef/divisor":                     "0",
	"/volumes/*/rbd/pool": "rbd", "/volumes/*/rbd/user": "admin", "/volumes/*/rbd/keyring": "/etc/ceph/keyring",
	"/volumes/*/azureDisk/cachingMode": "ReadWrite", "/volumes/*/azureDisk/kind": "Shared",
	"/volumes/*/azureDisk/fsType": "ext4", "/volumes/*/azureDisk/readOnly": false,
	"/volumes/*/iscsi/iscsiInterface": "default", "/volumes/*/scaleIO/storageMode": "ThinProvisioned", "/volumes/*/scaleIO/fsType": "xfs",
	"/volumes/*/*/defaultMode": int64(0o644), "/volumes/*/hostPath/type": "", "/volumes/*/downwardAPI/items/*/fieldRef/apiVersion": "v1",
	"/volumes/*/projected/sources/*/serviceAccountToken/expirationSeconds": int64(3600),
	"/volumes/*/ephemeral/volumeClaimTemplate/spec/volumeMode":             "Filesystem",
}

var containerDefaults = Defaults{
	"/terminationMessagePath": "/dev/termination-log", "/terminationMessagePolicy": "File", "/ports/*/protocol": "TCP",
	"/env/*/valueFrom/fieldRef/apiVersion": "v1", "/env/*/valueFrom/resourceFieldRef/divisor": "0",
	"/env/*/valueFrom/fileKeyRef/optional": false, "/lifecycle/*/httpGet/scheme": "HTTP", "/lifecycle/*/httpGet/path": "/",
	// Only probes have these.
	"/*/timeoutSeconds": int64(1), "/*/periodSeconds": int64(10), "/*/successThreshold": int64(1), "/*/failureThreshold": int64(3),
	"/*/httpGet/scheme": "HTTP", "/*/httpGet/path": "/", "/*/grpc/service": "",
}

// under returns the same defaults, for a part that lies at a pointer.
func (d Defaults) under(parent object.Pointer) Defaults {
	moved := Defaults{}
	for field, value := range d {
		moved[parent+field] = value
	}
	return moved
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
	o = WithoutNulls(o).Clone()
	kind := Of(o.Key().Type)
	if kind.FillDefaults != nil {
		kind.FillDefaults(o)
	}
	kind.Defaults.strip(o, "")
	pod, hasPods := PodSpec(o.Key().Type)
	spec, _ := o.Value(pod).(map[string]any)
	if !hasPods || spec == nil {
		return o
	}
	podDefaults.strip(o, pod)
	spellAsStored(spec)
	for _, container := range append(o.Expand(pod+"/containers/*"), o.Expand(pod+"/initContainers/*")...) {
		containerDefaults.strip(o, container)
		image, _ := o.Value(container + "/image").(string)
		Defaults{"/imagePullPolicy": defaultPullPolicy(image)}.strip(o, container)
	}
	return o
}

// spellAsStored gives one spelling to the parts of a pod spec that have two.
func spellAsStored(spec object.Object) {
	if spec["securityContext"] == nil {
		spec["securityContext"] = map[string]any{}
	}
	if twin := spec.Text("serviceAccount"); twin != "" && spec.Text("serviceAccountName") == "" {
		spec["serviceAccountName"] = twin
	}
	delete(spec, "serviceAccount")
	for _, volume := range spec.Items("volumes") {
		if len(volume) == 1 {
			volume["emptyDir"] = map[string]any{}
		}
		Defaults{"/image/pullPolicy": defaultPullPolicy(volume.Text("image", "reference"))}.strip(volume, "")
	}
}

// fillCompletions runs a Job once, unless it is a work queue, which states only its parallelism.
func fillCompletions(job object.Object) {
	if job.Field("spec", "completions") == nil && job.Field("spec", "parallelism") == nil {
		job.Set("/spec/completions", int64(1))
	}
}

// fillContainerDefaults gives a Pod's containers the requests and host ports that the server derives for a Pod, and not for a template.
func fillContainerDefaults(pod object.Object) {
	for _, container := range append(pod.Items("spec", "containers"), pod.Items("spec", "initContainers")...) {
		if limits := container.Map("resources", "limits"); len(limits) > 0 {
			requests := maps.Clone(limits)
			maps.Copy(requests, container.Map("resources", "requests"))
			container.Set("/resources/requests", requests)
		}
		for _, port := range container.Items("ports") {
			if pod.Field("spec", "hostNetwork") == true && port.Int("hostPort") == 0 {
				port["hostPort"] = port["containerPort"]
			}
		}
	}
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
	// A map is named only if nothing inside it is.
	for _, at := range slices.Backward(unmatched) {
		alreadyFound := slices.ContainsFunc(found, func(inner object.Pointer) bool { return inner.Within(at) })
		if want.Value(at) != nil && have.Value(at) == nil && !alreadyFound {
			found = append(found, at)
		}
	}
	return found
}

// zeroValues returns the pointers of the zero values, and of the maps, which may hold nothing else.
func zeroValues(at object.Pointer, value any) (found []object.Pointer) {
	switch value := value.(type) {
	case nil:
	case []any:
		for i, item := range value {
			found = append(found, zeroValues(at.Index(i), item)...)
		}
	case map[string]any:
		found = append(found, at)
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
		// They stay in their live order, which cannot be changed either.
		var paired []any
		for _, liveItem := range liveItems {
			// Items with no name pair in order, as additions come last.
			if i := slices.IndexFunc(items, func(item object.Object) bool { return item.Text("name") == liveItem.Text("name") }); i >= 0 {
				dropAdditions(map[string]any(items[i]), map[string]any(liveItem))
				paired = append(paired, map[string]any(liveItem))
				items = slices.Delete(items, i, i+1)
			}
		}
		live[field] = paired
	}
}
