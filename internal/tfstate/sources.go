// Package tfstate reads values from Terraform state files.
package tfstate

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/memo"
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
	byName map[string]Source
	states memo.Map[string, *state]
}

// NewSources reads nothing until a value is looked up.
func NewSources(sources []Source) *Sources {
	s := &Sources{byName: map[string]Source{}, states: memo.Map[string, *state]{KeepFailures: true}}
	for _, source := range sources {
		s.byName[source.Name] = source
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
	declared, ok := s.byName[source]
	if !ok {
		return Value{}, fmt.Errorf("tfstate source %q is not in spec.tfstates, which has %s",
			source, listed(slices.Collect(maps.Keys(s.byName))))
	}
	loaded, err := s.states.Get(ctx, source, func() (*state, error) { return declared.read(ctx) })
	if err != nil {
		return Value{}, fmt.Errorf("tfstate source %q: %w", source, err)
	}
	value, err := loaded.lookup(parsed)
	if err != nil {
		return Value{}, fmt.Errorf("tfstate source %q: %s: %w", source, address, err)
	}
	return value, nil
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
