package chart

import (
	"context"
	"errors"
)

// Loader loads charts. One serves a whole process, and is safe for concurrent
// use. Set its fields before the first Load, and do not copy it.
type Loader struct {
	// CacheDir holds downloads. Offline forbids any request.
	CacheDir string
	Offline  bool
	// The field `OCI *oci.Client` joins these with the oci package.
}

// Chart is a loaded chart with its dependencies. It is safe for concurrent renders.
type Chart struct{ source string }

// Source gives the chart's name, version and content digest.
func (c *Chart) Source() string { return c.source }

// Load reads or downloads a chart, and the dependencies that it does not hold.
func (l *Loader) Load(context.Context, Ref) (*Chart, error) { return nil, errors.ErrUnsupported }

// Render renders a release. An error may quote a value, so scrub it.
func Render(context.Context, *Chart, Input) (Output, error) { return Output{}, errors.ErrUnsupported }
