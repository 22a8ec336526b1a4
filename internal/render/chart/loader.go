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
	// selfContained has, by its digest, the chart of each archive that needs no other.
	selfContained sync.Map
}

// Chart is a loaded chart with its dependencies. It is safe for concurrent renders.
type Chart struct {
	root   *helm.Chart
	source string
	cache  *render.Cache
	// missing says why each dependency that is absent could not be fetched. That is an error only if the values enable it.
	missing map[string]error

	parsed  memo.Map[parseKey, *gotpl.Source]
	schemas memo.Map[*byte, *valuesSchema]
	// kept has a *keptRender for each digestOfInput.
	kept sync.Map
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
	g := l.begin(ref)
	packed, err := g.obtain(ctx, ref)
	if err != nil {
		return nil, err
	}
	return g.open(ctx, packed)
}

// SourceOf returns the Source of the chart that Load would give. It does not unpack an archive that has been loaded before.
func (l *Loader) SourceOf(ctx context.Context, ref Ref) (string, error) {
	g := l.begin(ref)
	packed, err := g.obtain(ctx, ref)
	if err != nil {
		return "", err
	}
	if source, found := l.cache.Result(sourceRecord(render.Digest(packed.archive))); found {
		return string(source), nil
	}
	c, err := g.open(ctx, packed)
	if err != nil {
		return "", err
	}
	return c.source, nil
}

func sourceRecord(archiveDigest string) string { return "source of chart " + archiveDigest }

func (l *Loader) begin(ref Ref) *loading {
	l.start.Do(func() {
		l.cache = render.NewCache(l.CacheDir)
		if l.OCI == nil {
			l.OCI = oci.NewClient(oci.Options{Cache: l.cache, Offline: l.Offline})
		}
	})
	return &loading{Loader: l, ref: ref, content: sha256.New(), missing: map[string]error{}}
}

// open unpacks the chart that Load was asked for.
func (g *loading) open(ctx context.Context, packed packedChart) (*Chart, error) {
	// An upgrade loads each chart for every render, and to unpack a large one takes longer than to render it.
	digest := render.Digest(packed.archive)
	if known, ok := g.selfContained.Load(digest); ok {
		return known.(*Chart), nil
	}
	root, err := g.unpack(ctx, packed, nil)
	if err == nil {
		err = ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	source := fmt.Sprintf("%s %s sha256:%x", root.Name(), root.Metadata.Version, g.content.Sum(nil))
	c := &Chart{root: root, cache: g.cache, missing: g.missing, source: source}
	if len(c.missing) > 0 {
		return c, nil
	}
	// Releases of one chart share its parsed templates and schemas.
	c, err = g.charts.Compute(c.source, func() (*Chart, error) { return c, nil })
	if packed.dir == "" && g.count == 0 {
		g.selfContained.Store(digest, c)
		g.cache.SetResult(sourceRecord(digest), []byte(source))
	}
	return c, err
}

// load reads one chart. parents names the charts that depend on it, to detect a cycle.
func (g *loading) load(ctx context.Context, ref Ref, parents []string) (*helm.Chart, error) {
	packed, err := g.obtain(ctx, ref)
	if err != nil {
		return nil, err
	}
	return g.unpack(ctx, packed, parents)
}

func (g *loading) unpack(ctx context.Context, packed packedChart, parents []string) (*helm.Chart, error) {
	files, err := packed.files(g.ref.Artifact)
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
	return c, g.complete(ctx, c, packed.dir, parents)
}

// packedChart is a chart's archive, or else its directory.
type packedChart struct {
	archive []byte
	dir     string
}

// files reads nothing outside artifact, if that is set.
func (p packedChart) files(artifact string) ([]*loader.BufferedFile, error) {
	if p.dir != "" {
		return readDirectory(p.dir, artifact)
	}
	files, err := loader.LoadArchiveFiles(bytes.NewReader(p.archive))
	if err != nil {
		return nil, fmt.Errorf("not a chart archive, as `helm package` makes them: %w", err)
	}
	for _, file := range files {
		file.Data = bytes.Clone(file.Data) // Helm's buffers are up to twice the size, and a loaded chart is kept.
	}
	return files, nil
}

// obtain reads or downloads a chart's archive, and checks its signatures.
func (g *loading) obtain(ctx context.Context, ref Ref) (_ packedChart, err error) {
	var archive []byte
	switch {
	case ref.Path != "":
		var isDir bool
		if isDir, err = isDirectory(ref.Path, g.ref.Artifact); isDir {
			return packedChart{dir: ref.Path}, nil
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
	return packedChart{archive: archive}, err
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
