package emptyplan

import (
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// lookup is one question that a chart asked of the cluster, with the digest of the answer. No name stands for a list.
// The fields are plain text, because a chart can ask for what no object.Key may hold.
type lookup struct {
	Group, Version, Kind, Namespace, Name string
	Answer                                string
}

func (l lookup) ref() object.Ref {
	return object.Ref{Key: object.Key{Type: object.Type{Group: l.Group, Kind: l.Kind}, Namespace: l.Namespace, Name: l.Name}, Version: l.Version}
}

// recordingReader notes each lookup that passes through it.
type recordingReader struct {
	desired.Reader

	mu      sync.Mutex
	lookups map[lookup]bool
	failed  bool
}

// Get implements desired.Reader.
func (r *recordingReader) Get(ctx context.Context, ref object.Ref) (object.Object, error) {
	found, err := r.Reader.Get(ctx, ref)
	r.record(ref, digestAsJSON(found), err)
	return found, err
}

// List implements desired.Reader.
func (r *recordingReader) List(ctx context.Context, ref object.Ref) ([]object.Object, error) {
	found, err := r.Reader.List(ctx, ref)
	r.record(ref, digestAsJSON(found), err)
	return found, err
}

func (r *recordingReader) record(ref object.Ref, answer string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lookups == nil {
		r.lookups = map[lookup]bool{}
	}
	r.lookups[lookup{ref.Group, ref.Version, ref.Kind, ref.Namespace, ref.Name, answer}] = true
	r.failed = r.failed || err != nil
}

func (r *recordingReader) recorded() []lookup {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.lookups))
}

func (r *recordingReader) hasFailed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failed
}

// answersHold asks the cluster each question again, and reports whether all the answers are as they were.
func answersHold(ctx context.Context, cluster desired.Reader, lookups []lookup) bool {
	again := &recordingReader{Reader: cluster}
	var requests errgroup.Group
	for _, l := range lookups {
		requests.Go(func() (err error) {
			if l.Name == "" {
				_, err = again.List(ctx, l.ref())
			} else {
				_, err = again.Get(ctx, l.ref())
			}
			return err
		})
	}
	return requests.Wait() == nil && !slices.ContainsFunc(lookups, func(l lookup) bool { return !again.lookups[l] })
}
