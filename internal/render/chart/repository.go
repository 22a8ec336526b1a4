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

// fromRepository fetches a chart's archive through an HTTP repository's index. The version is a constraint,
// and may end in @sha256:HEX. The archive must then have that digest, whatever the index says.
func (g *loading) fromRepository(ctx context.Context, repository Repository, name, version string) ([]byte, error) {
	base, err := parseHTTP(repository.URL)
	if err != nil {
		return nil, err
	}
	base = base.JoinPath("/")
	record := func(version string) string { return "chart " + display(base) + " " + name + " " + version }
	what := strings.TrimSpace("chart "+name+" "+version) + " of " + display(base)
	constraint, pin, pinned := strings.Cut(version, "@")
	if pinned && !render.IsDigest(pin) {
		return nil, fmt.Errorf("%s: the digest %q is not sha256: and 64 hex digits", what, pin)
	}
	if g.Offline {
		return g.cached(record(version), what)
	}
	entry, err := g.findEntry(ctx, repository, base, name, constraint)
	if err != nil {
		return nil, fmt.Errorf("repository %s: %w", display(base), err)
	}
	exact, want := entry.Version, entry.digest()
	if pinned {
		exact, want = entry.Version+"@"+pin, pin
	}
	archive, err := g.cachedEntry(record(exact), want)
	if errors.Is(err, render.ErrNotCached) {
		archive, err = g.downloadEntry(ctx, repository, base, entry)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", what, err)
	}
	got := render.Digest(archive)
	switch {
	case pinned && got != want:
		return nil, fmt.Errorf("%s: the archive has the digest %s, not the pinned one", what, got)
	case want != "" && got != want:
		return nil, fmt.Errorf("%s: the archive has the digest %s, and the index says %s; if you trust this archive, "+
			"pin it with version: %q or, for a chart's dependency, put it in charts/", what, got, want, entry.Version+"@"+got)
	}
	if !g.cache.Has(got) {
		g.cache.Put(archive)
	}
	g.cache.SetRecord(record(version), []byte(got))
	g.cache.SetRecord(record(exact), []byte(got))
	return archive, nil
}

// cachedEntry returns the archive with a digest only if it was downloaded for this very chart and version.
// An index can list one version with another's digest, and the digest alone would then give the wrong chart.
func (g *loading) cachedEntry(record, digest string) ([]byte, error) {
	if saved, ok := g.cache.Record(record); !ok || string(saved) != digest {
		return nil, render.ErrNotCached
	}
	return g.cache.Get(digest)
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
		address.RawQuery = base.RawQuery // The repository's query may hold a token that the archive needs too.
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
		g.cache.SetRecord(record, []byte(g.cache.Put(archive)))
	}
	return archive, err
}

func (g *loading) download(ctx context.Context, repository Repository, address *url.URL) ([]byte, error) {
	return g.downloads.Get(ctx, download{repository, address.String()}, func() ([]byte, error) {
		return g.get(ctx, repository, address, MaxArchiveBytes)
	})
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
	if valid := err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Host != ""; !valid {
		// The text is not shown, as it may hold a password.
		return nil, errors.New("the address of a chart or repository must be a URL that starts with https://, http:// or oci://")
	}
	return address, nil
}

// display leaves out the parts of a URL that can hold credentials.
func display(address *url.URL) string {
	return address.Scheme + "://" + address.Host + strings.TrimSuffix(address.EscapedPath(), "/")
}
