package spec

import (
	"os"

	"github.com/tazuna/terraform-provider-tazuna/internal/tfstate"
)

// CheckFiles validates the GenesisSecret and hint files of the manifests, which
// Load leaves to the renderers. It reads no secret store.
func (c *Config) CheckFiles() (warnings, faults Faults) {
	r := &report{lenient: c.Lenient, secrets: c.Secrets}
	for _, m := range c.Manifests {
		path := c.shown(m.Path)
		switch info, err := os.Stat(path); {
		case m.Path == "" || err != nil:
			// Load has reported it.
		case m.Type == TypeGenesisSecret && !info.IsDir():
			if file, at := readGenesisSecret(r, path); file != nil {
				c.checkProviderUse(&file.Spec, at)
			}
		case m.Type == TypeHelmfile:
			if hint := HintPath(path); hint != "" {
				readHint(r, hint)
			}
		}
	}
	return r.result()
}

// checkProviderUse checks a GenesisSecret against the provider that it names.
func (c *Config) checkProviderUse(s *GenesisSpec, at *location) {
	names, types := []string{DefaultProvider}, map[string]string{DefaultProvider: ProviderOnePassword}
	for _, provider := range c.Providers {
		names, types[provider.Name] = append(names, provider.Name), provider.Type
	}
	switch providerType, declared := types[s.Provider]; {
	case at.at("provider").faulty:
	case !declared:
		at.at("provider").fail("is not declared in spec.providers of %s; %s", c.File, advice(s.Provider, names))
	case providerType == ProviderOnePassword:
		s.checkURIs(at)
	case providerType == ProviderTFState:
		for i, source := range s.Secrets {
			for _, address := range sortedKeys(source.Items) {
				if _, err := tfstate.ParseAddress(address); err != nil {
					at.at("secrets").index(i).at("items", address).fail("is not a state address, such as output.password")
				}
			}
		}
	}
}
