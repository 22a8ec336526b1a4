// Package oci pulls and verifies OCI artifacts, and renders oras manifests.
package oci

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/tazuna/terraform-provider-tazuna/internal/memo"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/retry"
)

// The limits on what a registry sends.
const (
	MaxManifestBytes = 4 << 20
	MaxLayerBytes    = 512 << 20
	MaxTags          = 100_000
)

var errOffline = fmt.Errorf("%w, and the provider is offline; run once without offline to fill cache_dir", render.ErrNotCached)

// Options configure a Client.
type Options struct {
	// Cache may be nil, which keeps downloads in memory.
	Cache *render.Cache
	// Offline answers from the cache alone.
	Offline bool
	Logins  []Login
}

// Client reads registries. It resolves a tag once, so that every stack of a run
// sees the same artifact. It is safe for concurrent use.
type Client struct {
	options     Options
	connections memo.Map[endpoint, *connection]
	limiter     retry.Limiter
	savedLogins memo.Map[savedLogin, auth.Credential]
	digests     memo.Map[query, string]
	tags        memo.Map[query, []string]
	downloads   memo.Map[query, struct{}]
	signatures  memo.Map[query, []signatureClaim]
}

type query struct {
	ref    Reference
	access Access
}

// NewClient returns a client. It connects to a registry at the first request for it.
func NewClient(options Options) *Client {
	if options.Cache == nil {
		options.Cache = render.NewCache("")
	}
	// A credential helper that is broken stays broken, and each run of it may prompt or take seconds.
	return &Client{options: options, savedLogins: memo.Map[savedLogin, auth.Credential]{KeepFailures: true}}
}

// Artifact is a manifest or an index whose bytes were checked against its digest.
type Artifact struct {
	// Reference is what was asked for, and Digest what it resolved to.
	Reference Reference
	Digest    string

	document document
	access   Access
}

// Resolve fetches the manifest that a reference names. If it has both a tag and
// a digest, they must agree.
func (c *Client) Resolve(ctx context.Context, ref Reference, access Access) (*Artifact, error) {
	digest, err := c.digest(ctx, ref, access)
	artifact := &Artifact{Reference: ref, Digest: digest, access: access}
	if err == nil {
		artifact.document, err = c.document(ctx, ref, access, digest)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ref, err)
	}
	return artifact, nil
}

func (c *Client) digest(ctx context.Context, ref Reference, access Access) (string, error) {
	if ref.Tag == "" {
		if ref.Digest == "" {
			return "", errors.New("the reference needs a :tag or an @sha256: digest")
		}
		return ref.Digest, nil
	}
	digest, err := c.resolveTag(ctx, ref, access, ref.Tag)
	switch {
	case errors.Is(err, errOffline) && ref.Digest != "":
		return ref.Digest, nil
	case err == nil && ref.Digest != "" && digest != ref.Digest:
		return "", fmt.Errorf("the tag now points to %s, not to the pinned digest; "+
			"review the new artifact and pin that, or drop the tag to keep the old one", digest)
	}
	return digest, err
}

func fetchManifest(ctx context.Context, repository *remote.Repository, tagOrDigest string) ([]byte, error) {
	descriptor, body, err := repository.FetchReference(ctx, tagOrDigest)
	if err != nil {
		return nil, err
	}
	data, err := readAtMost(body, MaxManifestBytes)
	switch {
	case err != nil:
		return nil, err
	case len(data) > MaxManifestBytes:
		return nil, fmt.Errorf("a manifest is limited to %d MiB", MaxManifestBytes>>20)
	case descriptor.Digest.Validate() != nil || descriptor.Digest.Algorithm().FromBytes(data) != descriptor.Digest:
		return nil, mismatch(descriptor.Digest.String())
	}
	return data, nil
}

var errMissing = errors.New("not found in the registry; check the repository and the tag or digest")

// explainMissing replaces a registry's 404 with errMissing.
func explainMissing(err error) error {
	if notFound(err) {
		return errMissing
	}
	return err
}

// IsAbsent reports whether Resolve failed because the registry, or the cache when offline, has no such tag or digest.
func IsAbsent(err error) bool { return errors.Is(err, errMissing) || errors.Is(err, errOffline) }

// document returns the manifest or index that has a digest.
func (c *Client) document(ctx context.Context, ref Reference, access Access, digest string) (parsed document, _ error) {
	data, err := c.content(ctx, ref, access, digest, func() (data []byte, err error) {
		err = c.call(ctx, ref, access, func(repository *remote.Repository) (err error) {
			data, err = fetchManifest(ctx, repository, digest)
			return err
		})
		return data, explainMissing(err)
	})
	if err != nil {
		return parsed, err
	}
	if err := json.Unmarshal(data, &parsed); err != nil {
		return parsed, fmt.Errorf("the manifest %s is malformed: %w", digest, err)
	}
	return parsed, nil
}

// content returns the verified bytes that have a digest. If they are not cached, one caller downloads them for all.
func (c *Client) content(ctx context.Context, ref Reference, access Access, digest string, download func() ([]byte, error)) ([]byte, error) {
	data, err := c.options.Cache.Get(digest)
	if !errors.Is(err, render.ErrNotCached) {
		return data, err
	}
	if c.options.Offline {
		return nil, errOffline
	}
	fill := func() (_ struct{}, err error) {
		if data, err = download(); err == nil && render.Digest(data) != digest {
			err = mismatch(digest)
		}
		if err == nil {
			c.options.Cache.Put(data)
		}
		return struct{}{}, err
	}
	ref.Tag, ref.Digest = "", digest
	if _, err := c.downloads.Get(ctx, query{ref, access}, fill); err != nil {
		return nil, err
	}
	if data != nil {
		return data, nil
	}
	// Another caller downloaded it, and the cache may have been emptied since.
	if data, err = c.options.Cache.Get(digest); errors.Is(err, render.ErrNotCached) {
		_, err = fill()
	}
	if err != nil {
		return nil, err
	}
	return data, nil
}

func mismatch(digest string) error {
	return fmt.Errorf("what the registry sent does not match the digest %s, so it was damaged or tampered with; "+
		"check the registry and any proxy before it, and push the artifact again", digest)
}

func readAtMost(body io.ReadCloser, limit int64) ([]byte, error) {
	defer func() { _ = body.Close() }()
	return io.ReadAll(io.LimitReader(body, limit+1))
}

// Layer returns the verified bytes of the artifact's first layer that has one
// of the media types. The caller must not change them.
func (c *Client) Layer(ctx context.Context, artifact *Artifact, mediaTypes ...string) ([]byte, error) {
	wanted := "layer of type " + strings.Join(mediaTypes, " or ")
	isWanted := func(layer ocispec.Descriptor) bool { return slices.Contains(mediaTypes, layer.MediaType) }
	manifest, err := c.contentManifest(ctx, artifact, "a "+wanted,
		func(m ocispec.Manifest) bool { return slices.ContainsFunc(m.Layers, isWanted) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", artifact.Reference, err)
	}
	var others []string
	for _, layer := range manifest.Layers {
		if isWanted(layer) {
			data, err := c.blob(ctx, artifact, layer, MaxLayerBytes)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", artifact.Reference, err)
			}
			return data, nil
		}
		others = append(others, layer.MediaType)
	}
	return nil, fmt.Errorf("%s has no %s; its layers are %q", artifact.Reference, wanted, others)
}

func (c *Client) blob(ctx context.Context, artifact *Artifact, layer ocispec.Descriptor, limit int64) ([]byte, error) {
	if layer.Size > limit {
		return nil, fmt.Errorf("a layer has %d bytes, and the limit is %d MiB", layer.Size, limit>>20)
	}
	data, err := c.content(ctx, artifact.Reference, artifact.access, layer.Digest.String(), func() (data []byte, err error) {
		err = c.call(ctx, artifact.Reference, artifact.access, func(repository *remote.Repository) error {
			body, err := repository.Blobs().Fetch(ctx, layer)
			if err == nil {
				data, err = readAtMost(body, layer.Size)
			}
			return err
		})
		return data, err
	})
	if err == nil && int64(len(data)) != layer.Size {
		return nil, fmt.Errorf("the layer %s does not have the size that its manifest states; push the artifact again", layer.Digest)
	}
	return data, err
}
