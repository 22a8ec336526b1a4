package oci

import (
	"fmt"
	"net"
	"strconv"
	"strings"

	"oras.land/oras-go/v2/registry"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

const dockerHub = "docker.io"

// Reference names a repository, and in it a tag, a digest, both or neither.
type Reference struct {
	Host, Repository, Tag, Digest string
}

// ParseReference parses [oci://]host/repository[:tag][@sha256:hex].
func ParseReference(text string) (Reference, error) {
	name, digest, pinned := strings.Cut(strings.TrimPrefix(text, "oci://"), "@")
	if pinned && strings.Contains(digest, "/") {
		// What comes before the @ may be a password, so it is not quoted.
		return Reference{}, fmt.Errorf("OCI reference ...@%s: a reference holds no login; put that in the provider's registries",
			text[strings.LastIndex(text, "@")+1:])
	}
	parsed, err := registry.ParseReference(name)
	if err == nil && pinned && !render.IsDigest(digest) {
		err = fmt.Errorf("the digest %q is not sha256: and 64 hex digits", digest)
	}
	if err != nil {
		return Reference{}, fmt.Errorf("OCI reference %q: %w; write host/repository:tag or host/repository@sha256:HEX", text, err)
	}
	return Reference{Host: strings.ToLower(parsed.Registry), Repository: parsed.Repository, Tag: parsed.Reference, Digest: digest}, nil
}

// String returns the reference with no scheme.
func (r Reference) String() string {
	text := r.Host + "/" + r.Repository
	if r.Tag != "" {
		text += ":" + r.Tag
	}
	if r.Digest != "" {
		text += "@" + r.Digest
	}
	return text
}

// name is the repository with its host in canonical form, so that aliases of a host compare equal.
func (r Reference) name() string { return canonicalHost(r.Host) + "/" + r.Repository }

// canonicalHost lower-cases a host, drops a default port and a trailing dot, and gives Docker Hub one name.
func canonicalHost(host string) string {
	host = strings.ToLower(host)
	port := ""
	if i := strings.LastIndexByte(host, ':'); i >= 0 {
		if n, err := strconv.Atoi(host[i+1:]); err == nil || i == len(host)-1 {
			host = host[:i]
			if n != 0 && n != 80 && n != 443 {
				port = ":" + strconv.Itoa(n)
			}
		}
	}
	host = strings.TrimSuffix(host, ".")
	if host == "index."+dockerHub || host == "registry-1."+dockerHub {
		host = dockerHub
	}
	return host + port
}

func withoutScheme(text string) string {
	if _, rest, ok := strings.Cut(text, "://"); ok {
		return rest
	}
	return text
}

func isLoopback(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return host == "localhost" || net.ParseIP(strings.Trim(host, "[]")).IsLoopback()
}

// Matches reports whether a verify pattern covers the artifact, under any
// spelling of either. An artifact named by digest alone might carry any tag, so
// a pattern for any tag of its repository covers it.
func (a *Artifact) Matches(pattern string) bool {
	pattern = withoutScheme(strings.TrimSpace(pattern))
	patterns := []string{pattern}
	if host, rest, ok := strings.Cut(pattern, "/"); ok {
		patterns = append(patterns, canonicalHost(host)+"/"+rest)
	}
	suffixes := []string{"", "@" + a.Digest}
	// Helm writes the + of a chart's version as _ in a tag.
	for _, tag := range []string{a.Reference.Tag, strings.ReplaceAll(a.Reference.Tag, "_", "+")} {
		suffixes = append(suffixes, ":"+tag, ":"+tag+"@"+a.Digest)
	}
	for _, pattern := range patterns {
		repository, tag, digest := splitPattern(pattern)
		for _, name := range []string{a.Reference.name(), a.Reference.Host + "/" + a.Reference.Repository} {
			for _, suffix := range suffixes {
				if object.Match(pattern, name+suffix) {
					return true
				}
			}
			byDigest := digest != "" && object.Match(digest, a.Digest)
			byTag := tag != "" && (a.Reference.Tag == "" || object.Match(tag, a.Reference.Tag))
			if (byDigest || byTag) && object.Match(repository, name) {
				return true
			}
		}
	}
	return false
}

func splitPattern(pattern string) (repository, tag, digest string) {
	repository, digest, _ = strings.Cut(pattern, "@")
	if i := strings.LastIndexByte(repository, ':'); i > strings.LastIndexByte(repository, '/') {
		return repository[:i], repository[i+1:], digest
	}
	return repository, "", digest
}
