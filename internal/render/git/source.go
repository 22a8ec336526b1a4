package git

import (
	"errors"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// protocols are those that git may use. The others run a program that the address names.
var protocols = []string{"https", "http", "ssh", "git", "file"}

// Source is a directory of a repository at a branch, tag or commit.
type Source struct {
	// URL is the repository's, and may hold a password.
	URL url.URL
	// Path is relative to the top of the repository, with slashes. An empty Ref means the default branch.
	Path, Ref string
}

// IsAddress reports whether text is meant as a git address: go-getter's git::URL, or helm-git's git+URL.
func IsAddress(text string) bool {
	return strings.HasPrefix(text, "git::") || strings.HasPrefix(text, "git+") && strings.Contains(text, "://")
}

// Parse reads git::URL@PATH?ref=REF. The path may follow // instead, and it and the ref are optional.
// An error quotes nothing of the address.
func Parse(address string) (Source, error) {
	parsed, err := url.Parse(strings.TrimPrefix(strings.TrimPrefix(address, "git::"), "git+"))
	if err != nil || !slices.Contains(protocols, parsed.Scheme) {
		return Source{}, errors.New("write a git address as git::https://HOST/REPOSITORY.git@PATH?ref=REF, " +
			"or with ssh://git@HOST, http://, git:// or file://")
	}
	query := parsed.Query()
	repository, inside, _ := strings.Cut(parsed.Path, "@")
	repository, subdirectory, _ := strings.Cut(repository, "//")
	parsed.Path, parsed.RawPath, parsed.RawQuery, parsed.Fragment = repository, "", "", ""
	source := Source{URL: *parsed, Path: path.Join(".", subdirectory, inside), Ref: query.Get("ref")}
	switch {
	case query.Has("sshkey"):
		return Source{}, errors.New("a git address may not hold an sshkey: give the key to ssh, as for any other use of git")
	case !filepath.IsLocal(filepath.FromSlash(source.Path)):
		return Source{}, errors.New("the path of a git address must stay inside its repository")
	case strings.HasPrefix(source.Ref, "-") || strings.ContainsAny(source.Ref, " :*?[\\^~\n"):
		return Source{}, errors.New("the ref of a git address must be a branch, a tag or a commit")
	}
	return source, nil
}

// String returns the address without its credentials.
func (s Source) String() string {
	text := "git::" + s.Repository() + "@" + s.Path
	if s.Ref != "" {
		text += "?ref=" + s.Ref
	}
	return text
}

// Repository returns the URL without its credentials. A token may stand in place of the user's name.
func (s Source) Repository() string {
	s.URL.User = nil
	return s.URL.String()
}
