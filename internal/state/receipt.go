// Package state keeps a stack's records in the cluster: its receipt, its vault,
// its lock, the Tazuna CLI's ConfigMaps, and environment markers.
package state

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// FormatVersion is the version of the receipts, vaults and markers that this build writes.
const FormatVersion = 1

// Receipt records what a stack owns and how far its last apply came. It holds no secret.
type Receipt struct {
	Format      int    `json:"format" jsonschema:"enum=1" jsonschema_description:"The version of this format."`
	ID          string `json:"id" jsonschema_description:"A random identity that survives a rename."`
	Name        string `json:"name" jsonschema_description:"The stack's name."`
	Environment string `json:"environment" jsonschema_description:"The environment that was applied."`
	Cluster     string `json:"cluster,omitempty" jsonschema_description:"The UID of kube-system, if it could be read."`
	Claimed     bool   `json:"claimed" jsonschema_description:"Whether a Terraform state holds the stack. Until one does, a create may resume it."`
	Unfinished  bool   `json:"unfinished" jsonschema_description:"Whether the last apply is still running, failed or was killed."`

	FormerNames []string `json:"formerNames,omitempty" jsonschema_description:"Each namespace/name that the stack was renamed from."`

	ContextPatterns []string `json:"contextPatterns,omitempty" jsonschema_description:"The context_matches that a destroy is checked against."`
	ContextMatchAll bool     `json:"contextMatchAll,omitempty" jsonschema_description:"Whether every context pattern has to match."`

	Sources   map[string]string     `json:"sources,omitempty" jsonschema_description:"What each manifest and release was rendered from."`
	Layers    [][]string            `json:"layers,omitempty" jsonschema_description:"The selected manifests, in the order they are applied."`
	Manifests map[string]*Manifest  `json:"manifests" jsonschema_description:"The manifests, by name."`
	Releases  []*Release            `json:"releases,omitempty" jsonschema_description:"The Helm releases."`
	Objects   map[object.Key]*Entry `json:"objects" jsonschema_description:"The objects, by key."`
	Tested    string                `json:"tested,omitempty" jsonschema_description:"The digest of spec.tests, once they have passed."`
}

// Manifest is a receipt's record of one manifest.
type Manifest struct {
	Layer    int    `json:"layer" jsonschema_description:"Its place in the order of an apply."`
	Settled  string `json:"settled,omitempty" jsonschema_description:"The digest of its settings, once its waits and tests have passed."`
	Trigger  string `json:"trigger,omitempty" jsonschema_description:"The digest of its entry in triggers."`
	CLIState string `json:"cliState,omitempty" jsonschema_description:"The digest of its state ConfigMap as last written."`

	Suspended bool `json:"suspended,omitempty" jsonschema_description:"Whether the last apply left it out, as suspend asks."`
	Skipped   bool `json:"skipped,omitempty" jsonschema_description:"Whether it is unsettled only because an apply ended before its turn."`
}

// Release is a receipt's record of one Helm release.
type Release struct {
	Manifest   string            `json:"manifest" jsonschema_description:"The manifest that renders it."`
	ID         string            `json:"id" jsonschema_description:"Its namespace and name."`
	Group      int               `json:"group,omitempty" jsonschema_description:"Its place in the manifest."`
	Revision   int               `json:"revision" jsonschema_description:"The revision it was last rendered as."`
	Digest     string            `json:"digest" jsonschema_description:"The digest of its masked objects and hooks."`
	Regenerate string            `json:"regenerate,omitempty" jsonschema_description:"The digest of its entry in regenerate."`
	Todo       []string          `json:"todo,omitempty" jsonschema_description:"The hook phases that have yet to finish."`
	Hooks      map[string]string `json:"hooks,omitempty" jsonschema_description:"Its hooks as the plan showed them."`
	Chart      Chart             `json:"chart,omitzero" jsonschema_description:"The chart that it was rendered from."`
	// HookSecrets is the version number in the masks of Hooks.
	HookSecrets int          `json:"hookSecrets,omitempty" jsonschema_description:"The version of the secret values in its hooks."`
	DeleteHooks []object.Key `json:"deleteHooks,omitempty" jsonschema_description:"The hooks that run when it is deleted."`
	HookObjects []object.Key `json:"hookObjects,omitempty" jsonschema_description:"Every object that its hooks may have left."`

	RollbackRecorded bool `json:"rollbackRecorded,omitempty" jsonschema_description:"Whether the vault has its rollback hooks, if it has any."`
}

// Chart says which chart a release was rendered from.
type Chart struct {
	Name       string `json:"name" jsonschema_description:"The chart's name."`
	Version    string `json:"version" jsonschema_description:"The chart's version."`
	AppVersion string `json:"appVersion" jsonschema_description:"The version of the application in it."`
	Digest     string `json:"digest" jsonschema_description:"The digest of its files and those of its dependencies."`
}

// Key identifies the release within its stack, and in the vault.
func (r *Release) Key() string { return r.Manifest + "/" + r.ID }

// Clone returns a copy that shares nothing with the record.
func (r *Release) Clone() Release {
	clone := *r
	clone.Todo, clone.Hooks = slices.Clone(r.Todo), maps.Clone(r.Hooks)
	clone.DeleteHooks, clone.HookObjects = slices.Clone(r.DeleteHooks), slices.Clone(r.HookObjects)
	return clone
}

// Entry is a receipt's record of one object.
type Entry struct {
	Manifest string `json:"manifest" jsonschema_description:"The manifest that renders it."`
	Release  string `json:"release,omitempty" jsonschema_description:"The Helm release that renders it."`
	Group    int    `json:"group,omitempty" jsonschema_description:"Its release's place in the manifest."`
	Version  string `json:"version,omitempty" jsonschema_description:"The API version it was applied at."`
	Shown    string `json:"shown" jsonschema_description:"The applied object as JSON, masked and folded."`

	UID             string `json:"uid,omitempty" jsonschema_description:"Its UID, once a write was confirmed."`
	ResourceVersion string `json:"resourceVersion,omitempty" jsonschema_description:"The resourceVersion of that write."`
	Generation      int64  `json:"generation,omitempty" jsonschema_description:"The generation of that write."`

	Answer  object.Answer    `json:"answer,omitempty" jsonschema_description:"Digests of the fields that the server returned differently. For a masked object they are in the vault."`
	Masked  []object.Pointer `json:"masked,omitempty" jsonschema_description:"The fields that hold a secret."`
	Ignored []object.Pointer `json:"ignored,omitempty" jsonschema_description:"The fields that are left to others."`

	Pending  bool `json:"pending,omitempty" jsonschema_description:"Whether a write is intended and not confirmed."`
	Rerun    bool `json:"rerun,omitempty" jsonschema_description:"Whether a trigger asked for this Job or Pod to run again."`
	Awaited  bool `json:"awaited,omitempty" jsonschema_description:"Whether this Job or Pod has yet to be seen to succeed."`
	Adopted  bool `json:"adopted,omitempty" jsonschema_description:"Whether it existed before the stack applied it."`
	Keep     bool `json:"keep,omitempty" jsonschema_description:"Whether it has the keep policy."`
	Leftover bool `json:"leftover,omitempty" jsonschema_description:"Whether it is no longer rendered and awaits a prune."`
	Deleting bool `json:"doomed,omitempty" jsonschema_description:"Whether the stack was about to delete this shared Namespace, so that another may."`

	OwnUID string `json:"ownUID,omitempty" jsonschema_description:"Its UID, if the stack created it and adopted it again after a lost receipt or a restore."`

	CLIKey  string `json:"cliKey,omitempty" jsonschema_description:"Its key in the state ConfigMap, after the manifest's name."`
	CLIHash string `json:"cliHash,omitempty" jsonschema_description:"Its hash in the state ConfigMap."`
}

// ReleaseKey is the Key of the release that renders the object.
func (e *Entry) ReleaseKey() string { return e.Manifest + "/" + e.Release }

// WasFound reports whether the object existed before the stack first applied it.
func (e *Entry) WasFound() bool {
	stillOwn := e.OwnUID != "" && (e.UID == "" || e.UID == e.OwnUID)
	return e.Adopted && !stillOwn
}

// NewReceipt returns the receipt of a stack that owns nothing.
func NewReceipt(name string) *Receipt {
	return &Receipt{
		Format: FormatVersion, ID: strings.ToLower(rand.Text()), Name: name,
		Manifests: map[string]*Manifest{}, Objects: map[object.Key]*Entry{},
	}
}

// clone returns a copy of a valid receipt that shares nothing with it.
func (r *Receipt) clone() *Receipt {
	clone := *r
	clone.FormerNames, clone.ContextPatterns = slices.Clone(r.FormerNames), slices.Clone(r.ContextPatterns)
	clone.Sources, clone.Layers = maps.Clone(r.Sources), slices.Clone(r.Layers)
	clone.Manifests, clone.Releases, clone.Objects = maps.Clone(r.Manifests), slices.Clone(r.Releases), maps.Clone(r.Objects)
	for i, layer := range r.Layers {
		clone.Layers[i] = slices.Clone(layer)
	}
	for name, manifest := range r.Manifests {
		clone.Manifests[name] = new(*manifest)
	}
	for i, release := range r.Releases {
		clone.Releases[i] = new(release.Clone())
	}
	for key, entry := range r.Objects {
		copied := *entry
		copied.Answer, copied.Masked, copied.Ignored = maps.Clone(entry.Answer), slices.Clone(entry.Masked), slices.Clone(entry.Ignored)
		clone.Objects[key] = &copied
	}
	return &clone
}

// Complete reports whether nothing is left to write, wait for, test or prune.
func (r *Receipt) Complete() bool {
	for key, entry := range r.Objects {
		if (entry.Pending || entry.Leftover) && r.IsActive(key) {
			return false
		}
	}
	return !r.Unfinished
}

// IsActive reports whether a recorded object's manifest is not suspended.
func (r *Receipt) IsActive(key object.Key) bool {
	manifest := r.Manifests[r.Objects[key].Manifest]
	return manifest == nil || !manifest.Suspended
}

// Refs returns the objects to read, in no order.
func (r *Receipt) Refs() []object.Ref {
	refs := make([]object.Ref, 0, len(r.Objects))
	for key, entry := range r.Objects {
		refs = append(refs, object.Ref{Key: key, Version: entry.Version})
	}
	return refs
}

// validate refuses what would otherwise be a nil dereference or a wrong write.
func (r *Receipt) validate() error {
	if r.ID == "" || r.Manifests == nil || r.Objects == nil || slices.Contains(r.Releases, nil) {
		return errors.New("it lacks its id, manifests, releases or objects")
	}
	for name, manifest := range r.Manifests {
		if manifest == nil {
			return fmt.Errorf("manifest %q is null", name)
		}
	}
	for _, release := range r.Releases {
		if slices.Contains(slices.Concat(release.DeleteHooks, release.HookObjects), object.Key{}) {
			return fmt.Errorf("release %q has a null hook", release.ID)
		}
	}
	for key, entry := range r.Objects {
		if entry == nil {
			return fmt.Errorf("%s is null", key)
		}
		for _, pointer := range slices.Concat(entry.Masked, entry.Ignored) {
			if _, err := object.ParsePointer(string(pointer)); err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	return nil
}
