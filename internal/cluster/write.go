package cluster

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"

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
	options := metav1.PatchOptions{
		FieldManager: object.Manager, Force: ptr.To(true), FieldValidation: metav1.FieldValidationStrict, DryRun: mode.option(),
	}
	// The server reads this body as YAML, in which some raw characters are illegal.
	body := asciiJSON(o.JSON())
	reply, err := c.write(ctx, object.RefOf(o), func(ctx context.Context, r dynamic.ResourceInterface) (*unstructured.Unstructured, error) {
		return r.Patch(ctx, o.Name(), types.ApplyPatchType, body, options)
	})
	if pruned := withoutRefusedNulls(o, err); pruned != nil {
		return c.Apply(ctx, pruned, mode)
	}
	return reply, err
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
		return r.Patch(ctx, ref.Name, types.JSONPatchType, body, metav1.PatchOptions{FieldManager: object.Manager})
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
