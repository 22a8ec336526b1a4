package helmfile

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/git"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// checkouts are the git repositories that one render takes helmfiles, bases and values from. A nil one has none.
type checkouts struct {
	client *git.Client

	mu   sync.Mutex
	open []checkout
}

type checkout struct {
	// repository has no credentials, so a shadow render finds the checkout whatever its decoy for a token is.
	repository, ref string
	*git.Files
}

// find returns the directory that holds a source's repository, or "".
func (c *checkouts) find(source git.Source) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, one := range c.open {
		if one.repository == source.Repository() && one.ref == source.Ref {
			return one.Root
		}
	}
	return ""
}

func (c *checkouts) fetch(ctx context.Context, source git.Source) (root string, _ error) {
	fetched, err := c.client.Open(ctx, source)
	if err != nil {
		return "", err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open = append(c.open, checkout{source.Repository(), source.Ref, fetched})
	return fetched.Root, nil
}

// holding returns the checkout that a path is in, and the path inside it.
func (c *checkouts) holding(path string) (_ checkout, inside string, found bool) {
	if c == nil {
		return checkout{}, "", false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, one := range c.open {
		if inside, err := filepath.Rel(one.Root, path); err == nil && filepath.IsLocal(inside) {
			return one, filepath.ToSlash(inside), true
		}
	}
	return checkout{}, "", false
}

// named puts each repository's address in place of its temporary directory.
func (c *checkouts) named(err error) error {
	for _, one := range c.open {
		err = one.NameInError(err, one.repository)
	}
	return err
}

func (c *checkouts) close() {
	for _, one := range c.open {
		one.Remove()
	}
}

// matchInGit is files.match for a git address. It also returns the address without its credentials.
func (e *evaluation) matchInGit(address string) (paths []string, shown string, err error) {
	if e.files.artifact != "" {
		return nil, "", errors.New("a helmfile from an artifact or from git may not use git, which acts with this machine's keys: keep the file beside it")
	}
	source, err := git.Parse(address)
	if err != nil {
		return nil, "", err
	}
	root := e.files.checkouts.find(source)
	switch {
	case root != "":
	case e.check != nil:
		return nil, "", render.ErrNotCached
	case e.useDecoys || strings.Contains(address, standIn):
		// A made-up value must not choose where we connect.
		return nil, "", errors.New("the repository or the ref of this file comes from a value that is secret or not known yet")
	default:
		if root, err = e.files.checkouts.fetch(e.ctx, source); err != nil {
			return nil, "", err
		}
	}
	paths, err = e.files.match(root, filepath.FromSlash(source.Path))
	return paths, source.String(), err
}

// skipsInCheck reports whether err is that of a file which Check cannot fetch, and warns of it if so.
func (e *evaluation) skipsInCheck(at spec.Position, err error) bool {
	if e.check == nil || !errors.Is(err, render.ErrNotCached) {
		return false
	}
	e.warn(at, "this file is in git, so neither it nor what depends on it is checked")
	e.guessed, e.incomplete = true, true
	return true
}

// confineToCheckout keeps a helmfile from git inside its repository, as one in an artifact is, until restore is called.
func (e *evaluation) confineToCheckout(helmfilePath string) (restore func()) {
	outer := e.files
	if in, _, found := outer.checkouts.holding(helmfilePath); found {
		e.files.artifact = in.Root
	}
	return func() { e.files = outer }
}
