package oci

import (
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
)

// isFromFlux recognises what `flux push artifact` pushes.
func isFromFlux(manifest ocispec.Manifest) bool {
	const prefix = "application/vnd.cncf.flux."
	return strings.HasPrefix(manifest.Config.MediaType, prefix) ||
		slices.ContainsFunc(manifest.Layers, func(layer ocispec.Descriptor) bool { return strings.HasPrefix(layer.MediaType, prefix) })
}

// addKustomization makes a directory of plain manifests buildable, by Flux's rule: it lists every .yaml and .yml file at any depth,
// except that a directory with a kustomization is listed whole. It leaves any other directory for kustomize to build or refuse.
//
// Unless the artifact is from Flux, a kustomization further down also leaves the directory alone. The likely cause is a missing
// target, and listing everything would apply all the overlays at once.
func addKustomization(dir string, fromFlux bool) error {
	files := os.DirFS(dir)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() || hasKustomization(files, ".") {
		return err
	}
	var resources []string
	nested := false
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && hasKustomization(files, name):
			resources, nested = append(resources, "./"+name), true
			return fs.SkipDir
		case !entry.IsDir() && (path.Ext(name) == ".yaml" || path.Ext(name) == ".yml"):
			// The prefix keeps kustomize from reading a name as a git address.
			resources = append(resources, "./"+name)
		}
		return nil
	})
	if err != nil || len(resources) == 0 || nested && !fromFlux {
		return err
	}
	text, err := json.Marshal(types.Kustomization{Resources: resources})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, konfig.DefaultKustomizationFileName()), text, 0o600)
}

// hasKustomization counts a dangling link too, so that nothing is ever written through one.
func hasKustomization(files fs.FS, dir string) bool {
	return slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool {
		_, err := fs.Lstat(files, path.Join(dir, name))
		return err == nil
	})
}
