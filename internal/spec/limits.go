package spec

// The limits on input. An error names the limit that was exceeded.
const (
	// MaxFileBytes bounds a text file, and what its template renders to.
	MaxFileBytes = 8 << 20
	// MaxManifests bounds the manifests of a configuration, includes expanded.
	MaxManifests = 2000
	// MaxIncludes bounds the included files of a configuration.
	MaxIncludes = 500

	maxNameLength    = 240
	maxDepth         = 100
	maxValues        = 250_000
	maxExpandedBytes = 4 * MaxFileBytes
	maxTemplateSteps = 250_000
	maxTemplateBytes = 8 * MaxFileBytes
	maxFaults        = 200
)
