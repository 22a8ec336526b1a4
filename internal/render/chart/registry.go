package chart

import (
	"context"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"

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
		TLSFiles: repository.tlsFiles(),
	}
	if before, digest, pinned := strings.Cut(version, "@"); pinned {
		version, ref.Digest = before, digest
	}
	_, notExact := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	switch {
	case ref.Tag != "" && version != "" && !satisfies(strings.ReplaceAll(ref.Tag, "_", "+"), version):
		return nil, fmt.Errorf("%s does not fit the version %s; give only one of them", ref, version)
	case ref.Tag != "" || ref.Digest != "" && version == "":
	case notExact == nil:
		ref.Tag = strings.ReplaceAll(version, "+", "_")
	default:
		if ref.Tag, err = g.newestTag(ctx, ref, access, version); err != nil {
			return nil, err
		}
	}
	artifact, err := g.OCI.Resolve(ctx, ref, access)
	if err != nil {
		return nil, err
	}
	if err := g.OCI.Verify(ctx, artifact, g.ref.Verify); err != nil {
		return nil, err
	}
	return g.OCI.Layer(ctx, artifact, chartMediaType, legacyChartMediaType)
}

func (g *loading) newestTag(ctx context.Context, ref oci.Reference, access oci.Access, constraint string) (string, error) {
	tags, err := g.OCI.Tags(ctx, ref, access)
	if err != nil {
		return "", err
	}
	var versions []string
	for _, tag := range tags {
		// Other tags, such as a build's number, would pass for versions.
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
