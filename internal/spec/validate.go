package spec

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

func checkVersion(minimum, running string, at *location) {
	if minimum = strings.TrimSpace(minimum); minimum == "" {
		return
	}
	wanted, err := semver.NewVersion(minimum)
	if err != nil {
		at.fail("%s is not a semantic version, such as 1.4.0", value(minimum))
		return
	}
	running = cmp.Or(strings.TrimSpace(running), DefaultVersion)
	if have, err := semver.NewVersion(running); err == nil && have.LessThan(wanted) {
		at.fail("the file needs Tazuna %s or later, and is read as by %s; "+
			"if it uses nothing newer, raise the provider's `tazuna_version`", minimum, running)
	}
}

// selectEnvironment checks every environment, and takes the context rules of the selected one.
func (l *loader) selectEnvironment(s Spec, at *location) {
	checkPatterns(s.ContextMatches, at.at("context_matches"))
	declared := l.config.Environments
	for _, name := range declared {
		loc := at.at("environments", name)
		if name == "" {
			at.at("environments").onLine(loc.line).fail("an environment's name must not be empty")
		}
		checkPatterns(s.Environments[name].ContextMatches, loc.at("context_matches"))
	}
	name := l.config.Environment
	environment, ok := s.Environments[name]
	switch {
	case name == "":
		environment = Environment{ContextMatches: s.ContextMatches}
	case !ok && len(declared) == 0:
		at.at("environments").fail("environment %q is not declared, nor is any other: declare it here, or select no environment", name)
	case !ok:
		help := ""
		if Nearest(name, declared) != "" {
			help = "; " + advice(name, declared)
		}
		at.at("environments").fail("environment %q is not declared; the declared ones are %s%s", name, listed(declared), help)
	}
	l.unknownEnvironment = name != "" && !ok && len(declared) > 0
	l.config.Contexts = ContextRules{
		Patterns: environment.ContextMatches,
		All:      cmp.Or(environment.ContextMatchMode, s.ContextMatchMode) == "and",
	}
}

func checkPatterns(patterns []string, at *location) {
	for i, expression := range patterns {
		if _, err := compileWhole(expression); err != nil {
			loc := at.index(i)
			loc.fail("%s is not a regular expression: %s", value(expression), strings.TrimPrefix(loc.detail(err), "error parsing regexp: "))
		}
	}
}

func (l *loader) checkProviders(at *location) {
	first := map[string]Position{}
	for i, provider := range l.config.Providers {
		loc := at.index(i)
		if provider.Name == DefaultProvider {
			loc.at("name").fail("%s is built in and cannot be declared: choose another name", DefaultProvider)
		}
		checkUnique(provider.Name, first, loc.at("name"))
		if provider.Type == ProviderTFState && provider.TFState != nil {
			l.checkSource(provider.TFState.Source, loc.at("tfstate", "source"))
		}
	}
}

func checkUnique(name string, first map[string]Position, at *location) {
	if earlier, taken := first[name]; taken {
		at.fail("the name %s is already used at %s", value(name), earlier)
	} else {
		first[name] = at.position()
	}
}

// locateTests gives each test its position, and checks the API versions that it names.
func locateTests(tests []Test, at *location) []Test {
	for i := range tests {
		test, loc := &tests[i], at.index(i)
		test.At = loc.position()
		if test.WaitUntil != nil {
			condition := loc.at("waitUntil", "condition")
			test.WaitUntil.At, test.WaitUntil.Sensitive = condition.position(), condition.mayBeSecret()
			checkResource(test.WaitUntil.Resource, loc.at("waitUntil", "resource"))
		}
		if test.ExistNonExist != nil {
			checkResource(test.ExistNonExist.Resource, loc.at("existNonExist", "resource"))
		}
	}
	return tests
}

var isAPIVersion = pattern(`^([a-z0-9.-]+/)?[a-z0-9-]+$`)

func checkResource(resource Resource, at *location) {
	if !isAPIVersion(resource.APIVersion) {
		at.at("apiVersion").fail("%s is not an API version, such as v1 or apps/v1", value(resource.APIVersion))
	}
}

func sortedKeys[V any](byName map[string]V) []string { return slices.Sorted(maps.Keys(byName)) }
