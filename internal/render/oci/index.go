package oci

import (
	"context"
	"fmt"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// maxIndexEntries is how many manifests are read under one index, those of nested indexes included.
const maxIndexEntries = 100

// document is a manifest or an index. Registries do not always say which.
type document struct {
	ocispec.Manifest
	Entries []ocispec.Descriptor `json:"manifests"`
}

// contentManifest returns the manifest that holds the artifact's layers. For an index, that is its one entry that fits.
// The entries are named by digest, so a signature or a pin of the index covers them.
func (c *Client) contentManifest(ctx context.Context, artifact *Artifact, wanted string,
	fits func(ocispec.Manifest) bool,
) (ocispec.Manifest, error) {
	if len(artifact.document.Entries) == 0 {
		return artifact.document.Manifest, nil
	}
	search := indexSearch{client: c, artifact: artifact, fits: fits}
	if err := search.visit(ctx, artifact.document.Entries); err != nil {
		return ocispec.Manifest{}, err
	}
	switch len(search.found) {
	case 0:
		return ocispec.Manifest{}, fmt.Errorf("the index has no manifest with %s", wanted)
	case 1:
		return search.found[0], nil
	}
	return ocispec.Manifest{}, fmt.Errorf("the index has several manifests with %s; name one by digest: %s",
		wanted, strings.Join(search.digests, ", "))
}

type indexSearch struct {
	client   *Client
	artifact *Artifact
	fits     func(ocispec.Manifest) bool

	visited int
	found   []ocispec.Manifest
	digests []string
}

// visit reads the entries for a platform only if no other fits. They are nearly always container images,
// and some registries count each manifest that is read as a pull.
func (s *indexSearch) visit(ctx context.Context, entries []ocispec.Descriptor) error {
	for _, forPlatform := range []bool{false, true} {
		for _, entry := range entries {
			if (entry.Platform != nil) != forPlatform || isAttestation(entry) {
				continue
			}
			if err := s.read(ctx, entry.Digest.String()); err != nil {
				return err
			}
		}
		if len(s.found) > 0 {
			break
		}
	}
	return nil
}

func (s *indexSearch) read(ctx context.Context, digest string) error {
	if s.visited++; s.visited > maxIndexEntries {
		return fmt.Errorf("an index is limited to %d manifests; name one by digest", maxIndexEntries)
	}
	entry, err := s.client.document(ctx, s.artifact.Reference, s.artifact.access, digest)
	if err != nil {
		return fmt.Errorf("the index's entry %s: %w", digest, err)
	}
	if len(entry.Entries) > 0 {
		return s.visit(ctx, entry.Entries)
	}
	// The same files may be listed once for each platform.
	repeated := slices.ContainsFunc(s.found, func(earlier ocispec.Manifest) bool {
		return slices.EqualFunc(earlier.Layers, entry.Layers, func(a, b ocispec.Descriptor) bool { return a.Digest == b.Digest })
	})
	// A manifest with a subject is about another, as a signature is.
	if entry.Subject == nil && s.fits(entry.Manifest) && !repeated {
		s.found, s.digests = append(s.found, entry.Manifest), append(s.digests, digest)
	}
	return nil
}

// isAttestation recognises the entries that BuildKit adds to an index for provenance and SBOMs.
func isAttestation(entry ocispec.Descriptor) bool {
	return entry.Annotations["vnd.docker.reference.type"] == "attestation-manifest"
}
