package spec

import "github.com/tazuna/terraform-provider-tazuna/internal/tfstate"

// Options says how to load a configuration.
type Options struct {
	Environment string
	// Version is what minimumSupportedTazunaVersion is compared with.
	Version string
	// Lenient turns unknown keys into warnings.
	Lenient bool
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
	// States reads the sources of spec.tfstates, each once.
	States *tfstate.Sources
	// Secrets are the sensitive state values that templates wrote into the files.
	Secrets  []string
	Warnings []Fault
}

// ContextRules says which contexts a configuration may be applied to.
type ContextRules struct {
	Patterns []string
	// All is true when every pattern must match, not just one.
	All bool
}
