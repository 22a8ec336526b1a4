package kustomize

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// cacheFormat must change whenever this package would build, refuse or store
// the same input differently.
const cacheFormat = 2

// input is one answer that the file system gave a build: the digest of a file,
// or where a path leads. With neither, the path led nowhere.
type input struct {
	Path     string `json:"path"`
	Digest   string `json:"digest,omitempty"`
	Location string `json:"location,omitempty"`
}

// slot holds a target's last build. Its lock makes the stacks that share a target build it once.
type slot struct {
	sync.Mutex
	built *output
}

func location(dir, name string) string {
	if dir == "" {
		return ""
	}
	return dir + "/" + name
}

// current reports whether every input of the build is as it was. It stops at
// the first difference, so it reads no file that a new build would not read.
func (o *output) current() bool {
	for _, in := range o.Inputs {
		if in.Digest == "" {
			if dir, name, _ := locate(in.Path); location(dir, name) != in.Location {
				return false
			}
		} else if content, err := readLimited(in.Path); err != nil || render.Digest(content) != in.Digest {
			return false
		}
	}
	return len(o.Inputs) > 0
}

// cached returns the last build of a directory while its inputs stand, and otherwise builds it.
func (r *Renderer) cached(ctx context.Context, b builder) (*output, error) {
	if b.overlay != nil {
		return b.buildWithShadows(ctx)
	}
	t := b.target
	r.mutex.Lock()
	s := r.slots[t]
	if s == nil {
		s = &slot{}
		r.slots[t] = s
	}
	r.mutex.Unlock()

	s.Lock()
	defer s.Unlock()
	name := fmt.Sprintf("kustomize %d %q %q", cacheFormat, t.dir, t.artifact)
	if s.built == nil {
		if saved := new(output); load(r.cache, name, saved) {
			s.built = saved
		}
	}
	if s.built != nil && s.built.current() {
		return s.built, nil
	}
	built, err := b.buildWithShadows(ctx)
	if err != nil {
		return nil, err
	}
	if !built.private {
		save(r.cache, name, built)
	}
	s.built = built
	return built, nil
}

// save writes one record for a name, so that an edit replaces a target's entry and the cache does not grow with every change.
func save(cache *render.Cache, name string, value any) {
	if cache == nil {
		return
	}
	if text, err := json.Marshal(value); err == nil {
		cache.SetResult(name, text)
	}
}

// load treats a damaged record as absent, since it can be built again.
func load(cache *render.Cache, name string, into any) bool {
	text, found := cache.Result(name)
	return found && utiljson.Unmarshal(text, into) == nil
}
