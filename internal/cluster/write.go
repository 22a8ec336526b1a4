package cluster

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Mode says whether a write is real.
type Mode bool

// The modes of a write.
const (
	Commit Mode = false
	DryRun Mode = true
)

func (m Mode) option() []string {
	if m == DryRun {
		return []string{metav1.DryRunAll}
	}
	return nil
}

type writeRequest func(context.Context, dynamic.ResourceInterface) (*unstructured.Unstructured, error)

func (c *Client) write(ctx context.Context, ref object.Ref, request writeRequest) (object.Object, error) {
	r, err := c.route(ctx, ref.Type, ref.Version)
	if err != nil {
		return nil, about(ref.Key, err)
	}
	reply, err := call(ctx, c, func(ctx context.Context) (object.Object, error) {
		return content(request(ctx, c.dynamic.Resource(r.resource).Namespace(r.in(ref.Namespace))))
	})
	return reply, about(ref.Key, err)
}

// Apply writes an object by server-side apply, forcing conflicts.
func (c *Client) Apply(ctx context.Context, o object.Object, mode Mode) (object.Object, error) {
	// An apply refuses an unknown field in any case. Field validation would only have the server parse
	// the body a second time, to look for repeated keys, which this body cannot have.
	options := metav1.PatchOptions{
		FieldManager: object.Manager, Force: ptr.To(true), FieldValidation: metav1.FieldValidationIgnore, DryRun: mode.option(),
	}
	// The server reads this body as YAML, in which some raw characters are illegal.
	body := asciiJSON(kinds.WithoutNulls(o).JSON())
	reply, err := c.write(ctx, object.RefOf(o), func(ctx context.Context, r dynamic.ResourceInterface) (*unstructured.Unstructured, error) {
		reply, err := r.Patch(ctx, o.Name(), types.ApplyPatchType, body, options)
		// These come as a 500, which would be tried again.
		switch {
		case IsSchemaError(err):
		case says(err, "field not declared in schema"):
			err = apierrors.NewBadRequest(managersOutdated + ": " + err.Error())
		case IsUnmergeable(err):
			err = apierrors.NewBadRequest(err.Error())
		}
		return reply, err
	})
	if pruned := withoutRefusedNulls(o, err); pruned != nil {
		return c.Apply(ctx, pruned, mode)
	}
	return reply, err
}

const managersOutdated = "its managed fields are recorded under an API version that lacks one of its fields"

// HasOutdatedManagers reports whether an apply failed because the server cannot
// express the live object in the API version under which a manager once wrote it.
func HasOutdatedManagers(err error) bool { return says(err, managersOutdated) }

// IsUnmergeable reports whether an apply failed for a list of the live object that only an update
// accepts, such as one with an item that lacks its key.
func IsUnmergeable(err error) bool {
	return !IsSchemaError(err) && says(err, "associative list with keys")
}

// Create writes an object that must not exist.
func (c *Client) Create(ctx context.Context, o object.Object, mode Mode) (object.Object, error) {
	options := metav1.CreateOptions{FieldManager: object.Manager, FieldValidation: metav1.FieldValidationStrict, DryRun: mode.option()}
	return c.write(ctx, object.RefOf(o), func(ctx context.Context, r dynamic.ResourceInterface) (*unstructured.Unstructured, error) {
		return r.Create(ctx, &unstructured.Unstructured{Object: o}, options)
	})
}

// Update replaces an object, if it is still at the resourceVersion that o has.
func (c *Client) Update(ctx context.Context, o object.Object, mode Mode) (object.Object, error) {
	options := metav1.UpdateOptions{FieldManager: object.Manager, FieldValidation: metav1.FieldValidationStrict, DryRun: mode.option()}
	return c.write(ctx, object.RefOf(o), func(ctx context.Context, r dynamic.ResourceInterface) (*unstructured.Unstructured, error) {
		return r.Update(ctx, &unstructured.Unstructured{Object: o}, options)
	})
}

// SetFields sets fields of an existing object by JSON patch. Setting
// /metadata/resourceVersion makes it conditional.
func (c *Client) SetFields(ctx context.Context, ref object.Ref, fields map[object.Pointer]any) (object.Object, error) {
	return c.setFields(ctx, ref, fields, Commit)
}

// Replace is Update for a user who may only patch.
func (c *Client) Replace(ctx context.Context, live, updated object.Object, mode Mode) (object.Object, error) {
	fields := map[object.Pointer]any{}
	for _, o := range []object.Object{live, updated} {
		for name := range o {
			fields[object.Pointer("").Child(name)] = updated[name]
		}
	}
	return c.setFields(ctx, object.RefOf(updated), fields, mode)
}

func (c *Client) setFields(ctx context.Context, ref object.Ref, fields map[object.Pointer]any, mode Mode) (object.Object, error) {
	type operation struct {
		Op    string         `json:"op"`
		Path  object.Pointer `json:"path"`
		Value any            `json:"value"`
	}
	var patch []operation
	for path, value := range fields {
		patch = append(patch, operation{"add", path, value})
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, about(ref.Key, err)
	}
	return c.write(ctx, ref, func(ctx context.Context, r dynamic.ResourceInterface) (*unstructured.Unstructured, error) {
		return r.Patch(ctx, ref.Name, types.JSONPatchType, body, metav1.PatchOptions{FieldManager: object.Manager, DryRun: mode.option()})
	})
}

// Removal says which object a delete may take, and what it leaves.
type Removal struct {
	// UID and ResourceVersion, where set, must be the object's.
	UID, ResourceVersion string
	// Orphan leaves the object's dependents running.
	Orphan bool
}

// Delete starts an object's deletion. One that is gone, or that is no longer
// the object meant, is left alone and is no error.
func (c *Client) Delete(ctx context.Context, ref object.Ref, removal Removal) error {
	options := metav1.DeleteOptions{PropagationPolicy: ptr.To(metav1.DeletePropagationBackground), Preconditions: &metav1.Preconditions{}}
	if removal.Orphan {
		options.PropagationPolicy = ptr.To(metav1.DeletePropagationOrphan)
	}
	if removal.UID != "" {
		options.Preconditions.UID = ptr.To(types.UID(removal.UID))
	}
	if removal.ResourceVersion != "" {
		options.Preconditions.ResourceVersion = &removal.ResourceVersion
	}
	_, err := existing(ctx, c, ref.Type, ref.Version, func(ctx context.Context, r route) (struct{}, error) {
		return struct{}{}, c.dynamic.Resource(r.resource).Namespace(r.in(ref.Namespace)).Delete(ctx, ref.Name, options)
	})
	if IsConflict(err) && says(err, "Precondition failed", "in the precondition", "ensuring all content is removed") {
		return nil
	}
	return about(ref.Key, err)
}

// asciiJSON escapes the characters that JSON allows raw and YAML forbids or folds.
func asciiJSON(text string) []byte {
	const digits = "0123456789abcdef"
	out := make([]byte, 0, len(text))
	for _, r := range text {
		switch {
		case r < 0x7f:
			out = append(out, byte(r))
		case r <= 0xffff:
			out = append(out, '\\', 'u', digits[r>>12], digits[r>>8&15], digits[r>>4&15], digits[r&15])
		default:
			out = append(out, string(r)...) // YAML has no surrogate pairs.
		}
	}
	return out
}
