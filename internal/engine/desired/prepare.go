package desired

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// prepare turns the items that a renderer returned into a manifest's groups.
func (r *Rendering) prepare(j *job) error {
	if j.result == nil {
		return nil
	}
	var errs []error
	for i, rendered := range j.result.Groups {
		g := &Group{Manifest: j.manifest, Index: i, Release: rendered.Release}
		j.manifest.Groups = append(j.manifest.Groups, g)
		for _, item := range rendered.Items {
			if item.Hook != nil && (r.input.Source.NoHooks || g.Release.NoHooks) {
				r.skipHook(j, g, item.Object)
				continue
			}
			o, err := r.prepareItem(j, g, item)
			if err == nil && o != nil && o.Hook != nil && slices.ContainsFunc(o.Hook.Phases, render.Phase.IsRollback) {
				g.RollbackHooks = append(g.RollbackHooks, o)
			}
			switch {
			case item.Hook.RollbackOnly() && err != nil:
				r.report.Warn(report.Input, "manifest %q: %s: a rollback hook is left out: %v", j.manifest.Name, item.Source, err)
			case item.Hook.RollbackOnly():
			case err != nil:
				errs = append(errs, fmt.Errorf("%s: %w", item.Source, err))
			case o == nil:
			case o.Hook == nil:
				g.Objects = append(g.Objects, o)
			default:
				g.Hooks = append(g.Hooks, o)
			}
		}
	}
	r.maskCopies(j.manifest, j.result.Kustomized)
	r.leaveToSuspended(j.manifest)
	return errors.Join(errs...)
}

// skipHook marks the patches of a hook that is turned off as used, so that they are not refused as matching nothing.
func (r *Rendering) skipHook(j *job, g *Group, hook object.Object) {
	key, _ := r.keyOf(j, g, hook)
	for _, patch := range r.input.patches {
		if patch.matches(j.manifest.Name, key) {
			patch.used.Store(true)
		}
	}
}

// prepareItem returns nil for an object that a patch removes. The item's shadow
// renders go through every step too, so that they go on differing only in their secrets.
func (r *Rendering) prepareItem(j *job, g *Group, item render.Item) (*Object, error) {
	// A patch may mend or remove an object that could not be applied as it is rendered, so the fault waits.
	key, fault := r.keyOf(j, g, item.Object)
	for _, patch := range r.input.patches {
		if !patch.matches(j.manifest.Name, key) {
			continue
		}
		patch.used.Store(true)
		if err := patch.applyToItem(&item); err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		if item.Object == nil {
			return nil, nil
		}
		key, fault = r.keyOf(j, g, item.Object)
	}
	if fault != nil {
		return nil, fault
	}
	if _, known := r.scopeOf(key.Type); !known && !item.Hook.RollbackOnly() {
		r.awaitKind(j.manifest, key.Type)
	}
	o := &Object{
		Key: key, Version: object.RefOf(item.Object).Version, Group: g, File: item.Source,
		Body: item.Object, Hook: item.Hook, Implied: item.Implied,
	}
	if r.view.Purpose == ForApply {
		o.CLIKey, o.CLIHash = cliIdentity(o, j.result.DefaultNamespace)
	}
	keepStatus := r.keepsStatus(o)
	notes, err := normaliseIn(key.Namespace, o.Body, keepStatus)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	for _, note := range notes {
		r.report.Warn(report.Input, "%s: %s: %s", o.Origin(), key, note)
	}
	for _, shadow := range shadowsOf(item) {
		// A shadow that cannot be normalised differs in more fields, which only masks more.
		_, _ = normaliseIn(key.Namespace, shadow, keepStatus)
	}
	return o, r.findMasks(o, item)
}

func shadowsOf(item render.Item) (shadows []object.Object) {
	for _, shadow := range []object.Object{item.SecretShadow, item.GeneratedShadow, item.StrictShadow, item.NewValueShadow} {
		if shadow != nil {
			shadows = append(shadows, shadow)
		}
	}
	return shadows
}

// normaliseIn puts an object in a namespace, or in none, and normalises it.
func normaliseIn(namespace string, o object.Object, keepStatus bool) (notes []string, err error) {
	if status := o["status"]; keepStatus {
		defer func() { o["status"] = status }()
	}
	delete(o.Map("metadata"), "namespace")
	if namespace != "" {
		o.SetMeta("namespace", namespace)
	}
	return kinds.Normalise(o)
}

// cliIdentity gives the key and hash that the Tazuna CLI would, which sets the
// default namespace whatever an object's scope is.
func cliIdentity(o *Object, defaultNamespace string) (key, hash string) {
	converted := maps.Clone(o.Body)
	converted["metadata"] = maps.Clone(o.Body.Map("metadata"))
	if namespace := cmp.Or(defaultNamespace, o.Key.Namespace); converted.Field("metadata", "namespace") == nil && namespace != "" {
		converted.SetMeta("namespace", namespace)
	}
	ref := o.Ref()
	if ref.Namespace == "" {
		ref.Namespace = converted.Namespace()
	}
	return state.CLIKey(ref), converted.ContentHash()
}
