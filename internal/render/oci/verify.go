package oci

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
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

// evidence is a claimed signature. Nothing about it is trusted until it is checked.
type evidence struct {
	// Layer holds a bundle or, in the .sig layout, the signed payload.
	Layer ocispec.Descriptor `json:"layer"`
	// Signature is base64, and set only in the .sig layout.
	Signature string `json:"signature,omitempty"`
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
	found, err := c.signatures.Get(ctx, query{signed, artifact.access}, func() ([]evidence, error) { return c.findSignatures(ctx, artifact) })
	if err != nil {
		return fmt.Errorf("its signatures: %w", err)
	}
	if len(found) == 0 {
		return fmt.Errorf("the artifact is not signed; sign it with: cosign sign --key KEY %s", signed)
	}
	var unread error
	for _, claim := range found {
		data, err := c.blob(ctx, artifact, claim.Layer, MaxManifestBytes)
		switch {
		case err != nil:
			unread = err
		case claim.Signature != "" && key.signedPayload(data, claim.Signature, artifact.Digest),
			claim.Signature == "" && key.signedBundle(data, artifact.Digest):
			return nil
		}
	}
	if unread != nil {
		return fmt.Errorf("a signature cannot be read: %w", unread)
	}
	return fmt.Errorf("no signature of %s is valid for this public key (%d checked); check the key, and who published the artifact", artifact.Digest, len(found))
}

// findSignatures asks the registry in each run, so that a signature that was
// withdrawn stops counting.
func (c *Client) findSignatures(ctx context.Context, artifact *Artifact) (found []evidence, err error) {
	record := "oci signatures " + artifact.Reference.name() + "@" + artifact.Digest
	if c.options.Offline {
		if saved, _ := c.options.Cache.Record(record); json.Unmarshal(saved, &found) != nil {
			return nil, errOffline
		}
		return found, nil
	}
	bundles, bundlesErr := c.findBundles(ctx, artifact)
	tagged, taggedErr := c.findTagged(ctx, artifact)
	// Registries refuse the layout that they lack in many ways, so one layout will do.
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

func (c *Client) findBundles(ctx context.Context, artifact *Artifact) (found []evidence, err error) {
	var subject ocispec.Descriptor
	if err := json.Unmarshal(fmt.Appendf(nil, `{"digest":%q}`, artifact.Digest), &subject); err != nil {
		return nil, err
	}
	var referrers []ocispec.Descriptor
	// oras falls back to the sha256-HEX tag where there is no referrers API.
	err = c.call(ctx, artifact.Reference, artifact.access, func(repository *remote.Repository) error {
		referrers = nil
		return repository.Referrers(ctx, subject, "", func(page []ocispec.Descriptor) error {
			if referrers = append(referrers, page...); len(referrers) > maxReferrers {
				return fmt.Errorf("an artifact is limited to %d referrers", maxReferrers)
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	for _, referrer := range referrers {
		if !mayBeSignature(referrer) {
			continue
		}
		var manifest ocispec.Manifest
		// An index may still list a referrer that was deleted.
		if err := c.manifest(ctx, artifact.Reference, artifact.access, referrer.Digest.String(), &manifest); err != nil && !notFound(err) {
			return found, err
		}
		for _, layer := range manifest.Layers {
			if strings.HasPrefix(layer.MediaType, bundleTypePrefix) {
				found = append(found, evidence{Layer: layer})
			}
		}
	}
	return limited(found)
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

func (c *Client) findTagged(ctx context.Context, artifact *Artifact) (found []evidence, err error) {
	tag := strings.Replace(artifact.Digest, ":", "-", 1) + ".sig"
	data, err := c.fetchManifest(ctx, artifact.Reference, artifact.access, tag)
	if notFound(err) {
		return nil, nil
	}
	var manifest ocispec.Manifest
	if err == nil {
		err = json.Unmarshal(data, &manifest)
	}
	if err != nil {
		return nil, fmt.Errorf("tag %s: %w", tag, err)
	}
	for _, layer := range manifest.Layers {
		if signature := layer.Annotations[signatureAnnotation]; signature != "" {
			layer.Annotations = nil
			found = append(found, evidence{Layer: layer, Signature: signature})
		}
	}
	return limited(found)
}

func limited(found []evidence) ([]evidence, error) {
	if len(found) > MaxSignatures {
		return nil, fmt.Errorf("an artifact is limited to %d signatures", MaxSignatures)
	}
	return found, nil
}
