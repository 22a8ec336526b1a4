package object

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Meta is an object's metadata alone.
type Meta = metav1.ObjectMeta

// Annotations of Helm's that decide whether an object may be deleted.
const (
	// KeepAnnotation is Helm's resource policy.
	KeepAnnotation = "helm.sh/resource-policy"
	// HookAnnotation lists the phases of a Helm hook.
	HookAnnotation = "helm.sh/hook"
)

// serverFields are the parts of metadata that only a server writes.
var serverFields = []string{"resourceVersion", "uid", "creationTimestamp", "generation", "managedFields", "selfLink"}

// DropServerFields removes the status, and the metadata that is null or that only a server writes.
func (o Object) DropServerFields() {
	delete(o, "status")
	o.DropServerMetadata()
}

// DropServerMetadata removes the metadata that is null or that only a server writes.
func (o Object) DropServerMetadata() {
	maps.DeleteFunc(o.Map("metadata"), func(name string, value any) bool {
		return value == nil || slices.Contains(serverFields, name)
	})
}

// Kept reports whether the object asks never to be deleted.
func (o Object) Kept() bool { return o.Annotation(KeepAnnotation) == "keep" }

// HasKeepPolicy is Object.Kept for metadata, which may be nil.
func HasKeepPolicy(meta *Meta) bool { return meta != nil && meta.Annotations[KeepAnnotation] == "keep" }

// WrittenByUs reports whether our field manager has written an object.
func WrittenByUs(meta *Meta) bool {
	return slices.ContainsFunc(meta.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == Manager })
}

// AppliedOnlyByUs reports whether our apply is the one manager of an object's fields, apart from its status.
func AppliedOnlyByUs(meta *Meta) bool {
	managers := slices.DeleteFunc(slices.Clone(meta.ManagedFields), func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource == "status" })
	return len(managers) == 1 && managers[0].Manager == Manager && managers[0].Operation == metav1.ManagedFieldsOperationApply
}

// Condition returns one of status.conditions, or nil.
func (o Object) Condition(name string) Object {
	for _, condition := range o.Items("status", "conditions") {
		if condition.Text("type") == name {
			return condition
		}
	}
	return nil
}

// Stub returns an object that has only its key.
func Stub(key Key) Object {
	o := Object{"kind": key.Kind}
	o.SetMeta("name", key.Name)
	if key.Namespace != "" {
		o.SetMeta("namespace", key.Namespace)
	}
	return o
}
