package kustomize

import (
	"bytes"
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

// errNotPlain means that kustomize has to do the build. It is returned for bad input too, so that the message is kustomize's.
var errNotPlain = errors.New("the kustomization does more than list files")

// concatenate builds kustomizations that only list resources. kustomize would
// change nothing in them, in a time that grows with the square of their number.
func concatenate(f *files) ([]*resource.Resource, error) {
	root, err := filesys.ConfirmDir(f, f.dir)
	if err != nil {
		return nil, errNotPlain
	}
	paths, ok := listedFiles(f, []filesys.ConfirmedDir{root})
	if !ok {
		return nil, errNotPlain
	}
	var resources []*resource.Resource
	seen := map[resid.ResId]bool{}
	for _, path := range paths {
		content, err := f.ReadFile(path)
		if err != nil {
			return nil, errNotPlain
		}
		documents := resourcesIn(content)
		if len(documents) == 0 {
			return nil, errNotPlain
		}
		for _, r := range documents {
			if !passesUnchanged(r) {
				return nil, errNotPlain
			}
			id := r.CurId()
			id.Namespace = id.EffectiveNamespace()
			// Like kustomize, this rewrites annotations as strings and drops an empty map.
			if seen[id] || r.SetOrigin(nil) != nil {
				return nil, errNotPlain
			}
			seen[id], resources = true, append(resources, r)
		}
	}
	return resources, nil
}

// resourcesIn parses a resource file, and returns nothing if it does not load. Only anchors
// and lists go through kustomize's loader, which is slow because it copies every map.
func resourcesIn(content []byte) (resources []*resource.Resource) {
	if mayHaveAliases(content) || bytes.Contains(content, []byte("<<:")) || bytes.Contains(content, []byte("List\n")) {
		resources, _ = provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes(content)
		return resources
	}
	for _, document := range parse(content) {
		resources = append(resources, &resource.Resource{RNode: *document})
	}
	return resources
}

// passesUnchanged reports whether kustomize would accept a resource and leave it as it is.
func passesUnchanged(r *resource.Resource) bool {
	meta, err := r.GetValidatedMetadata()
	if hasNil, _ := r.HasNilEntryInList(); err != nil || hasNil || strings.HasSuffix(meta.Kind, "List") {
		return false
	}
	for name := range meta.Annotations {
		if strings.Contains(name, "config.k") || slices.Contains(resource.BuildAnnotations, name) {
			return false
		}
	}
	return true
}

// listedFiles returns the resource files of the last kustomization in a chain, and of its bases.
// Its directory must be the last path that f resolved, or f would not know its file for a kustomization.
func listedFiles(f *files, chain []filesys.ConfirmedDir) (paths []string, ok bool) {
	dir := chain[len(chain)-1]
	k, ok := readPlain(f, dir)
	if !ok || f.remote {
		return nil, false
	}
	for _, reference := range k.Resources {
		parent, name, err := f.CleanedAbs(dir.Join(reference))
		hasInnerDotDot := strings.Contains(strings.TrimLeft(reference, "./"), "..")
		closesCycle := slices.ContainsFunc(chain, func(above filesys.ConfirmedDir) bool { return above.HasPrefix(parent) })
		switch {
		case err != nil || filepath.IsAbs(reference) || hasInnerDotDot:
			return nil, false
		case name != "" && parent.HasPrefix(dir):
			paths = append(paths, parent.Join(name))
		case name != "" || closesCycle:
			return nil, false
		default:
			nested, ok := listedFiles(f, append(slices.Clip(chain), parent))
			if !ok {
				return nil, false
			}
			paths = append(paths, nested...)
		}
	}
	return paths, true
}

func readPlain(f *files, dir filesys.ConfirmedDir) (k types.Kustomization, ok bool) {
	found := 0
	for _, candidate := range konfig.RecognizedKustomizationFileNames() {
		parent, name, err := f.CleanedAbs(dir.Join(candidate))
		if err != nil {
			continue
		}
		if name == "" || parent != dir {
			return k, false
		}
		content, err := f.ReadFile(parent.Join(name))
		if err != nil || k.Unmarshal(content) != nil {
			return k, false
		}
		found++
	}
	k.FixKustomization()
	bare := types.Kustomization{
		TypeMeta:  types.TypeMeta{APIVersion: types.KustomizationVersion, Kind: types.KustomizationKind},
		Resources: k.Resources,
	}
	return k, found == 1 && len(k.Resources) > 0 && reflect.DeepEqual(k, bare)
}
