package helmfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
)

const ociScheme = "oci://"

// repositories reads a helmfile's repositories. Of two with one name the last counts.
func (e *evaluation) repositories(entries *node, dir string) (repositories []chart.Repository, err error) {
	for _, n := range entries.list() {
		r := chart.Repository{
			Name:            n.get("name").text(),
			URL:             n.get("url").text(),
			Username:        e.credential(n, "username"),
			Password:        e.credential(n, "password"),
			PassCredentials: n.get("passCredentials").flag(false),
			SkipTLSVerify:   n.get("skipTLSVerify").flag(false),
			PlainHTTP:       n.get("plainHttp").flag(false),
		}
		if n.get("oci").flag(false) && !strings.Contains(r.URL, "://") {
			r.URL = ociScheme + r.URL
		}
		for i, path := range []*string{&r.CAFile, &r.CertFile, &r.KeyFile} {
			if file := n.get([]string{"caFile", "certFile", "keyFile"}[i]); file.text() != "" {
				*path = resolve(dir, file.text())
				if err := e.files.allow(*path); err != nil {
					return nil, placed(file.at, err)
				}
			}
		}
		repositories = slices.DeleteFunc(repositories, func(earlier chart.Repository) bool { return earlier.Name == r.Name })
		repositories = append(repositories, r)
		e.declared = append(e.declared, declaredRepository{Repository: r, entry: n})
	}
	return repositories, nil
}

// declaredRepository is a repository of any helmfile that has been loaded.
type declaredRepository struct {
	chart.Repository
	entry *node
}

// withEarlierRepository adds the repository that a chart names, if only a parent or an
// earlier helmfile declares it. helmfile adds each to Helm's one list, where all can use it.
func (e *evaluation) withEarlierRepository(own []chart.Repository, name, dir string) []chart.Repository {
	alias, _, _ := strings.Cut(name, "/")
	isNamed := func(r chart.Repository) bool { return r.Name == alias }
	if slices.ContainsFunc(own, isNamed) {
		return own
	}
	if _, err := e.files.stat(resolve(dir, name)); errors.Is(err, fs.ErrNotExist) {
		for _, earlier := range slices.Backward(e.declared) {
			if isNamed(earlier.Repository) {
				return append(slices.Clone(own), earlier.Repository)
			}
		}
	}
	return own
}

// refuseUnsupportedRepository checks the keys of the repository that a release uses, if it uses one.
func (e *evaluation) refuseUnsupportedRepository(used *chart.Repository) {
	for _, declared := range slices.Backward(e.declared) {
		if used != nil && declared.Name == used.Name && declared.URL == used.URL {
			e.refuseUnsupported(declared.entry, e.keys["repositories"].keys)
			return
		}
	}
}

func isChartURL(text string) bool {
	return strings.HasPrefix(text, ociScheme) || strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")
}

// chartRef works out whether a chart is an address, ALIAS/NAME or a path.
func (e *evaluation) chartRef(r *releaseData, settings *node, dir string, repositories []chart.Repository) (chart.Ref, error) {
	ref := chart.Ref{
		Version:      r.ChartVersion,
		PlainHTTP:    settings.get("plainHttp").flag(false),
		Repositories: slices.Clone(repositories),
		Artifact:     e.files.artifact,
	}
	if ref.Version == "" && settings.get("devel").flag(false) {
		ref.Version = ">0.0.0-0"
	}
	insecure := settings.get("insecureSkipTLSVerify").flag(false)
	alias, name, aliased := strings.Cut(r.Chart, "/")
	aliased = aliased && alias != ""
	var aliases []string
	for i := range ref.Repositories {
		repository := &ref.Repositories[i]
		aliases = append(aliases, repository.Name)
		// Only a registry has charts in directories.
		canHoldName := !strings.Contains(name, "/") || strings.HasPrefix(repository.URL, ociScheme)
		named := aliased && repository.Name == alias && canHoldName
		if named {
			ref.Repository, ref.Name = repository, name
		}
		if insecure && (named || strings.HasPrefix(r.Chart, repository.URL)) {
			repository.SkipTLSVerify, insecure = true, false
		}
	}
	switch {
	case ref.Repository != nil:
		if !isChartURL(ref.Repository.URL) {
			return ref, fmt.Errorf("the url of the repository %q must start with https://, http:// or oci://, or have oci: true", alias)
		}
	case isChartURL(r.Chart):
		ref.URL = r.Chart
		if insecure {
			under := r.Chart[:strings.LastIndexByte(r.Chart, '/')]
			ref.Repositories = append(ref.Repositories, chart.Repository{URL: under, SkipTLSVerify: true})
		}
	case strings.Contains(r.Chart, "://"), strings.Contains(r.Chart, "::"):
		return ref, errors.New("a chart must be a path, ALIAS/NAME, or an oci://, https:// or http:// address")
	default:
		ref.Path = resolve(dir, r.Chart)
		_, err := e.files.stat(ref.Path)
		if errors.Is(err, fs.ErrNotExist) && aliased && alias[0] != '.' {
			err = fmt.Errorf("the chart %q is not a local path, and repositories has no entry %q%s", r.Chart, alias,
				cmp.Or(suggestion(alias, aliases), "; declare it there, as those of `helm repo add` are not read"))
		}
		return ref, err
	}
	return ref, nil
}
