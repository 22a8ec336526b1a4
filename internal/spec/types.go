// Package spec loads and validates the typed input files.
//
// Struct tags state the structure once, for the decoder and the JSON Schemas
// alike. A field without omitempty is required and not empty. usedWhen ties a
// field to the value of a sibling, and neededWhen also requires it then. No
// message quotes a value under a field tagged secret.
package spec

// File is a tazuna.yaml.
type File struct {
	APIVersion string `json:"apiVersion,omitempty" jsonschema:"enum=tazuna.pepabo.com/v1" jsonschema_description:"The version of this format."`
	Kind       string `json:"kind,omitempty" jsonschema:"enum=Tazuna" jsonschema_description:"The kind of this file."`
	Spec       Spec   `json:"spec" jsonschema_description:"What to install, and where it may go."`
}

// Spec is the body of a tazuna.yaml.
type Spec struct {
	MinimumVersion   string                 `json:"minimumSupportedTazunaVersion,omitempty" jsonschema_description:"A semantic version. The file is refused when tazuna_version is lower."`
	ContextMatches   []string               `json:"context_matches,omitempty" jsonschema_description:"Regular expressions that the whole context name must match when no environment is selected."`
	ContextMatchMode string                 `json:"context_match_mode,omitempty" jsonschema:"enum=or,enum=and" jsonschema_description:"Whether one pattern must match (or, the default) or all of them (and)."`
	Environments     map[string]Environment `json:"environments,omitempty" jsonschema_description:"The environments that can be selected, by name."`
	Manifests        []Manifest             `json:"manifests,omitempty" jsonschema_description:"The units to install."`
	Tests            []Test                 `json:"tests,omitempty" jsonschema_description:"Checks that run after every manifest is applied."`
	Providers        []Provider             `json:"providers,omitempty" jsonschema_description:"Sources of GenesisSecret values, besides default-op."`
	TFStates         []TFState              `json:"tfstates,omitempty" jsonschema_description:"Terraform states that templates, vars and providers can read."`
}

// Environment replaces the root's context rules.
type Environment struct {
	ContextMatches   []string `json:"context_matches,omitempty" jsonschema_description:"Replaces the root's patterns. An empty list allows any context."`
	ContextMatchMode string   `json:"context_match_mode,omitempty" jsonschema:"enum=or,enum=and" jsonschema_description:"Whether one pattern must match or all of them. The default is the root's mode."`
}

// ManifestType says how a manifest is rendered.
type ManifestType string

// The manifest types.
const (
	TypeKustomize     ManifestType = "kustomize"
	TypeHelmfile      ManifestType = "helmfile"
	TypeGenesisSecret ManifestType = "genesissecret"
	TypeORAS          ManifestType = "oras"
)

// Manifest is one unit to install.
type Manifest struct {
	Name          string       `json:"name,omitempty" jsonschema_description:"A unique name of lower-case letters, digits and inner hyphens."`
	Description   string       `json:"description,omitempty" jsonschema_description:"Free text for readers."`
	Type          ManifestType `json:"type,omitempty" jsonschema:"enum=kustomize,enum=helmfile,enum=genesissecret,enum=oras" jsonschema_description:"How the manifest is rendered."`
	Path          string       `json:"path,omitempty" jsonschema_description:"A file or directory, relative to the root tazuna.yaml. Type oras has none."`
	Tags          []string     `json:"tags,omitempty" jsonschema_description:"Labels by which a stack selects manifests."`
	DependsOn     []string     `json:"dependsOn,omitempty" jsonschema_description:"Manifests that must finish first. One use turns declaration order into parallel layers."`
	Includes      []Include    `json:"includes,omitempty" jsonschema_description:"Files whose manifests replace this entry."`
	Tests         []Test       `json:"tests,omitempty" jsonschema_description:"Checks that run straight after this manifest is applied."`
	Kustomize     *Kustomize   `json:"kustomize,omitempty" usedWhen:"type=kustomize" jsonschema_description:"Options of type kustomize."`
	Helmfile      *Helmfile    `json:"helmfile,omitempty" usedWhen:"type=helmfile" jsonschema_description:"Options of type helmfile."`
	ORAS          *ORAS        `json:"oras,omitempty" usedWhen:"type=oras" jsonschema_description:"Options of type oras."`
	GenesisSecret *struct{}    `json:"genesisSecret,omitempty" usedWhen:"type=genesissecret" jsonschema_description:"Type genesissecret has no options."`

	At Position `json:"-"`
}

// Include names a file whose manifests replace the entry.
type Include struct {
	Path string `json:"path" jsonschema_description:"A file, relative to the root tazuna.yaml."`
}

// Kustomize holds the options of a kustomize manifest.
type Kustomize struct {
	DefaultNamespace string `json:"defaultNamespace,omitempty" jsonschema_description:"The namespace of namespaced objects that have none."`
}

// Helmfile holds the options of a helmfile manifest.
type Helmfile struct {
	Vars             map[string]Var `json:"vars,omitempty" jsonschema_description:"Values that the helmfile's templates can read, by name."`
	IncludeCRDs      bool           `json:"includeCRDs,omitempty" jsonschema_description:"Also apply the charts' crds directories."`
	DefaultNamespace string         `json:"defaultNamespace,omitempty" jsonschema_description:"The namespace of namespaced objects that have none."`
	ExtraValueFiles  []string       `json:"extraValueFiles,omitempty" jsonschema_description:"Values files for every release, relative to the helmfile's directory."`
	Wait             bool           `json:"wait,omitempty" jsonschema_description:"Wait until the objects are ready."`
	TimeoutSeconds   int            `json:"timeoutSeconds,omitempty" jsonschema_description:"The deadline of the wait. 0 or less means 300."`
	KubeVersion      string         `json:"kubeVersion,omitempty" jsonschema_description:"The Kubernetes version that charts see, instead of the cluster's."`
}

// VarSource says where a var's value comes from.
type VarSource string

// The sources of a var.
const (
	FromEnv     VarSource = "env"
	FromStatic  VarSource = "static"
	FromOp      VarSource = "op"
	FromTFState VarSource = "tfstate"
)

// Var is a value that a helmfile's templates can read.
type Var struct {
	From        VarSource         `json:"from" jsonschema:"enum=env,enum=static,enum=op,enum=tfstate" jsonschema_description:"Where the value comes from."`
	Env         string            `json:"env,omitempty" neededWhen:"from=env" jsonschema_description:"The name of an environment variable."`
	Static      *string           `json:"static,omitempty" usedWhen:"from=static" jsonschema_description:"A literal string."`
	StaticSlice []string          `json:"staticSlice,omitempty" usedWhen:"from=static" jsonschema_description:"A literal list of strings."`
	StaticMap   map[string]string `json:"staticMap,omitempty" usedWhen:"from=static" jsonschema_description:"A literal map of strings."`
	Op          *OpField          `json:"op,omitempty" neededWhen:"from=op" jsonschema_description:"A field of a 1Password item."`
	TFState     *TFStateValue     `json:"tfstate,omitempty" neededWhen:"from=tfstate" jsonschema_description:"A value of a Terraform state."`
}

// OpField names one field of a 1Password item.
type OpField struct {
	Key   string `json:"key" jsonschema:"enum=id,enum=label" jsonschema_description:"Whether field is the field's id or its label."`
	Vault string `json:"vault" jsonschema_description:"The vault."`
	Item  string `json:"item" jsonschema_description:"The item."`
	Field string `json:"field" jsonschema_description:"The id or label of the field."`
}

// TFStateValue names one value of a Terraform state.
type TFStateValue struct {
	Source  string `json:"source" jsonschema_description:"A name from spec.tfstates."`
	Address string `json:"address" jsonschema_description:"An address in the state, such as output.zone or aws_vpc.main.id."`
}

// ORAS holds the options of an oras manifest.
type ORAS struct {
	Reference          string    `json:"reference" jsonschema_description:"host/repository:tag or host/repository@sha256:digest."`
	Target             string    `json:"target,omitempty" jsonschema_description:"The path to render inside the artifact. The default is its root."`
	PlainHTTP          bool      `json:"plainHTTP,omitempty" jsonschema_description:"Reach the registry without TLS."`
	InsecureSkipVerify bool      `json:"insecureSkipVerify,omitempty" jsonschema_description:"Accept any certificate from the registry."`
	Auth               *ORASAuth `json:"auth,omitempty" secret:"true" jsonschema_description:"A registry login, used as written."`
	Delegate           Delegate  `json:"delegate" jsonschema_description:"How the artifact's files are rendered."`
}

// ORASAuth is a registry login.
type ORASAuth struct {
	Username string `json:"username,omitempty" jsonschema_description:"The user name."`
	Password string `json:"password,omitempty" jsonschema_description:"The password or token."`
}

// Delegate says how an artifact's files are rendered.
type Delegate struct {
	Type      ManifestType `json:"type" jsonschema:"enum=helmfile,enum=kustomize" jsonschema_description:"The renderer."`
	Helmfile  *Helmfile    `json:"helmfile,omitempty" usedWhen:"type=helmfile" jsonschema_description:"Options of type helmfile."`
	Kustomize *Kustomize   `json:"kustomize,omitempty" usedWhen:"type=kustomize" jsonschema_description:"Options of type kustomize."`
}

// TestType names a test plugin.
type TestType string

// The test plugins.
const (
	TestWaitUntil     TestType = "WaitUntil"
	TestExistNonExist TestType = "ExistNonExist"
)

// Test is a check that runs after an apply.
type Test struct {
	Type                       TestType       `json:"type" jsonschema:"enum=WaitUntil,enum=ExistNonExist" jsonschema_description:"The kind of test."`
	MinConsecutiveSuccessCount int            `json:"minConsecutiveSuccessCount,omitempty" jsonschema:"minimum=0" jsonschema_description:"Pass after this many successes in a row. 0 means 1."`
	MinConsecutiveFailureCount int            `json:"minConsecutiveFailureCount,omitempty" jsonschema:"minimum=0" jsonschema_description:"Fail after this many failures in a row. 0 means never."`
	TimeoutSeconds             int            `json:"timeoutSeconds,omitempty" jsonschema:"minimum=0" jsonschema_description:"The deadline of the test. 0 leaves it to the stack's timeouts."`
	IntervalSeconds            int            `json:"intervalSeconds,omitempty" jsonschema_description:"The pause between attempts. 0 or less means 2."`
	WaitUntil                  *WaitUntil     `json:"waitUntil,omitempty" neededWhen:"type=WaitUntil" jsonschema_description:"Arguments of type WaitUntil."`
	ExistNonExist              *ExistNonExist `json:"existNonExist,omitempty" neededWhen:"type=ExistNonExist" jsonschema_description:"Arguments of type ExistNonExist."`

	At Position `json:"-"`
}

// Resource is the type of the object that a test reads.
type Resource struct {
	APIVersion string `json:"apiVersion" jsonschema_description:"The group and version, such as apps/v1."`
	Kind       string `json:"kind" jsonschema_description:"The kind, such as Deployment."`
}

// WaitUntil passes when a CEL condition holds for an object.
type WaitUntil struct {
	Resource  Resource `json:"resource" jsonschema_description:"The type of the object."`
	Namespace string   `json:"namespace,omitempty" jsonschema_description:"The namespace of the object. defaultNamespace does not apply."`
	Name      string   `json:"name" jsonschema_description:"The name of the object."`
	Condition string   `json:"condition" jsonschema_description:"A CEL expression of type bool over the variable object."`

	// At is the line of Condition. Sensitive means that no message may quote it.
	At        Position `json:"-"`
	Sensitive bool     `json:"-"`
}

// ExistNonExist passes when an object exists, or when it does not.
type ExistNonExist struct {
	Resource    Resource `json:"resource" jsonschema_description:"The type of the object."`
	Namespace   string   `json:"namespace,omitempty" jsonschema_description:"The namespace of the object. defaultNamespace does not apply."`
	Name        string   `json:"name" jsonschema_description:"The name of the object."`
	ShouldExist bool     `json:"shouldExist,omitempty" jsonschema_description:"Whether the object must exist. The default is that it must not."`
}

// DefaultProvider is the 1Password provider that always exists.
const DefaultProvider = "default-op"

// The types of a Provider.
const (
	ProviderOnePassword = "onepassword"
	ProviderEnvFile     = "envfile"
	ProviderTFState     = "tfstate"
)

// Provider is a source of GenesisSecret values.
type Provider struct {
	Name        string           `json:"name" jsonschema_description:"A unique name, other than default-op."`
	Type        string           `json:"type" jsonschema:"enum=onepassword,enum=envfile,enum=tfstate" jsonschema_description:"Where the values come from."`
	OnePassword *struct{}        `json:"onepassword,omitempty" usedWhen:"type=onepassword" jsonschema_description:"Type onepassword has no options."`
	EnvFile     *EnvFileProvider `json:"envfile,omitempty" neededWhen:"type=envfile" jsonschema_description:"Options of type envfile."`
	TFState     *TFStateProvider `json:"tfstate,omitempty" neededWhen:"type=tfstate" jsonschema_description:"Options of type tfstate."`
}

// EnvFileProvider reads KEY=VALUE lines.
type EnvFileProvider struct {
	Path string `json:"path" jsonschema_description:"A file of KEY=VALUE lines: absolute, or relative to the root tazuna.yaml."`
}

// TFStateProvider reads addresses of a Terraform state.
type TFStateProvider struct {
	Source string `json:"source" jsonschema_description:"A name from spec.tfstates."`
}

// TFState names a Terraform state that values can be read from.
type TFState struct {
	Name    string  `json:"name" jsonschema_description:"A unique name."`
	Backend Backend `json:"backend" jsonschema_description:"Where the state is kept."`
}

// Backend says where a Terraform state is kept.
type Backend struct {
	Type  string        `json:"type" jsonschema:"enum=local,enum=s3" jsonschema_description:"The kind of storage."`
	Local *LocalBackend `json:"local,omitempty" neededWhen:"type=local" jsonschema_description:"Options of type local."`
	S3    *S3Backend    `json:"s3,omitempty" neededWhen:"type=s3" jsonschema_description:"Options of type s3."`
}

// LocalBackend is a state file on disk.
type LocalBackend struct {
	Path string `json:"path" jsonschema_description:"The state file: absolute, or relative to the root tazuna.yaml."`
}

// S3Backend is a state file in a bucket.
type S3Backend struct {
	Bucket             string `json:"bucket" jsonschema_description:"The bucket."`
	Key                string `json:"key" jsonschema_description:"The state's key, without the workspace part."`
	Region             string `json:"region,omitempty" jsonschema_description:"The bucket's region. The default comes from the AWS configuration."`
	Profile            string `json:"profile,omitempty" jsonschema_description:"A profile of the AWS configuration."`
	Workspace          string `json:"workspace,omitempty" jsonschema_description:"The Terraform workspace."`
	WorkspaceKeyPrefix string `json:"workspaceKeyPrefix,omitempty" jsonschema_description:"What precedes the workspace in the key. The default is env:."`
	Endpoint           string `json:"endpoint,omitempty" jsonschema_description:"The URL of an S3-compatible store."`
	UsePathStyle       bool   `json:"usePathStyle,omitempty" jsonschema_description:"Put the bucket in the path, not the host name."`
}
