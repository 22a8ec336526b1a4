// Package chart loads Helm charts and renders them as `helm install` would.
// It and its subpackages are the only code that imports Helm.
package chart

import (
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/generated"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// Repository is a chart repository and the way to reach it.
type Repository struct {
	// Name is what a dependency's "@name" or "alias:name" refers to.
	Name string
	// URL starts with http://, https:// or oci://.
	URL                string
	Username, Password string
	// PassCredentials sends the credentials to other hosts than the URL's too.
	PassCredentials bool
	// CAFile, CertFile and KeyFile are absolute paths.
	CAFile, CertFile, KeyFile string
	SkipTLSVerify             bool
	// PlainHTTP reaches an OCI registry without TLS.
	PlainHTTP bool
}

// Ref says where a chart is. Exactly one of Path, URL and Repository is set.
type Ref struct {
	// Path is a directory or an archive, absolute.
	Path string
	// URL is an archive's http(s):// address, or oci://host/path/name[:tag][@digest].
	// The entry of Repositories that it lies under gives its credentials.
	URL string
	// Repository, HTTP or OCI, holds the chart called Name.
	Repository *Repository
	Name       string
	// Version is a version or a constraint; empty means the newest stable one.
	// It is ignored for Path and for an archive's URL.
	Version string
	// PlainHTTP reaches this chart's OCI registry without TLS.
	PlainHTTP bool
	// Repositories gives aliases and credentials, for URL and for dependencies.
	Repositories []Repository
	// Verify lists the signatures that OCI charts, dependencies too, must carry.
	Verify []render.Signature
	// Artifact, when set, is a directory outside which no file may be read.
	Artifact string
}

// Input is a release to render. Render changes none of it.
type Input struct {
	// Name is the release's name. An empty Namespace reads as "default".
	Name, Namespace string
	// Values override the chart's own, as JSON values; nil removes a key. Numbers
	// are passed on as they are: Helm reads a values file's as float64
	// (ParseValues) and those of --set as int64 (Set).
	Values map[string]any
	// Decoy is Values with a decoy for every secret, or nil if it holds none.
	Decoy map[string]any
	// StrictDecoy is Values with a secret.StrictDecoy for every secret, or nil if
	// that would reveal nothing more than Decoy.
	StrictDecoy map[string]any
	Helmfile    HelmfileValues
	IncludeCRDs bool
	// SkipSchema leaves values.schema.json unchecked.
	SkipSchema bool
	// KubeVersion wins over the cluster's version, unless that is pinned.
	KubeVersion string
	// APIVersions are added to the cluster's.
	APIVersions []string
	// Cluster may be nil: no object exists, and Helm's default APIs do.
	Cluster render.Cluster
	State   render.ReleaseState
	// Secrets is told of generated values and of looked-up Secret data.
	Secrets *secret.Tracker
	Reuse   render.Reuse
}

// HelmfileValues describes what a helmfile's own templates generated for a release.
type HelmfileValues struct {
	// Generated is recorded along with the chart's own values.
	Generated generated.Store
	// Disguised is Input.Values as they are with other generated values, and NewDisguised
	// with others only for those that are new in this render. Nil means no difference.
	Disguised, NewDisguised map[string]any
	// Replaced are the values that a regeneration discards.
	Replaced []string
}

// Output is a rendered release.
type Output struct {
	// Items are in install order: crds/, ordinary objects, then hooks.
	Items []render.Item
	// Generated is for render.Release.Generated.
	Generated []byte
	// Unsettled is for render.Result.Unsettled.
	Unsettled string
	// Warnings do not name the release.
	Warnings []string
}
