package ssa

import (
	"context"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// The dry runs of large CRDs are most of what the plan of a real platform costs the API server. Where a plain
// create or update would store just what the apply will, its dry run gives the same verdict for less.

// largeCRDBytes is the size from which the saving outweighs reading the CRD's metadata.
const largeCRDBytes = 16 << 10

// maxListedCRDs bounds the list of a server that has no watch cache. One that has it ignores the limit.
const maxListedCRDs = 200

// passesAsPlainWrite reports whether a large CRD has passed that cheaper dry run. False is no verdict: the dry run of the apply gives that.
func (v *validator) passesAsPlainWrite(ctx context.Context, c *plan.Change) bool {
	if c.Key.Type != object.CRD || v.plainWritesForbidden.Load() || !isWrittenAsRendered(c) {
		return false
	}
	body := kinds.WithoutNulls(c.Desired.Body)
	if len(body.JSON()) < largeCRDBytes || mayPassOnlyAsPlainWrite(body) {
		return false
	}
	var live *object.Meta
	if c.Exists() {
		live = v.recentMeta(ctx, c)
		if live == nil || live.DeletionTimestamp != nil || !object.AppliedOnlyByUs(live) {
			return false
		}
	}
	err := v.dry.client.DryRunPlain(ctx, asPlainWrite(body, live))
	if cluster.IsUnauthorised(err) {
		v.plainWritesForbidden.Store(true)
	}
	return err == nil
}

// recentMeta returns a CRD's metadata, or nil if it cannot be read, and then the dry run of the apply says why. One list from the watch
// cache spares the server from decoding each CRD. If the cache is behind, the update fails on its resourceVersion, which is no verdict.
func (v *validator) recentMeta(ctx context.Context, c *plan.Change) *object.Meta {
	v.listCRDs.Do(func() {
		page, _ := v.dry.client.ListMeta(ctx, cluster.Query{Type: object.CRD, Cached: true, Limit: maxListedCRDs})
		v.listedCRDs = page.Items
	})
	meta := v.listedCRDs[c.Key]
	if meta == nil {
		meta, _ = v.dry.client.GetMeta(ctx, c.Desired.Ref())
	}
	return meta
}

// asPlainWrite returns the body of an update of live or, if that is nil, of a create.
func asPlainWrite(body object.Object, live *object.Meta) object.Object {
	if live == nil {
		return body
	}
	body = maps.Clone(body)
	body["metadata"] = maps.Clone(body.Map("metadata"))
	body.SetMeta("resourceVersion", live.ResourceVersion)
	// One empty entry has the server skip working out who owns each field.
	body.SetMeta("managedFields", []any{map[string]any{}})
	return body
}

// isWrittenAsRendered reports whether a write is one apply, of a body that takes nothing from the live object.
func isWrittenAsRendered(c *plan.Change) bool {
	hadIgnored := c.Entry != nil && len(c.Entry.Ignored) > 0
	return c.Disruption == model.InPlace && !c.Adopt && !hadIgnored && len(c.Ignored)+len(c.Pinned) == 0
}

// mayPassOnlyAsPlainWrite reports whether a CRD could repeat an item of a list that is merged by key. Only an apply refuses that.
func mayPassOnlyAsPlainWrite(crd object.Object) bool {
	hasMetadataList := crd.Field("metadata", "finalizers") != nil || crd.Field("metadata", "ownerReferences") != nil
	return hasMetadataList || repeatsRule(crd["spec"])
}

// repeatsRule reports whether a schema lists one CEL rule twice in one place.
func repeatsRule(schema any) bool {
	switch schema := schema.(type) {
	case []any:
		return slices.ContainsFunc(schema, repeatsRule)
	case map[string]any:
		seen := map[string]bool{}
		for _, validation := range object.Object(schema).Items("x-kubernetes-validations") {
			if seen[validation.Text("rule")] {
				return true
			}
			seen[validation.Text("rule")] = true
		}
		for _, child := range schema {
			if repeatsRule(child) {
				return true
			}
		}
	}
	return false
}
