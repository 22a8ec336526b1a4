package plan

import (
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Stacks may share a Namespace, each with labels and annotations of its own.
// All stacks are one field manager, so a plain apply would remove the others'.

// WithSharedMetadata adds to a Namespace's body what other stacks applied to it. That is
// read off the live object, because a stack that is running now has not recorded it yet.
func (c *Change) WithSharedMetadata(others *guard.OtherStacks, body, live object.Object) object.Object {
	if others.Holder(c.Key) == nil && !c.Unconfirmed() {
		return body
	}
	last := c.LastApplied()
	body = body.Clone()
	for _, field := range []string{"labels", "annotations"} {
		merged := map[string]any{}
		for name, value := range live.Map("metadata", field) {
			at := object.Pointer("/metadata").Child(field).Child(name)
			onlyOurs := last.Value(at) != nil && len(others.RecordedValues(c.Key, at)) == 0
			if appliedByAStack(live, field, name) && !onlyOurs {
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

func appliedByAStack(live object.Object, field, name string) bool {
	return slices.ContainsFunc(live.Items("metadata", "managedFields"), func(entry object.Object) bool {
		return entry.Text("manager") == object.Manager && entry.Field("fieldsV1", "f:metadata", "f:"+field, "f:"+name) != nil
	})
}

// warnOfConflictingMetadata does not refuse, because both stacks may be changing the value in this run.
func (s *ChangeSet) warnOfConflictingMetadata(c *Change) {
	ours, _ := object.Parse(c.Shown)
	for _, at := range append(ours.Expand("/metadata/labels/*"), ours.Expand("/metadata/annotations/*")...) {
		for other, value := range s.Others.RecordedValues(c.Key, at) {
			if object.SensitiveVersion(value) == 0 && !object.Equal(value, ours.Value(at)) {
				s.warn(report.Input, "%s: stack %q gives %s another value. Unless they agree, each apply undoes the other's.", c.Key, other.String(), at)
			}
		}
	}
}
