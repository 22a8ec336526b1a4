// Package kinds is the one home of what Kubernetes does to each kind of object:
// its scope, its place in the order of an apply, its immutable fields, its
// server defaults and when it is ready. table.go has a row for each built-in
// kind. Nothing here sends a request.
package kinds

import (
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Kind is what is known of one kind, whatever its API version.
type Kind struct {
	Stage         Stage
	ClusterScoped bool
	// Protected kinds take data or other objects with them when they are deleted.
	Protected bool
	Pods      PodLifetime

	// Immutable are the fields that the API server never lets change.
	Immutable []object.Pointer
	// Freezable kinds have immutable data once they set "immutable: true".
	Freezable bool
	// SetOnce are those of Immutable that may be set for as long as they have no value.
	SetOnce []object.Pointer
	// MayChange, if set, allows further changes to a field of Immutable.
	MayChange func(field object.Pointer, after, live object.Object) bool
	// Defaults are what the server fills into immutable fields.
	Defaults Defaults
	// FillDefaults, if set, spells out those defaults of immutable fields that depend on another field.
	FillDefaults func(object.Object)
	// CopiesPodLabels kinds get their pod template's labels if they have none of their own.
	CopiesPodLabels bool
	// Derived are the defaults that depend on another field, and would stay as they are when that changes.
	Derived []Derived
	// Rewrites are what platforms are known to change in objects of the kind.
	Rewrites []Rewrite
	// Exclusive are the fields whose value only one object in a cluster can have.
	Exclusive []object.Pointer
	// HoldsPods, if set, says until when running Pods stay as they are after their template changes. "" is not at all.
	HoldsPods func(workload object.Object) (until string)

	// CABundles are the fields that a certificate injector fills.
	CABundles []object.Pointer

	// NoStatus kinds are ready as soon as they exist.
	NoStatus bool
	// Ready, if set, replaces the generic readiness rule.
	Ready func(live object.Object) Readiness
	// Normalise, if set, edits a rendered object into the form that is applied.
	Normalise func(object.Object) error
}

// Stage is a kind's turn inside a manifest. The objects of one stage are written
// side by side, and stages are deleted in reverse order.
type Stage int

// The stages, in the order in which they are written.
const (
	// Definitions are Namespaces and CRDs: what other objects are in, or instances of.
	Definitions Stage = iota
	// Rules are what admission consults, or what a later stage has to name.
	Rules
	// Inputs are what Pods mount, call or run as.
	Inputs
	Workloads
	CustomResources
	// Interceptors are webhooks and APIServices. They come last, because they
	// block other requests until their backend has started.
	Interceptors
	StageCount
)

// PodLifetime says whether and how a kind runs Pods.
type PodLifetime int

// The values of PodLifetime.
const (
	NoPods PodLifetime = iota
	// LongRunning kinds keep Pods running, and replace them when object.PodTemplate changes.
	LongRunning
	// RunOnce kinds run to completion.
	RunOnce
	// Scheduled kinds start Jobs later, so a change restarts nothing.
	Scheduled
)

// Of returns what is known of a type. One with no row gets the general rules.
func Of(t object.Type) Kind {
	if kind, listed := table[t]; listed {
		return kind
	}
	switch {
	case !object.BuiltInGroup(t.Group):
		return Kind{Stage: CustomResources}
	case t.Group == admissionGroup:
		return Kind{Stage: Interceptors}
	}
	return Kind{Stage: Workloads}
}

// RunsPods reports whether a type keeps Pods running from object.PodTemplate.
func RunsPods(t object.Type) bool { return Of(t).Pods == LongRunning }

// PodsHeldUntil says until when a workload leaves its running Pods on their old template, or "" if it replaces them at once.
func PodsHeldUntil(workload object.Object) string {
	if holds := Of(workload.Key().Type).HoldsPods; holds != nil {
		return holds(workload)
	}
	return ""
}

// RunsOnce reports whether objects of a type run to completion.
func RunsOnce(t object.Type) bool { return Of(t).Pods == RunOnce }

// MayCreateObjects reports whether an object of a type can create others, as an operator creates its CRDs.
func MayCreateObjects(t object.Type) bool {
	return RunsPods(t) || RunsOnce(t) || t == object.APIService || !object.BuiltInGroup(t.Group)
}

// PodSpec returns where objects of a type describe their Pods.
func PodSpec(t object.Type) (at object.Pointer, ok bool) {
	switch pods := Of(t).Pods; {
	case t == podTemplate:
		return "/template/spec", true
	case pods == NoPods:
		return "", false
	case t == object.Pod:
		return "/spec", true
	case pods == Scheduled:
		return "/spec/jobTemplate" + object.PodTemplate + "/spec", true
	}
	return object.PodTemplate + "/spec", true
}

// ImmutableFields returns the fields of an object that the API server will not let change.
func ImmutableFields(o object.Object) []object.Pointer {
	kind := Of(o.Key().Type)
	if kind.Freezable && o["immutable"] == true {
		return slices.Concat(fieldsOf("", "data", "binaryData", "immutable"), kind.Immutable)
	}
	return kind.Immutable
}

// AllowsChange reports whether the server lets an immutable field of live be written as after has it.
func AllowsChange(field object.Pointer, after, live object.Object) bool {
	kind := Of(live.Key().Type)
	if slices.Contains(kind.SetOnce, field) && live.Value(field) == nil {
		return true
	}
	return kind.MayChange != nil && kind.MayChange(field, after, live)
}
