// Package tfstate reads values from Terraform state files.
package tfstate

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
)

// MaxStateBytes is the size of the largest state that is read.
const MaxStateBytes = 512 << 20

// Source names a state and says where it is: in S3 if that is set, or else at Path.
type Source struct {
	Name string
	// Path is a local state file.
	Path string
	S3   *S3
}

// S3 locates a state as Terraform's s3 backend does.
type S3 struct {
	Bucket             string
	Key                string
	Region             string
	Profile            string
	Workspace          string
	WorkspaceKeyPrefix string
	Endpoint           string
	UsePathStyle       bool
}

// Sources reads named states, each at most once. It is safe for concurrent
// use, and a nil Sources has none.
type Sources struct {
	byName map[string]*lazyState
}

type lazyState struct {
	source Source
	// turn is a lock that a waiter can give up on.
	turn  chan struct{}
	state *state
	err   error
}

// NewSources reads nothing until a value is looked up.
func NewSources(sources []Source) *Sources {
	s := &Sources{byName: map[string]*lazyState{}}
	for _, source := range sources {
		s.byName[source.Name] = &lazyState{source: source, turn: make(chan struct{}, 1)}
	}
	return s
}

// Lookup returns the value at an address of a source. The caller owns it.
func (s *Sources) Lookup(ctx context.Context, source, address string) (Value, error) {
	parsed, err := ParseAddress(address)
	if err != nil {
		return Value{}, err
	}
	if s == nil {
		s = &Sources{}
	}
	lazy := s.byName[source]
	if lazy == nil {
		return Value{}, fmt.Errorf("tfstate source %q is not in spec.tfstates, which has %s", source, listed(slices.Collect(maps.Keys(s.byName))))
	}
	loaded, err := lazy.load(ctx)
	if err != nil {
		return Value{}, fmt.Errorf("tfstate source %q: %w", source, err)
	}
	value, err := loaded.lookup(parsed)
	if err != nil {
		return Value{}, fmt.Errorf("tfstate source %q: %s: %w", source, address, err)
	}
	return value, nil
}

func (l *lazyState) load(ctx context.Context) (*state, error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if l.state == nil && l.err == nil {
		loaded, err := l.source.read(ctx)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		l.state, l.err = loaded, err
	}
	return l.state, l.err
}

func (s Source) read(ctx context.Context) (*state, error) {
	if s.S3 != nil {
		return s.S3.read(ctx)
	}
	file, err := os.Open(s.Path)
	if err != nil {
		return nil, err
	}
	return readState(file)
}

func readState(from io.ReadCloser) (*state, error) {
	defer func() { _ = from.Close() }()
	data, err := io.ReadAll(io.LimitReader(from, MaxStateBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxStateBytes {
		return nil, fmt.Errorf("a state is limited to %d MiB", MaxStateBytes>>20)
	}
	return parseState(data)
}
