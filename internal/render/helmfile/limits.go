package helmfile

import (
	"github.com/tazuna/terraform-provider-tazuna/internal/limit"
)

// The limits of one evaluation of a helmfile, with all the files that it reads.
const (
	// maxBytes bounds a file, a template's output and any value in a template.
	maxBytes = 16 << 20
	// maxDepth bounds the nesting of values, and of template calls.
	maxDepth = 100
	// maxNodes bounds a YAML document with its aliases expanded, and a list.
	maxNodes = 500_000
	// maxNesting bounds chains of bases, of helmfiles and of inherited templates.
	maxNesting = 16
	// maxHelmfiles bounds the helmfiles and bases that are loaded.
	maxHelmfiles = 1000
	maxReleases  = 1000
	// maxGenerated bounds the calls of functions such as randAlphaNum.
	maxGenerated = 1000
)

var templateLimits = limit.Limits{Steps: 1_000_000, Depth: maxDepth, Items: maxNodes, Bytes: maxBytes, TotalBytes: 1 << 30}
