package oci

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

const (
	// MaxSignatures is how many signatures of one layout an artifact may carry.
	MaxSignatures = 100
	// maxReferrers is how many attachments of any kind an artifact may have.
	maxReferrers = 1000

	bundleTypePrefix    = "application/vnd.dev.sigstore.bundle"
	signatureAnnotation = "dev.cosignproject.cosign/signature"
	predicateAnnotation = "dev.sigstore.bundle.predicateType"
)

// signatureClaim is something that a registry offers as a signature. It is not trusted until it is checked against a key.
type signatureClaim struct {
	// Layer holds a bundle or, in the .sig layout, the signed payload.
	Layer ocispec.Descriptor `json:"layer"`
	// Signature is base64, and set only in the .sig layout.
	Signature string `json:"signature,omitempty"`
}

// isValid reports whether the key signed the digest. data is the content of the claim's layer.
func (s signatureClaim) isValid(key key, data []byte, digest string) bool {
	if s.Signature != "" {
		return key.signedPayload(data, s.Signature, digest)
	}
	return key.signedBundle(data, digest)
}

// Verify checks that the artifact is signed by the key of every rule whose
// pattern covers it.
func (c *Client) Verify(ctx context.Context, artifact *Artifact, rules []render.Signature) error {
	for _, rule := range rules {
		if !artifact.Matches(rule.Reference) {
			continue
		}
		if err := c.verify(ctx, artifact, rule.PublicKey); err != nil {
			return fmt.Errorf("%s: verify %q: %w", artifact.Reference, rule.Reference, err)
		}
	}
	return nil
}

func (c *Client) verify(ctx context.Context, artifact *Artifact, publicKey string) error {
	key, err := parseKey(publicKey)
	if err != nil {
		return err
	}
	signed := Reference{Host: artifact.Reference.Host, Repository: artifact.Reference.Repository, Digest: artifact.Digest}
	found, err := c.signatures.Get(ctx, query{signed, artifact.access}, func() ([]signatureClaim, error) {
		return c.findSignatures(ctx, artifact)
	})
	if err != nil {
		return fmt.Errorf("its signatures: %w", err)
	}
	if len(found) == 0 {
		return fmt.Errorf("the artifact is not signed; sign it with: cosign sign --key KEY %s", signed)
	}
	var unread error
	for _, claim := range found {
		data, err := c.blob(ctx, artifact, claim.Layer, MaxManifestBytes)
		if err != nil {
			unread = err
		} else if claim.isValid(key, data, artifact.Digest) {
			return nil
		}
	}
	if unread != nil {
		return fmt.Errorf("a signature cannot be read: %w", unread)
	}
	return fmt.Errorf("no signature of %s is valid for this public key (%d checked); check the key, and who published the artifact",
		artifact.Digest, len(found))
}

// findSignatures asks the registry in each run, so that a signature that was
// withdrawn stops counting.
func (c *Client) findSignatures(ctx context.Context, artifact *Artifact) (found []signatureClaim, err error) {
	record := "oci signatures " + artifact.Reference.name() + "@" + artifact.Digest
	if c.options.Offline {
		if saved, _ := c.options.Cache.Record(record); json.Unmarshal(saved, &found) != nil {
			return nil, errOffline
		}
		return found, nil
	}
	bundles, bundlesErr := c.findBundles(ctx, artifact)
	tagged, taggedErr := c.findTagged(ctx, artifact)
	// Registries have many ways of refusing a layout that they do not support, so an error counts only if the other layout has no signature.
	found = slices.Concat(bundles, tagged)
	if err := errors.Join(bundlesErr, taggedErr, ctx.Err()); err != nil && (len(found) == 0 || ctx.Err() != nil) {
		return nil, err
	}
	saved, err := json.Marshal(found)
	if err != nil {
		return nil, err
	}
	c.options.Cache.SetRecord(record, saved)
	return found, nil
}

// referrers lists what is attached to the artifact: through the referrers API or, in a registry with none, under the tag sha256-HEX.
func (c *Client) referrers(ctx context.Context, artifact *Artifact) (referrers []ocispec.Descriptor, err error) {
	var subject ocispec.Descriptor
	if err := json.Unmarshal(fmt.Appendf(nil, `{"digest":%q}`, artifact.Digest), &subject); err != nil {
		return nil, err
	}
	errTooMany := fmt.Errorf("an artifact is limited to %d referrers", maxReferrers)
	err = c.call(ctx, artifact.Reference, artifact.access, func(repository *remote.Repository) error {
		referrers = nil
		// This turns off oras's own fallback to the tag, which follows a 404 alone and knows nothing of the cache.
		if err := repository.SetReferrersCapability(true); err != nil {
			return err
		}
		return repository.Referrers(ctx, subject, "", func(page []ocispec.Descriptor) error {
			if referrers = append(referrers, page...); len(referrers) > maxReferrers {
				return errTooMany
			}
			return nil
		})
	})
	if !lacksReferrersAPI(err) {
		return referrers, err
	}
	index, err := c.attachedByTag(ctx, artifact, "")
	if len(index.Entries) > maxReferrers {
		return nil, errTooMany
	}
	return index.Entries, err
}

// lacksReferrersAPI takes more than the specification's 404. cosign also falls back after a 400 or a 406,
// so that is where it has put the signatures in such a registry.
func lacksReferrersAPI(err error) bool {
	switch status(err) {
	case http.StatusNotFound, http.StatusBadRequest, http.StatusNotAcceptable, http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return true
	}
	return errors.Is(err, errdef.ErrUnsupported)
}

// attachedByTag returns what has the tag sha256-HEX and a suffix, where HEX is the artifact's digest. It is empty if nothing has.
func (c *Client) attachedByTag(ctx context.Context, artifact *Artifact, suffix string) (attached document, _ error) {
	tag := strings.Replace(artifact.Digest, ":", "-", 1) + suffix
	digest, err := c.resolveTag(ctx, artifact.Reference, artifact.access, tag)
	if err == nil {
		attached, err = c.document(ctx, artifact.Reference, artifact.access, digest)
	}
	if err != nil && !errors.Is(err, errMissing) {
		return attached, fmt.Errorf("tag %s: %w", tag, err)
	}
	return attached, nil
}

func (c *Client) findBundles(ctx context.Context, artifact *Artifact) (found []signatureClaim, err error) {
	referrers, err := c.referrers(ctx, artifact)
	if err != nil {
		return nil, err
	}
	for _, referrer := range referrers {
		if !mayBeSignature(referrer) {
			continue
		}
		manifest, err := c.document(ctx, artifact.Reference, artifact.access, referrer.Digest.String())
		// An index may still list a referrer that was deleted.
		if err != nil && !errors.Is(err, errMissing) {
			return found, err
		}
		for _, layer := range manifest.Layers {
			if strings.HasPrefix(layer.MediaType, bundleTypePrefix) {
				found = append(found, signatureClaim{Layer: layer})
			}
		}
	}
	return withinLimit(found)
}

// mayBeSignature allows for registries that report a referrer's config type,
// or nothing, as its artifact type.
func mayBeSignature(referrer ocispec.Descriptor) bool {
	if predicate, ok := referrer.Annotations[predicateAnnotation]; ok && predicate != signPredicate {
		return false
	}
	kind := referrer.ArtifactType
	return kind == "" || kind == ocispec.MediaTypeEmptyJSON || strings.HasPrefix(kind, bundleTypePrefix)
}

func (c *Client) findTagged(ctx context.Context, artifact *Artifact) (found []signatureClaim, err error) {
	manifest, err := c.attachedByTag(ctx, artifact, ".sig")
	if err != nil {
		return nil, err
	}
	for _, layer := range manifest.Layers {
		if signature := layer.Annotations[signatureAnnotation]; signature != "" {
			layer.Annotations = nil
			found = append(found, signatureClaim{Layer: layer, Signature: signature})
		}
	}
	return withinLimit(found)
}

func withinLimit(found []signatureClaim) ([]signatureClaim, error) {
	if len(found) > MaxSignatures {
		return nil, fmt.Errorf("an artifact is limited to %d signatures", MaxSignatures)
	}
	return found, nil
}
