package chart

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

type download struct {
	repository Repository
	address    string
}

// fromRepository fetches a chart's archive through an HTTP repository's index.
func (g *loading) fromRepository(ctx context.Context, repository Repository, name, constraint string) ([]byte, error) {
	base, err := parseHTTP(repository.URL)
	if err != nil {
		return nil, err
	}
	base = base.JoinPath("/")
	record := func(version string) string { return "chart " + display(base) + " " + name + " " + version }
	what := strings.TrimSpace("chart "+name+" "+constraint) + " of " + display(base)
	if g.Offline {
		return g.cached(record(constraint), what)
	}
	entry, err := g.findEntry(ctx, repository, base, name, constraint)
	if err != nil {
		return nil, fmt.Errorf("repository %s: %w", display(base), err)
	}
	digest := "sha256:" + strings.ToLower(strings.TrimPrefix(entry.Digest, "sha256:"))
	var archive []byte
	if entry.Digest != "" {
		if archive, err = g.cache.Get(digest); err != nil && !errors.Is(err, render.ErrNotCached) {
			return nil, fmt.Errorf("%s: %w", what, err)
		}
	}
	if archive == nil {
		if archive, err = g.downloadEntry(ctx, repository, base, entry); err != nil {
			return nil, fmt.Errorf("%s: %w", what, err)
		}
		if got := render.Digest(archive); entry.Digest != "" && got != digest {
			return nil, fmt.Errorf("%s: the archive has the digest %s, and the index says %s", what, got, digest)
		}
		digest = g.cache.Put(archive)
	}
	g.remember(record(constraint), digest)
	g.remember(record(entry.Version), digest)
	return archive, nil
}

func (g *loading) findEntry(ctx context.Context, repository Repository, base *url.URL, name, constraint string) (indexEntry, error) {
	repository.Name, repository.URL = "", base.String()
	x, err := g.indexes.Get(ctx, repository, func() (*index, error) {
		text, err := g.get(ctx, repository, base.JoinPath("index.yaml"), MaxIndexBytes)
		return &index{text: text}, err
	})
	if err != nil {
		return indexEntry{}, err
	}
	entries, err := x.entries(name)
	if err != nil {
		return indexEntry{}, err
	}
	if len(entries) == 0 {
		return indexEntry{}, fmt.Errorf("it has no chart called %q", name)
	}
	versions := make([]string, len(entries))
	for i, entry := range entries {
		versions[i] = entry.Version
	}
	i, err := newest(versions, constraint)
	if err != nil {
		return indexEntry{}, fmt.Errorf("chart %s: %w", name, err)
	}
	return entries[i], nil
}

func (g *loading) downloadEntry(ctx context.Context, repository Repository, base *url.URL, entry indexEntry) ([]byte, error) {
	if len(entry.URLs) == 0 {
		return nil, errors.New("the index gives no URL for it")
	}
	if address := entry.URLs[0]; isOCI(address) {
		return g.pull(ctx, g.repositoryAt(address), address, entry.Version)
	}
	address, err := base.Parse(entry.URLs[0])
	if err != nil {
		return nil, errors.New("the index gives an invalid URL for it")
	}
	if address.Host == base.Host && address.RawQuery == "" {
		address.RawQuery = base.RawQuery // It may hold a token.
	}
	return g.download(ctx, repository, address)
}

// fromURL fetches an archive by its address.
func (g *loading) fromURL(ctx context.Context, repository Repository, text string) ([]byte, error) {
	address, err := parseHTTP(text)
	if err != nil {
		return nil, err
	}
	record := "chart " + display(address) + "?" + address.RawQuery
	if g.Offline {
		return g.cached(record, "chart "+display(address))
	}
	archive, err := g.download(ctx, repository, address)
	if err == nil {
		g.remember(record, g.cache.Put(archive))
	}
	return archive, err
}

func (g *loading) download(ctx context.Context, repository Repository, address *url.URL) ([]byte, error) {
	return g.downloads.Get(ctx, download{repository, address.String()}, func() ([]byte, error) {
		return g.get(ctx, repository, address, MaxArchiveBytes)
	})
}

func (g *loading) remember(record, digest string) {
	if old, _ := g.cache.Record(record); string(old) != digest {
		g.cache.SetRecord(record, []byte(digest))
	}
}

func (g *loading) cached(record, what string) ([]byte, error) {
	digest, ok := g.cache.Record(record)
	if !ok {
		return nil, fmt.Errorf("%s is %w; run once without `offline`", what, render.ErrNotCached)
	}
	archive, err := g.cache.Get(string(digest))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", what, err)
	}
	return archive, nil
}

func parseHTTP(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" {
		// The text is not shown, as it may hold a password.
		return nil, errors.New("the address of a chart or repository must be a URL that starts with https://, http:// or oci://")
	}
	return address, nil
}

// display leaves out the parts of a URL that can hold credentials.
func display(address *url.URL) string {
	return address.Scheme + "://" + address.Host + strings.TrimSuffix(address.EscapedPath(), "/")
}
