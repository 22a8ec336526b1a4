// Package review gives the account of a change: what a person reads before they approve it. It is pure.
//
// NewDraft takes a change set, and says what has to be read from the cluster. Draft.Account takes the answers.
// An Account holds nothing that is masked, and is written as text, as Markdown or as JSON.
//
// To have a plan say something more, add a report.Line to the change set's Warnings, or to the run's report.
// It is printed as a warning and is among the account's Notices. One with the topic report.Changes
// is listed with the deletions, at the top.
package review

import (
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/review/crd"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/review/fielddiff"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/review/rbac"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// Format is the version of the JSON report. Within it, fields and values may be added, and none changes its meaning.
const Format = 1

// Account is what one plan does to one stack, the most dangerous first.
type Account struct {
	Format      int    `json:"format" jsonschema:"enum=1" jsonschema_description:"The version of this format."`
	Stack       string `json:"stack" jsonschema_description:"The stack's id."`
	Environment string `json:"environment,omitempty" jsonschema_description:"The stack's environment."`
	Action      Action `json:"action" jsonschema:"enum=none,enum=create,enum=update,enum=replace,enum=destroy" jsonschema_description:"What happens to the stack's objects as a whole."`
	Complete    bool   `json:"complete" jsonschema_description:"False if the apply may do something that this report does not list. gaps says why."`
	Counts      Counts `json:"counts" jsonschema_description:"Numbers of objects."`

	Gaps        []string       `json:"gaps" jsonschema_description:"What the plan could not see."`
	Disruptions []Disruption   `json:"disruptions" jsonschema_description:"The objects that are deleted, released, recreated or adopted."`
	Hooks       []Hook         `json:"hooks" jsonschema_description:"The Helm hooks that run."`
	Schemas     []SchemaChange `json:"schemas" jsonschema_description:"How the versions and schemas of CRDs change."`
	Grants      []Grant        `json:"grants" jsonschema_description:"The rights that roles gain, and that bindings give to new subjects."`
	Webhooks    []Finding      `json:"webhooks" jsonschema_description:"Webhooks, admission policies and API services that come or change."`
	Privileges  []Finding      `json:"privileges" jsonschema_description:"The privileges that Pods gain, and the protections that they lose."`
	Manifests   []Manifest     `json:"manifests" jsonschema_description:"The manifests that change, in the order of an apply."`
	Notices     []Notice       `json:"notices" jsonschema_description:"The plan's other warnings."`

	// unknown are the Gaps that are about unknown manifests, and ownGaps those that no other warning tells.
	unknown, ownGaps []string
	// releasesAll is true for a destroy that leaves every object running.
	releasesAll bool
}

// Action is what happens to a stack or to an object.
type Action string

// The values of Action. Those of a Disruption are Delete, Release, Recreate and Adopt.
const (
	None     Action = "none"
	Create   Action = "create"
	Update   Action = "update"
	Replace  Action = "replace"
	Destroy  Action = "destroy"
	Delete   Action = "delete"
	Release  Action = "release"
	Recreate Action = "recreate"
	Adopt    Action = "adopt"
	// Restore writes again an object of the stack that someone deleted.
	Restore Action = "restore"
)

// Counts are numbers of objects.
type Counts struct {
	Create    int `json:"create" jsonschema_description:"With those that are restored."`
	Update    int `json:"update" jsonschema_description:"Changed in place."`
	Adopt     int `json:"adopt" jsonschema_description:"Taken into the stack."`
	Recreate  int `json:"recreate" jsonschema_description:"Deleted and created again."`
	Delete    int `json:"delete" jsonschema_description:"Pruned or destroyed."`
	Release   int `json:"release" jsonschema_description:"Left running, unmanaged."`
	Unchanged int `json:"unchanged" jsonschema_description:"Not written."`
	Restart   int `json:"restart" jsonschema_description:"The workloads, among those updated or adopted, whose Pods are replaced."`
}

// Disruption is an object that leaves the stack, joins it, or is deleted and created again.
type Disruption struct {
	Action   Action     `json:"action" jsonschema:"enum=delete,enum=release,enum=recreate,enum=adopt" jsonschema_description:"What happens to it."`
	Object   object.Key `json:"object" jsonschema_description:"The object's key."`
	Manifest string     `json:"manifest" jsonschema_description:"The manifest that has it."`
	Message  string     `json:"message" jsonschema_description:"The same as a sentence, with the reason."`
}

// Hook is a Helm hook that runs.
type Hook struct {
	Object  object.Key     `json:"object" jsonschema_description:"The object's key."`
	Release string         `json:"release" jsonschema_description:"The release's namespace and name."`
	Phases  []render.Phase `json:"phases" jsonschema_description:"The phases in which it runs."`
}

// SchemaChange is one difference in one version of a CRD. Changed descriptions are only counted.
type SchemaChange struct {
	CRD      string       `json:"crd" jsonschema_description:"The CRD's name."`
	Version  string       `json:"version" jsonschema_description:"The API version."`
	Path     string       `json:"path,omitempty" jsonschema_description:"Such as spec.ports[].name, where * is any key of a map."`
	Change   crd.Kind     `json:"change" jsonschema:"enum=version removed,enum=removed,enum=retyped,enum=required,enum=values removed,enum=validation changed,enum=default changed,enum=storage version,enum=version added,enum=added,enum=relaxed,enum=description changed" jsonschema_description:"The kind of difference."`
	Detail   string       `json:"detail,omitempty" jsonschema_description:"What it is exactly."`
	Count    int          `json:"count,omitempty" jsonschema_description:"The number of fields whose description changes."`
	Breaking bool         `json:"breaking" jsonschema_description:"Whether a valid resource can lose data or be refused."`
	UsedBy   []object.Key `json:"usedBy,omitempty" jsonschema_description:"The live resources that a breaking change affects."`
	// UsersUnknown is explained among the account's Gaps.
	UsersUnknown bool `json:"usersUnknown,omitempty" jsonschema_description:"Whether usedBy may lack some, as not all resources could be read."`
}

// Grant is what a role gains, or what a binding gives to subjects that it did not name.
type Grant struct {
	Object   object.Key  `json:"object" jsonschema_description:"The role or the binding."`
	Role     *object.Key `json:"role,omitempty" jsonschema_description:"The role of a binding."`
	Subjects []string    `json:"subjects,omitempty" jsonschema_description:"Who gets the rights. For a role, those whom this stack binds or aggregates it to."`
	Rules    []rbac.Rule `json:"rules,omitempty" jsonschema_description:"The rights. A binding has none here if its role's grant lists them all."`

	roleIsNew bool
}

// Finding is something about one object that a reviewer should not miss.
type Finding struct {
	Object  object.Key `json:"object" jsonschema_description:"The object's key."`
	Message string     `json:"message" jsonschema_description:"One sentence."`
}

// Manifest is the change of one manifest.
type Manifest struct {
	Name    string         `json:"name" jsonschema_description:"The manifest's name."`
	Sources []SourceChange `json:"sources,omitempty" jsonschema_description:"The charts and artifacts that change."`
	Objects []ObjectChange `json:"objects,omitempty" jsonschema_description:"The objects that are written, and the hooks that are defined differently."`
	Notes   []string       `json:"notes,omitempty" jsonschema_description:"Other changes, in words."`
}

// SourceChange is a chart or an artifact that is new, or that differs.
type SourceChange struct {
	Release string `json:"release,omitempty" jsonschema_description:"Empty for the manifest's own artifact and settings."`
	Before  string `json:"before,omitempty" jsonschema_description:"The old value."`
	After   string `json:"after" jsonschema_description:"The new value."`
}

// ObjectChange is one object that is written, or one hook whose definition changes.
type ObjectChange struct {
	Object  object.Key              `json:"object" jsonschema_description:"The object's key."`
	Action  Action                  `json:"action" jsonschema:"enum=create,enum=update,enum=recreate,enum=adopt,enum=restore" jsonschema_description:"What happens to it."`
	Hook    bool                    `json:"hook,omitempty" jsonschema_description:"Whether it is a Helm hook."`
	Restart bool                    `json:"restart,omitempty" jsonschema_description:"Whether its Pods are replaced."`
	Images  []ImageChange           `json:"images,omitempty" jsonschema_description:"Its new images."`
	Fields  []fielddiff.FieldChange `json:"fields,omitempty" jsonschema_description:"All that changes, apart from images, a role's rules and a CRD's schemas."`
	Notes   []string                `json:"notes,omitempty" jsonschema_description:"Other changes, in words."`
}

// ImageChange is a field named image that is new, or that differs.
type ImageChange struct {
	Path   string `json:"path" jsonschema_description:"The field's path."`
	Before string `json:"before,omitempty" jsonschema_description:"The old value."`
	After  string `json:"after" jsonschema_description:"The new value."`
}

// Notice is a line of one of the plan's warnings.
type Notice struct {
	Topic   string `json:"topic" jsonschema_description:"The warning's heading."`
	Message string `json:"message" jsonschema_description:"One sentence."`
}
