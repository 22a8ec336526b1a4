package spec

import (
	"path/filepath"

	"github.com/tazuna/terraform-provider-tazuna/internal/tfstate"
)

// DefaultVersion is the Tazuna version whose files this package reads.
const DefaultVersion = "1.4.0"

// Options says how to load a configuration.
type Options struct {
	Environment string
	// Version is what minimumSupportedTazunaVersion is compared with. Empty
	// means DefaultVersion.
	Version string
	// Lenient turns unknown keys into warnings.
	Lenient bool
	// Unchecked names the manifests whose files need not exist, because nothing will read them.
	Unchecked []string
}

// Config is a tazuna.yaml, rendered for one environment, with its includes expanded.
type Config struct {
	Options
	// File is the root file, and Dir the absolute directory that holds it.
	File, Dir    string
	Manifests    []Manifest
	Tests        []Test
	Providers    []Provider
	Environments []string
	Contexts     ContextRules
	// Included holds the absolute paths of the included files.
	Included []string
	// States reads the sources of spec.tfstates, each once.
	States *tfstate.Sources
	// Secrets are the sensitive state values that templates wrote into the files.
	Secrets  []string
	Warnings []Fault
	// NeedsEnvironment is true when no environment is selected and a template
	// printed its empty name, as in overlays/{{ .Environment }}.
	NeedsEnvironment bool
}

// PathOf returns a manifest's file or directory, absolute.
func (c *Config) PathOf(m Manifest) string { return filepath.Join(c.Dir, m.Path) }

// shown turns a path that is relative to the root file into one for messages, relative to the working directory if the root file is.
func (c *Config) shown(path string) string { return filepath.Join(filepath.Dir(c.File), path) }
