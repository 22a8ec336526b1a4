package chart

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"net/http"
	"slices"
	"strings"
	"sync"

	helm "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/tazuna/terraform-provider-tazuna/internal/memo"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart/gotpl"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/oci"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/retry"
)

// Loader loads charts. One serves a whole process, and is safe for concurrent
// use. Set its fields before the first Load, and do not copy it.
type Loader struct {
	// CacheDir holds downloads; empty keeps them in memory. Offline forbids any request.
	CacheDir string
	Offline  bool
	// OCI reaches registries. Nil means a client with only the logins that Helm and Docker saved.
	OCI *oci.Client

	start     sync.Once
	cache     *render.Cache
	limiter   retry.Limiter
	clients   memo.Map[Repository, *http.Client]
	indexes   memo.Map[Repository, *index]
	downloads memo.Map[download, []byte]
	charts    memo.Map[string, *Chart]
}

// Chart is a loaded chart with its dependencies. It is safe for concurrent renders.
type Chart struct {
	root   *helm.Chart
	source string
	// missing says why each dependency that is absent could not be fetched. That is an error only if the values enable it.
	missing map[string]error

	parsed  memo.Map[parseKey, *gotpl.Source]
	schemas memo.Map[*byte, *valuesSchema]
	crds    memo.Map[*helm.File, []object.Object]
}

// Source gives the chart's name, version and content digest.
func (c *Chart) Source() string { return c.source }

// loading is the state of one call of Load.
type loading struct {
	*Loader
	ref     Ref
	content hash.Hash
	missing map[string]error
	count   int
}

// Load reads or downloads a chart, and the dependencies that it does not hold.
func (l *Loader) Load(ctx context.Context, ref Ref) (*Chart, error) {
	l.start.Do(func() {
		l.cache = render.NewCache(l.CacheDir)
		if l.OCI == nil {
			l.OCI = oci.NewClient(oci.Options{Cache: l.cache, Offline: l.Offline})
		}
	})
	g := &loading{Loader: l, ref: ref, content: sha256.New(), missing: map[string]error{}}
	root, err := g.load(ctx, ref, nil)
	if err == nil {
		err = ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	source := fmt.Sprintf("%s %s sha256:%x", root.Name(), root.Metadata.Version, g.content.Sum(nil))
	c := &Chart{root: root, missing: g.missing, source: source}
	if len(c.missing) > 0 {
		return c, nil
	}
	// Releases of one chart share its parsed templates and schemas.
	return l.charts.Compute(c.source, func() (*Chart, error) { return c, nil })
}

// load reads one chart. parents names the charts that depend on it, to detect a cycle.
func (g *loading) load(ctx context.Context, ref Ref, parents []string) (*helm.Chart, error) {
	files, dir, err := g.files(ctx, ref)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(files, func(a, b *loader.BufferedFile) int {
		return slices.Compare(strings.Split(a.Name, "/"), strings.Split(b.Name, "/"))
	})
	for _, file := range files {
		_, _ = fmt.Fprintf(g.content, "%q %d\n", file.Name, len(file.Data))
		_, _ = g.content.Write(file.Data)
	}
	c, err := loader.LoadFiles(files)
	if err != nil {
		return nil, fmt.Errorf("not a valid chart: %w", err)
	}
	return c, g.complete(ctx, c, dir, parents)
}

// files returns a chart's files, and its directory if it has one.
func (g *loading) files(ctx context.Context, ref Ref) (files []*loader.BufferedFile, dir string, err error) {
	var archive []byte
	switch {
	case ref.Path != "":
		var isDir bool
		if isDir, err = isDirectory(ref.Path, g.ref.Artifact); isDir {
			files, err = readDirectory(ref.Path, g.ref.Artifact)
			return files, ref.Path, err
		}
		if err == nil {
			archive, err = readFile(ref.Path, MaxArchiveBytes)
		}
	case ref.Repository != nil && isOCI(ref.Repository.URL):
		archive, err = g.pull(ctx, *ref.Repository, strings.TrimSuffix(ref.Repository.URL, "/")+"/"+ref.Name, ref.Version)
	case ref.Repository != nil:
		archive, err = g.fromRepository(ctx, *ref.Repository, ref.Name, ref.Version)
	case isOCI(ref.URL):
		archive, err = g.pull(ctx, g.repositoryAt(ref.URL), ref.URL, ref.Version)
	case ref.URL != "":
		archive, err = g.fromURL(ctx, g.repositoryAt(ref.URL), ref.URL)
	default:
		err = errors.New("no chart is named")
	}
	if err != nil {
		return nil, "", err
	}
	if files, err = loader.LoadArchiveFiles(bytes.NewReader(archive)); err != nil {
		return nil, "", fmt.Errorf("not a chart archive, as `helm package` makes them: %w", err)
	}
	return files, "", nil
}

// repositoryAt returns the declared repository whose URL is the longest prefix of an address, or else one with no credentials.
func (g *loading) repositoryAt(address string) (best Repository) {
	for _, repository := range g.ref.Repositories {
		isUnder := strings.HasPrefix(address+"/", strings.TrimSuffix(repository.URL, "/")+"/")
		if isUnder && len(repository.URL) > len(best.URL) {
			best = repository
		}
	}
	if best.URL == "" {
		best.URL = address
	}
	return best
}
