package oci

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"oras.land/oras-go/v2/registry/remote"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// resolveTag returns the digest that a tag points to, and leaves its manifest in the cache. A tag is resolved once in a run.
func (c *Client) resolveTag(ctx context.Context, ref Reference, access Access, tag string) (string, error) {
	ref.Tag, ref.Digest = tag, ""
	record := "oci tag " + ref.name() + ":" + tag
	return c.digests.Get(ctx, query{ref, access}, func() (digest string, err error) {
		saved, seenBefore := c.options.Cache.Record(record)
		if c.options.Offline {
			if !seenBefore {
				return "", errOffline
			}
			return string(saved), nil
		}
		err = c.call(ctx, ref, access, func(repository *remote.Repository) (err error) {
			if seenBefore {
				if digest, err = c.headTag(ctx, repository, tag); digest != "" || err != nil {
					return err
				}
			}
			data, err := fetchManifest(ctx, repository, tag)
			// A cached copy is not overwritten, so that tampering with it is reported.
			if digest = render.Digest(data); err == nil && !c.options.Cache.Has(digest) {
				c.options.Cache.Put(data)
			}
			return err
		})
		if err != nil {
			return "", explainMissing(err)
		}
		c.options.Cache.SetRecord(record, []byte(digest))
		return digest, nil
	})
}

// headTag returns a tag's digest if that manifest is cached, and otherwise "". Docker Hub counts a GET of a manifest as a pull,
// and a HEAD as none. A refusal gives "" too: some registries do not serve HEAD, and its answer has no body to explain one.
func (c *Client) headTag(ctx context.Context, repository *remote.Repository, tag string) (string, error) {
	descriptor, err := repository.Resolve(ctx, tag)
	if _, unanswered := errors.AsType[*url.Error](err); unanswered {
		return "", err
	}
	if digest := descriptor.Digest.String(); err == nil && c.options.Cache.Has(digest) {
		return digest, nil
	}
	return "", nil
}

// Tags lists the tags of the reference's repository.
func (c *Client) Tags(ctx context.Context, ref Reference, access Access) ([]string, error) {
	ref.Tag, ref.Digest = "", ""
	record := "oci tags " + ref.name()
	tags, err := c.tags.Get(ctx, query{ref, access}, func() (tags []string, err error) {
		if c.options.Offline {
			saved, ok := c.options.Cache.Record(record)
			if !ok {
				return nil, errOffline
			}
			return strings.Fields(string(saved)), nil
		}
		err = c.call(ctx, ref, access, func(repository *remote.Repository) error {
			tags = nil
			return repository.Tags(ctx, "", func(page []string) error {
				if tags = append(tags, page...); len(tags) > MaxTags {
					return fmt.Errorf("at most %d tags are listed; name an exact version", MaxTags)
				}
				return nil
			})
		})
		if err == nil {
			c.options.Cache.SetRecord(record, []byte(strings.Join(tags, "\n")))
		}
		return tags, err
	})
	if err != nil {
		return nil, fmt.Errorf("the tags of %s: %w", ref, err)
	}
	return slices.Clone(tags), nil
}
