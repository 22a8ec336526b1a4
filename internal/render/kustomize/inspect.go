package kustomize

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/render/sops"
	"github.com/tazuna/terraform-provider-tazuna/internal/textfile"
)

// gitAddress matches what kustomize would clone.
var gitAddress = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?is)^(git::)?((ssh|https?|file)://|github\.com[/:]|[a-z][a-z0-9-]*@.*[/:])`)
})

// inspect looks at a kustomization before kustomize acts on it, because
// kustomize fetches URLs and sets its schema with no hook of ours in between.
// It returns the text that kustomize should see.
func (f *files) inspect(dir, file string, content []byte) ([]byte, error) {
	content, err := f.decodeYAML(file, content)
	if err == nil {
		err = f.checkAliases(content)
	}
	if err != nil {
		return nil, err
	}
	f.schemas.watch(content)
	f.secrets.scan(content)
	var k types.Kustomization
	if err := k.Unmarshal(content); err != nil {
		return nil, f.invalidKustomization(content, err)
	}
	hasDeprecatedFields := len(k.Bases)+len(k.ImageTags)+len(k.CommonLabels) > 0
	k.FixKustomization()
	f.origins.start(f.short(file))
	plugins := slices.Concat(k.Generators, k.Transformers, k.Validators)
	if err := f.checkBases(dir, slices.Concat(k.Resources, k.Components, plugins)); err != nil {
		return nil, err
	}
	if f.survey != nil {
		return f.surveyKustomization(dir, file, &k)
	}
	if len(k.OpenAPI) > 0 && !f.alone {
		return nil, errNeedsOwnSchema
	}
	hasCharts := len(k.HelmCharts) > 0
	if hasCharts {
		if err := f.carryCharts(dir, &k); err != nil {
			return nil, err
		}
	}
	if err := f.inspectReferences(dir, &k, plugins); err != nil {
		return nil, err
	}
	if !f.alone && (len(plugins) > 0 || f.mayMerge(dir, &k)) {
		schema.load()
	}
	if !hasDeprecatedFields && !hasCharts {
		return content, nil
	}
	// kustomize complains of deprecated fields on standard error. These have exact successors.
	if len(k.CommonLabels) > 0 {
		k.Labels, k.CommonLabels = append(k.Labels, types.Label{Pairs: k.CommonLabels, IncludeSelectors: true}), nil
	}
	return json.Marshal(k)
}

// inspectReferences gives a role to each file that a kustomization names, and refuses the URLs that may not be fetched.
func (f *files) inspectReferences(dir string, k *types.Kustomization, plugins []string) error {
	settings := slices.Concat(k.Crds, k.Configurations, []string{k.OpenAPI["path"]})
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) {
		settings = append(settings, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge {
		settings = append(settings, string(patch))
	}
	for _, replacement := range k.Replacements {
		settings = append(settings, replacement.Path)
	}
	f.assign(asResource, dir, k.Resources...)
	f.assign(asPatch, dir, slices.Concat(settings, plugins)...)
	errs := []error{f.checkURLs(settings)}
	for _, generator := range k.ConfigMapGenerator {
		errs = append(errs, f.inspectGenerator(dir, generator.GeneratorArgs, k.GeneratorOptions, forConfigMap))
	}
	for _, generator := range k.SecretGenerator {
		errs = append(errs, f.inspectGenerator(dir, generator.GeneratorArgs, k.GeneratorOptions, forSecret))
	}
	for _, plugin := range plugins {
		errs = append(errs, f.inspectPlugin(dir, plugin))
	}
	return cmp.Or(errs...)
}

// inspectGenerator checks a generator of the kind that forSecret or forConfigMap stands for.
func (f *files) inspectGenerator(dir string, generator types.GeneratorArgs, shared *types.GeneratorOptions, kind role) error {
	if kind == forSecret {
		f.secrets.found = true
		for i, literal := range generator.LiteralSources {
			if key, hasValue := f.secrets.notePair(literal); !hasValue || !isDataKey(key) {
				return fmt.Errorf("literal %d of the secretGenerator %q is not KEY=VALUE (%s)", i+1, generator.Name, keyRule)
			}
		}
	}
	for _, options := range []*types.GeneratorOptions{generator.Options, shared} {
		if options != nil && staysEncrypted("", options.Annotations) {
			kind = 0
		}
	}
	var paths []string
	for _, source := range generator.FileSources {
		// A generator's file may be written as key=path.
		if _, path, hasKey := strings.Cut(source, "="); hasKey && !isURL(source) {
			source = path
		}
		paths = append(paths, source)
	}
	envs := append(slices.Clip(generator.EnvSources), generator.EnvSource)
	f.assign(asData|kind, dir, paths...)
	f.assign(asEnv|kind, dir, envs...)
	return f.checkURLs(slices.Concat(generator.FileSources, envs))
}

func (f *files) checkBases(dir string, references []string) error {
	for _, reference := range references {
		if !gitAddress().MatchString(reference) && !isURL(reference) {
			continue
		}
		// kustomize tries a local file first, but clones if that does not parse.
		if f.artifact == "" && !isURL(reference) {
			if _, name, _ := f.resolve(filepath.Join(dir, reference)); name != "" {
				continue
			}
		}
		if err := f.allowRemote(reference); err != nil {
			return err
		}
	}
	return nil
}

func (f *files) checkURLs(references []string) error {
	for _, reference := range references {
		// A generator's file may be written as key=path.
		if _, path, _ := strings.Cut(reference, "="); isURL(path) {
			reference = path
		}
		if isURL(reference) {
			if err := f.allowRemote(reference); err != nil {
				return err
			}
		}
	}
	return nil
}

func isURL(reference string) bool {
	parsed, err := url.Parse(reference)
	return err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

// ErrOffline is in the error of a build that needs a remote file and may not fetch it.
var ErrOffline = errors.New("the provider is offline")

func (f *files) allowRemote(reference string) error {
	f.remote = true
	reference, _, _ = strings.Cut(reword(reference, clarifications), "?")
	switch {
	case f.artifact != "":
		return fmt.Errorf("%s is remote, and an artifact may use only its own files; copy it into the artifact", reference)
	case f.offline:
		return fmt.Errorf("%s is remote, and %w; keep a local copy, or unset offline", reference, ErrOffline)
	}
	return nil
}

// inspectPlugin checks an entry of generators, transformers or validators: the
// configuration of built-in plugins, inline or in a file or directory.
func (f *files) inspectPlugin(dir, entry string) error {
	factory := provider.NewDefaultDepProvider().GetResourceFactory()
	configs, err := factory.SliceFromBytes([]byte(entry))
	if err != nil {
		content, isDir := f.peek(dir, entry)
		if isDir {
			// Another kustomization builds the configuration, so it could name any URL.
			if f.artifact != "" {
				return fmt.Errorf("%s is a directory of plugin configuration, which an artifact may not use; list its files instead", entry)
			}
			f.remote, f.secrets.found = true, true
		}
		// What is checked here must be what kustomize will read.
		if content, err = f.pluginText(content); err != nil {
			return fmt.Errorf("%s: %w", entry, err)
		}
		configs, _ = factory.SliceFromBytes(content) // kustomize reports what does not parse.
	}
	for _, config := range configs {
		text, err := config.MarshalJSON()
		if err != nil {
			return f.sanitise(err)
		}
		var fields struct {
			types.GeneratorArgs
			Path, TargetFilePath string
			Paths                []string
			Replacements         []struct{ Path string }
		}
		_ = json.Unmarshal(text, &fields) // A field of another type is skipped, and names no file.
		references := slices.Concat(fields.Paths, []string{fields.Path, fields.TargetFilePath})
		for _, replacement := range fields.Replacements {
			references = append(references, replacement.Path)
		}
		f.assign(asPatch, dir, references...)
		kind := forConfigMap
		if config.GetKind() == "SecretGenerator" {
			kind, fields.Name = forSecret, config.GetName()
		}
		if err := cmp.Or(f.checkURLs(references), f.inspectGenerator(dir, fields.GeneratorArgs, nil, kind)); err != nil {
			return err
		}
	}
	return nil
}

func (f *files) pluginText(content []byte) ([]byte, error) {
	text, err := textfile.Decode(content)
	if err == nil && sops.HasCiphertext(string(text)) {
		text, err = f.decryptDocuments(text, asPatch)
	}
	return text, cmp.Or(err, f.checkAliases(text))
}

// mayMerge reports whether a kustomization may hold a strategic-merge patch.
func (f *files) mayMerge(dir string, k *types.Kustomization) bool {
	return len(k.PatchesStrategicMerge) > 0 || slices.ContainsFunc(k.Patches, func(patch types.Patch) bool {
		text := []byte(patch.Patch)
		if patch.Path != "" {
			text, _ = f.peek(dir, patch.Path)
		}
		return !isList(text)
	})
}

// isList reports whether YAML text opens with a list, as a JSON patch does.
func isList(text []byte) bool {
	for line := range bytes.Lines(text) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 && line[0] != '#' && string(line) != "---" {
			return line[0] == '[' || bytes.HasPrefix(line, []byte("- "))
		}
	}
	return false
}
