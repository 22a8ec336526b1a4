// Package git gets the files of a git repository with the git program, which
// brings the user's credential helpers, SSH keys and proxy settings with it.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/memo"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// Limits on one repository.
const (
	MaxArchiveBytes  = 256 << 20
	MaxUnpackedBytes = 1 << 30
	fetchTimeout     = 10 * time.Minute
)

// Client fetches each branch, tag or commit once, so that all the releases of a run see the same files.
// It is safe for concurrent use. Do not copy it.
type Client struct {
	// Cache keeps an archive of each commit, and may be nil.
	Cache *render.Cache
	// Offline allows only what is in the cache.
	Offline bool

	archives memo.Map[revision, []byte]
}

type revision struct{ url, ref string }

// Files is a temporary directory. From Open, it holds a whole repository, without its
// submodules. Links in it may lead anywhere, so its reader must confine what it reads.
type Files struct{ Root string }

// Remove deletes the directory.
func (f *Files) Remove() { _ = os.RemoveAll(f.Root) }

func newFiles() (*Files, error) {
	temporary, err := os.MkdirTemp("", "tazuna-git-")
	if err != nil {
		return nil, fmt.Errorf("set TMPDIR to a writable directory: %w", err)
	}
	root, err := filepath.EvalSymlinks(temporary)
	if err != nil {
		return nil, errors.Join(err, os.Remove(temporary))
	}
	return &Files{root}, nil
}

// Open returns the files of a source's repository, which the caller has to remove.
func (c *Client) Open(ctx context.Context, source Source) (*Files, error) {
	archive, err := c.archives.Get(ctx, revision{source.URL.String(), source.Ref}, func() ([]byte, error) {
		return c.archive(ctx, source)
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	files, err := newFiles()
	if err != nil {
		return nil, err
	}
	if err := extract(archive, files.Root); err != nil {
		files.Remove()
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return files, nil
}

// Checkout is Open for the length of one call.
func (c *Client) Checkout(ctx context.Context, source Source, use func(root string) error) error {
	files, err := c.Open(ctx, source)
	if err != nil {
		return err
	}
	defer files.Remove()
	if err := use(files.Root); err != nil {
		return files.NameInError(err, source.Repository())
	}
	return nil
}

// NameInError puts a repository's address in place of the temporary directory that an error names.
func (f *Files) NameInError(err error, repository string) error {
	return &secret.ScrubbedError{Message: strings.ReplaceAll(err.Error(), f.Root, repository), Cause: err}
}

func inTemporaryDir(use func(dir string) error) error {
	files, err := newFiles()
	if err != nil {
		return err
	}
	defer files.Remove()
	return use(files.Root)
}

// archive returns the files of a revision as a compressed tar.
func (c *Client) archive(ctx context.Context, source Source) (archive []byte, err error) {
	ref := cmp.Or(source.Ref, "HEAD")
	record := func(revision string) string { return "git " + source.Repository() + " " + revision }
	cached := func(revision string) ([]byte, error) {
		if digest, found := c.Cache.Record(record(revision)); found {
			return c.Cache.Get(string(digest))
		}
		return nil, render.ErrNotCached
	}
	if c.Offline || isFullHash(ref) {
		if archive, err = cached(ref); !errors.Is(err, render.ErrNotCached) {
			return archive, err
		}
	}
	if c.Offline {
		return nil, fmt.Errorf("it is %w, and the provider is offline: run once without offline", render.ErrNotCached)
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	err = inTemporaryDir(func(dir string) error {
		r := repository{dir: dir, source: source}
		commit, err := r.resolve(ctx, ref)
		if err != nil {
			return err
		}
		if archive, err = cached(commit); errors.Is(err, render.ErrNotCached) {
			if archive, err = r.download(ctx, commit); err == nil {
				c.Cache.SetRecord(record(commit), []byte(c.Cache.Put(archive)))
			}
		}
		if err == nil {
			c.Cache.SetRecord(record(ref), []byte(render.Digest(archive)))
		}
		return err
	})
	return archive, err
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }

func isFullHash(ref string) bool { return isHex(ref) && (len(ref) == 40 || len(ref) == 64) }

// repository is an empty bare repository to fetch into.
type repository struct {
	dir    string
	source Source
}

// resolve returns the commit that a ref stands for. As in git, a tag wins over a branch.
func (r repository) resolve(ctx context.Context, ref string) (string, error) {
	if _, err := r.run(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return "", err
	}
	listing, err := r.run(ctx, "ls-remote", "--", r.source.URL.String(), ref)
	if err != nil {
		return "", err
	}
	commits := map[string]string{}
	for line := range strings.Lines(string(listing)) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		commits[name] = commit
	}
	commit := cmp.Or(commits[ref], commits["refs/tags/"+ref], commits["refs/heads/"+ref], ref)
	if !isHex(commit) {
		return "", fmt.Errorf("the repository has no branch or tag %q", ref)
	}
	return commit, nil
}

func (r repository) download(ctx context.Context, commit string) ([]byte, error) {
	remote := r.source.URL.String()
	// One commit cannot be fetched by a short hash, nor from every server.
	if _, err := r.run(ctx, "fetch", "--quiet", "--depth=1", "--", remote, commit); err != nil {
		if _, err := r.run(ctx, "fetch", "--quiet", "--", remote, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"); err != nil {
			return nil, err
		}
	}
	// Without these, an archive would differ from a clone, or run the filter programs of the user's configuration.
	const attributes = "* -export-ignore -export-subst -filter\n"
	path := filepath.Join(r.dir, "info", "attributes")
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(attributes), 0o600)); err != nil {
		return nil, err
	}
	file := filepath.Join(r.dir, "files.tar.gz")
	if _, err := r.run(ctx, "-c", "core.autocrlf=false", "archive", "--output", file, commit); err != nil {
		return nil, err
	}
	if info, err := os.Stat(file); err == nil && info.Size() > MaxArchiveBytes {
		return nil, fmt.Errorf("its files are over the limit of %d MiB when compressed", MaxArchiveBytes>>20)
	}
	return os.ReadFile(file)
}

func (r repository) run(ctx context.Context, arguments ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", append([]string{"--git-dir", r.dir}, arguments...)...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = r.dir, &stderr, time.Second
	cmd.Env = append(os.Environ(), "GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL="+strings.Join(protocols, ":"))
	output, err := cmd.Output()
	switch {
	// ssh may leave a shared connection holding the pipes after a good answer.
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return output, nil
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("the git program is not on PATH: install it, or keep a copy of the files")
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	var credentials secret.Tracker
	if user := r.source.URL.User; user != nil && r.source.URL.Scheme != "ssh" {
		password, _ := user.Password()
		credentials.Add(user.Username(), password)
	}
	return nil, fmt.Errorf("git failed: %s", credentials.Scrub(strings.TrimSpace(stderr.String())))
}
