package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// Stacks may share a Namespace, each with labels and annotations of its own.
// All stacks are one field manager, so a plain apply would remove the others'.

// createNamespace writes a Namespace only if it does not exist. Otherwise it returns the live one.
func (w *writer) createNamespace(ctx context.Context, c *change) (reply, live object.Object, err error) {
	// An apply that creates ignores the resourceVersion, and no Namespace has this one.
	body := c.body.Clone()
	body.SetMeta("resourceVersion", "1")
	if reply, err = w.client.Apply(ctx, body, w.mode); !cluster.IsConflict(err) {
		return reply, nil, err
	}
	if live, err = w.client.Get(ctx, c.Ref); live == nil && err == nil {
		err = fmt.Errorf("%s: %w", c.Key, errStale)
	}
	return nil, live, err
}

// share adds to a Namespace what other stacks applied to it. That is read off
// the live object, as a stack that is running now has not recorded it yet.
func (c *claims) share(change *change, body, live object.Object) object.Object {
	if c.holder(change.Key) == nil && !change.unconfirmed() {
		return body
	}
	var last object.Object
	if change.entry != nil {
		last, _ = object.Parse(change.entry.Shown)
	}
	body = body.Clone()
	for _, field := range []string{"labels", "annotations"} {
		merged := map[string]any{}
		for name, value := range live.Map("metadata", field) {
			at := object.Pointer("/metadata").Child(field).Child(name)
			if appliedByStack(live, field, name) && (valueAt(last, at) == nil || len(c.values(change.Key, at)) > 0) {
				merged[name] = value
			}
		}
		if len(merged) > 0 {
			maps.Copy(merged, body.Map("metadata", field))
			body.SetMeta(field, merged)
		}
	}
	body.SetMeta("resourceVersion", live.ResourceVersion())
	return body
}

func appliedByStack(live object.Object, field, name string) bool {
	return slices.ContainsFunc(live.Items("metadata", "managedFields"), func(entry object.Object) bool {
		return entry.Text("manager") == object.Manager && entry.Field("fieldsV1", "f:metadata", "f:"+field, "f:"+name) != nil
	})
}

// values returns what each other stack has recorded for a field of an object.
func (c *claims) values(key object.Key, at object.Pointer) map[state.Address]any {
	values := map[state.Address]any{}
	for _, other := range c.stacks {
		if entry := other.Receipt.Objects[key]; entry != nil {
			if theirs, _ := object.Parse(entry.Shown); valueAt(theirs, at) != nil {
				values[other.Address] = valueAt(theirs, at)
			}
		}
	}
	return values
}

// warnOfRivalValues is no refusal, because both stacks may be changing the value in this run.
func (c *claims) warnOfRivalValues(change *change, report *Report) {
	ours, _ := object.Parse(change.shown)
	for _, at := range append(ours.Expand("/metadata/labels/*"), ours.Expand("/metadata/annotations/*")...) {
		for other, value := range c.values(change.Key, at) {
			if object.SensitiveVersion(value) == 0 && !object.Equal(value, valueAt(ours, at)) {
				report.warn(topicInput, "%s: stack %q gives %s another value. Unless they agree, each apply undoes the other's.", change.Key, other.String(), at)
			}
		}
	}
}

// giveUpShares records that the stack is about to delete Namespaces that others
// hold too. Of stacks that leave one at once, the last to save sees that all have.
func (r *remover) giveUpShares(ctx context.Context, keys []object.Key) error {
	if len(keys) == 0 || keys[0].Type != object.Namespace {
		return nil
	}
	if err := r.readOthers(ctx); err != nil {
		return err
	}
	shared := slices.DeleteFunc(slices.Clone(keys), func(key object.Key) bool { return r.others.holder(key) == nil })
	if len(shared) == 0 {
		return nil
	}
	r.edit(func() {
		for _, key := range shared {
			r.receipt.Objects[key].Doomed = true
		}
	})
	return r.save(ctx)
}
