// Package spec loads and validates the typed input files.
package spec

// File is a tazuna.yaml.
type File struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Spec       Spec   `json:"spec"`
}

// Spec is the body of a tazuna.yaml.
type Spec struct {
	MinimumVersion   string                 `json:"minimumSupportedTazunaVersion,omitempty"`
	ContextMatches   []string               `json:"context_matches,omitempty"`
	ContextMatchMode string                 `json:"context_match_mode,omitempty"`
	Environments     map[string]Environment `json:"environments,omitempty"`
	Manifests        []Manifest             `json:"manifests,omitempty"`
	Tests            []Test                 `json:"tests,omitempty"`
	Providers        []Provider             `json:"providers,omitempty"`
	TFStates         []TFState              `json:"tfstates,omitempty"`
}

// Environment replaces the root's context rules.
type Environment struct {
	ContextMatches   []string `json:"context_matches,omitempty"`
	ContextMatchMode string   `json:"context_match_mode,omitempty"`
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
	Name          string       `json:"name,omitempty"`
	Description   string       `json:"description,omitempty"`
	Type          ManifestType `json:"type,omitempty"`
	Path          string       `json:"path,omitempty"`
	Tags          []string     `json:"tags,omitempty"`
	DependsOn     []string     `json:"dependsOn,omitempty"`
	Includes      []Include    `json:"includes,omitempty"`
	Tests         []Test       `json:"tests,omitempty"`
	Kustomize     *Kustomize   `json:"kustomize,omitempty"`
	Helmfile      *Helmfile    `json:"helmfile,omitempty"`
	ORAS          *ORAS        `json:"oras,omitempty"`
	GenesisSecret *struct{}    `json:"genesisSecret,omitempty"`

	At Position `json:"-"`
}

// Include names a file whose manifests replace the entry.
type Include struct {
	Path string `json:"path"`
}

// Kustomize holds the options of a kustomize manifest.
type Kustomize struct {
	DefaultNamespace string `json:"defaultNamespace,omitempty"`
}

// Helmfile holds the options of a helmfile manifest.
type Helmfile struct {
	Vars             map[string]Var `json:"vars,omitempty"`
	IncludeCRDs      bool           `json:"includeCRDs,omitempty"`
	DefaultNamespace string         `json:"defaultNamespace,omitempty"`
	ExtraValueFiles  []string       `json:"extraValueFiles,omitempty"`
	Wait             bool           `json:"wait,omitempty"`
	TimeoutSeconds   int            `json:"timeoutSeconds,omitempty"`
	KubeVersion      string         `json:"kubeVersion,omitempty"`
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
	From        VarSource         `json:"from"`
	Env         string            `json:"env,omitempty"`
	Static      *string           `json:"static,omitempty"`
	StaticSlice []string          `json:"staticSlice,omitempty"`
	StaticMap   map[string]string `json:"staticMap,omitempty"`
	Op          *OpField          `json:"op,omitempty"`
	TFState     *TFStateValue     `json:"tfstate,omitempty"`
}

// OpField names one field of a 1Password item.
type OpField struct {
	Key   string `json:"key"`
	Vault string `json:"vault"`
	Item  string `json:"item"`
	Field string `json:"field"`
}

// TFStateValue names one value of a Terraform state.
type TFStateValue struct {
	Source  string `json:"source"`
	Address string `json:"address"`
}

// ORAS holds the options of an oras manifest.
type ORAS struct {
	Reference          string    `json:"reference"`
	Target             string    `json:"target,omitempty"`
	PlainHTTP          bool      `json:"plainHTTP,omitempty"`
	InsecureSkipVerify bool      `json:"insecureSkipVerify,omitempty"`
	Auth               *ORASAuth `json:"auth,omitempty"`
	Delegate           Delegate  `json:"delegate"`
}

// ORASAuth is a registry login.
type ORASAuth struct {
	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty"`
}

// Delegate says how an artifact's files are rendered.
type Delegate struct {
	Type      ManifestType `json:"type"`
	Helmfile  *Helmfile    `json:"helmfile,omitempty"`
	Kustomize *Kustomize   `json:"kustomize,omitempty"`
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
	Type                       TestType       `json:"type"`
	MinConsecutiveSuccessCount int            `json:"minConsecutiveSuccessCount,omitempty"`
	MinConsecutiveFailureCount int            `json:"minConsecutiveFailureCount,omitempty"`
	TimeoutSeconds             int            `json:"timeoutSeconds,omitempty"`
	IntervalSeconds            int            `json:"intervalSeconds,omitempty"`
	WaitUntil                  *WaitUntil     `json:"waitUntil,omitempty"`
	ExistNonExist              *ExistNonExist `json:"existNonExist,omitempty"`

	At Position `json:"-"`
}

// Resource is the type of the object that a test reads.
type Resource struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

// WaitUntil passes when a CEL condition holds for an object.
type WaitUntil struct {
	Resource  Resource `json:"resource"`
	Namespace string   `json:"namespace,omitempty"`
	Name      string   `json:"name"`
	Condition string   `json:"condition"`
}

// ExistNonExist passes when an object exists, or when it does not.
type ExistNonExist struct {
	Resource    Resource `json:"resource"`
	Namespace   string   `json:"namespace,omitempty"`
	Name        string   `json:"name"`
	ShouldExist bool     `json:"shouldExist,omitempty"`
}

// Provider is a source of GenesisSecret values.
type Provider struct {
	Name        string           `json:"name"`
	Type        string           `json:"type"`
	OnePassword *struct{}        `json:"onepassword,omitempty"`
	EnvFile     *EnvFileProvider `json:"envfile,omitempty"`
	TFState     *TFStateProvider `json:"tfstate,omitempty"`
}

// EnvFileProvider reads KEY=VALUE lines.
type EnvFileProvider struct {
	Path string `json:"path"`
}

// TFStateProvider reads addresses of a Terraform state.
type TFStateProvider struct {
	Source string `json:"source"`
}

// TFState names a Terraform state that values can be read from.
type TFState struct {
	Name    string  `json:"name"`
	Backend Backend `json:"backend"`
}

// Backend says where a Terraform state is kept.
type Backend struct {
	Type  string        `json:"type"`
	Local *LocalBackend `json:"local,omitempty"`
	S3    *S3Backend    `json:"s3,omitempty"`
}

// LocalBackend is a state file on disk.
type LocalBackend struct {
	Path string `json:"path"`
}

// S3Backend is a state file in a bucket.
type S3Backend struct {
	Bucket             string `json:"bucket"`
	Key                string `json:"key"`
	Region             string `json:"region,omitempty"`
	Profile            string `json:"profile,omitempty"`
	Workspace          string `json:"workspace,omitempty"`
	WorkspaceKeyPrefix string `json:"workspaceKeyPrefix,omitempty"`
	Endpoint           string `json:"endpoint,omitempty"`
	UsePathStyle       bool   `json:"usePathStyle,omitempty"`
}
