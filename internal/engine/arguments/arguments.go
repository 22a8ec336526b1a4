// Package arguments checks the text of a stack's arguments, with no file or cluster.
package arguments

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/probe"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/oci"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// CheckName says whether a stack can have this name.
func CheckName(name string) error { return state.CheckName(name) }

// CheckNamespace says whether a namespace can have this name.
func CheckNamespace(name string) error {
	if state.CheckName(name) != nil || len(name) > 63 {
		return fmt.Errorf("%q cannot be a namespace: use up to 63 lower-case letters, digits and inner hyphens", name)
	}
	return nil
}

// CheckPattern says whether a pattern could match an object key.
func CheckPattern(pattern string) error {
	const shape = "write Kind[.group]/[namespace/]name as in the plan, such as Deployment.apps/shop/web, with * for any text"
	kind, _, complete := strings.Cut(pattern, "/")
	if ok, _ := regexp.MatchString(`^[A-Z*]`, pattern); !ok || !complete && !strings.Contains(pattern, "*") {
		return fmt.Errorf("%q can match no object: %s", pattern, shape)
	}
	if strings.ContainsAny(kind, ".*") {
		return nil
	}
	switch group, builtIn := groupOf(kind); {
	case !builtIn:
		return fmt.Errorf("%q can match no object, as %s is not a kind of the core API: %s", pattern, kind, shape)
	case group != "":
		return fmt.Errorf("%q lacks the kind's group: write %q", pattern, kind+"."+group+pattern[len(kind):])
	}
	return nil
}

// groupOf returns the group of a built-in kind, preferring the core one.
func groupOf(kind string) (group string, builtIn bool) {
	var groups []string
	if kind == object.CRD.Kind {
		groups = append(groups, object.CRD.Group)
	}
	for known := range scheme.Scheme.AllKnownTypes() {
		// No cluster serves extensions any more.
		if known.Kind == kind && known.Group != "extensions" {
			groups = append(groups, known.Group)
		}
	}
	if len(groups) == 0 {
		return "", false
	}
	return slices.Min(groups), true
}

// CheckPointer says whether text names a field that can be ignored.
func CheckPointer(text string) error {
	pointer, err := object.ParsePointer(text)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(object.IdentityFields(), func(identity object.Pointer) bool { return identity.Within(pointer) }) {
		return fmt.Errorf("%s holds the object's identity and cannot be ignored: name a field such as /metadata/labels", text)
	}
	return checkMetadataName(text)
}

// checkMetadataName refuses a pointer past a label or annotation. They hold only strings, so a further step is a name's own slash.
func checkMetadataName(text string) error {
	for _, holder := range []string{"/metadata/labels/", "/metadata/annotations/"} {
		if before, name, _ := strings.Cut(text, holder); strings.Contains(name, "/") {
			return fmt.Errorf("%s has a / inside a name: write %s", text, before+holder+strings.ReplaceAll(name, "/", "~1"))
		}
	}
	return nil
}

// CheckKey says whether text is the key of one object.
func CheckKey(text string) error {
	if strings.Contains(text, "*") {
		return fmt.Errorf("%q is a pattern: name one object, such as Service/shop/web", text)
	}
	if _, err := object.ParseKey(text); err != nil {
		return err
	}
	return CheckPattern(text)
}

// CheckOutputPath says whether text names one field.
func CheckOutputPath(text string) error {
	if _, err := object.ParsePointer(text); err != nil {
		return err
	}
	if slices.Contains(strings.Split(text, "/"), "*") {
		return fmt.Errorf("%s names many fields: give an index, or name the whole list to get it as JSON", text)
	}
	return checkMetadataName(text)
}

// CheckExpression says whether text is a CEL expression that can judge an object.
func CheckExpression(text string) error {
	if _, err := probe.CompileRule(text); err != nil {
		return fmt.Errorf("the expression %w", err)
	}
	return nil
}

// CheckPatch says whether text is a patch.
func CheckPatch(text string) error { return desired.CheckPatch(text) }

// CheckPublicKey says whether text is a key that a signature can be checked with.
func CheckPublicKey(text string) error { return oci.CheckPublicKey(text) }
