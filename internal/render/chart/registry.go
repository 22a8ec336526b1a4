package chart

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v3/pkg/helmpath"

	"github.com/tazuna/terraform-provider-tazuna/internal/render/oci"
)

const (
	chartMediaType       = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	legacyChartMediaType = "application/tar+gzip"
)

func isOCI(address string) bool { return strings.HasPrefix(address, "oci://") }

// pull fetches a chart's archive from a registry.
func (g *loading) pull(ctx context.Context, repository Repository, address, version string) ([]byte, error) {
	// A tag cannot hold +, so Helm writes _.
	ref, err := oci.ParseReference(strings.ReplaceAll(address, "+", "_"))
	if err != nil {
		return nil, err
	}
	access := oci.Access{
		PlainHTTP: repository.PlainHTTP || g.ref.PlainHTTP, Insecure: repository.SkipTLSVerify,
		Username: repository.Username, Password: repository.Password,
		TLSFiles:   repository.tlsFiles(),
		HelmConfig: cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json")),
	}
	if before, digest, pinned := strings.Cut(version, "@"); pinned {
		version, ref.Digest = before, digest
	}
	artifact, err := g.resolve(ctx, ref, access, version)
	if err != nil {
		return nil, err
	}
	if err := g.OCI.Verify(ctx, artifact, g.ref.Verify); err != nil {
		return nil, err
	}
	return g.OCI.Layer(ctx, artifact, chartMediaType, legacyChartMediaType)
}

// resolve finds the artifact for a version or a constraint, which may be empty.
func (g *loading) resolve(ctx context.Context, ref oci.Reference, access oci.Access, version string) (*oci.Artifact, error) {
	if ref.Tag != "" && !satisfies(strings.ReplaceAll(ref.Tag, "_", "+"), version) {
		return nil, fmt.Errorf("%s does not fit the version %s; give only one of them", ref, version)
	}
	if byDigestAlone := ref.Digest != "" && version == ""; ref.Tag != "" || byDigestAlone {
		return g.OCI.Resolve(ctx, ref, access)
	}
	// Like Helm, take whatever reads as a version for a tag, even 1.0. If there is no such tag, a partial version is a constraint.
	if _, err := semver.NewVersion(version); err == nil {
		ref.Tag = strings.ReplaceAll(version, "+", "_")
		artifact, err := g.OCI.Resolve(ctx, ref, access)
		if isFullVersion(version) || !oci.IsAbsent(err) {
			return artifact, err
		}
	}
	var err error
	ref.Tag = ""
	if ref.Tag, err = g.newestTag(ctx, ref, access, version); err != nil {
		return nil, err
	}
	return g.OCI.Resolve(ctx, ref, access)
}

func isFullVersion(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

func (g *loading) newestTag(ctx context.Context, ref oci.Reference, access oci.Access, constraint string) (string, error) {
	tags, err := g.OCI.Tags(ctx, ref, access)
	if err != nil {
		return "", err
	}
	var versions []string
	for _, tag := range tags {
		// A tag with fewer parts, such as a build number, would otherwise be read as a version.
		if strings.Count(tag, ".") >= 2 {
			versions = append(versions, strings.ReplaceAll(tag, "_", "+"))
		}
	}
	i, err := newest(versions, constraint)
	if err != nil {
		return "", fmt.Errorf("%s: %w", ref, err)
	}
	return strings.ReplaceAll(versions[i], "+", "_"), nil
}
