package spec

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/tfstate"
)

const namePattern = `^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`

var (
	isName        = pattern(namePattern)
	isKubeVersion = pattern(`^\s*v?\d+`)
)

func (m Manifest) checkShape(at *location) {
	if len(m.Includes) > 0 || at.at("includes").faulty {
		return
	}
	switch {
	case m.Name == "":
		at.at("name").fail("is required")
	case len(m.Name) > maxNameLength:
		at.at("name").fail("passes the limit of %d characters", maxNameLength)
	case !isName(m.Name):
		at.at("name").fail("%s is not a valid name: use lower-case letters, digits and inner hyphens", value(m.Name))
	}
	switch {
	case m.Type == "":
		at.at("type").fail("is required; the choices are kustomize, helmfile, genesissecret, oras")
	case at.at("type").faulty:
	case m.Type == TypeORAS && m.ORAS == nil:
		at.at("oras").fail("is required when type is oras")
	case m.Type != TypeORAS && m.Path == "":
		at.at("path").fail("is required when type is %s", m.Type)
	}
}

func (v Var) checkShape(at *location) {
	if v.From != FromStatic {
		return
	}
	given := 0
	for _, key := range []string{"static", "staticSlice", "staticMap"} {
		if at.at(key).isSet || at.at(key).faulty {
			given++
		}
	}
	if given != 1 {
		loc := at.at("static")
		at.onLine(loc.line).fail(`needs exactly one of static, staticSlice and staticMap when from is static; ` +
			`for an empty string write static: ""`)
	}
}

// checkManifest checks what a manifest refers to.
func (l *loader) checkManifest(m Manifest, at *location) {
	if m.Type == TypeORAS {
		l.checkArtifact(m.ORAS, at.at("oras"))
		return
	}
	if m.Type == TypeHelmfile {
		l.checkHelmfile(m.Helmfile, at.at("helmfile"))
	}
	if m.Path == "" || slices.Contains(l.config.Unchecked, m.Name) {
		return
	}
	loc := at.at("path")
	switch info := l.statPath(m.Path, loc); {
	case info == nil:
	case m.Type == TypeKustomize && !info.IsDir():
		loc.fail("%s is a file: type kustomize takes the directory that holds the kustomization", value(m.Path))
	case m.Type == TypeGenesisSecret && info.IsDir():
		loc.fail("%s is a directory: type genesissecret takes one file", value(m.Path))
	}
}

// statPath returns the file or directory at a path that is relative to the root file. If there is none, it reports that and returns nil.
func (l *loader) statPath(path string, at *location) fs.FileInfo {
	absolute := filepath.Join(l.config.Dir, path)
	info, err := os.Stat(absolute)
	switch {
	case err == nil:
		return info
	case !errors.Is(err, fs.ErrNotExist):
		at.fail("%s cannot be read: %v", value(path), withoutPath(err))
	case l.unknownEnvironment && strings.Contains(path, l.config.Environment):
		// The path was rendered from an undeclared environment, which has been reported already.
	case at.mayBeSecret():
		at.fail("%s does not exist", value(path))
	default:
		at.fail("%s does not exist%s", value(path), l.pathHelp(path, at))
	}
	return nil
}

func (l *loader) pathHelp(path string, at *location) string {
	if l.config.NeedsEnvironment && len(l.config.Environments) > 0 {
		return "; no environment is selected, and the declared ones are " + listed(l.config.Environments)
	}
	_, besideErr := os.Stat(filepath.Join(filepath.Dir(at.doc.file), path))
	if besideErr == nil || filepath.IsAbs(path) {
		return "; every path is joined onto the directory of " + l.config.File
	}
	if strings.Contains(path, `\`) {
		return "; separate directories with /"
	}
	absolute := filepath.Join(l.config.Dir, path)
	entries, _ := os.ReadDir(filepath.Dir(absolute))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	if Nearest(filepath.Base(absolute), names) != "" {
		return "; " + advice(filepath.Base(absolute), names)
	}
	return ""
}

func (l *loader) checkArtifact(artifact *ORAS, at *location) {
	if artifact == nil {
		return
	}
	// The reference is not quoted: a mistaken one may hold a login.
	reference := artifact.Reference
	switch slash := strings.LastIndex(reference, "/"); {
	case strings.Contains(reference, "://"):
		at.at("reference").fail("takes no scheme: write host/repository:tag, and set plainHTTP for a registry without TLS")
	case slash < 0 || !strings.Contains(reference[slash:], ":"):
		at.at("reference").fail("needs a host, and a tag or digest: write host/repository:tag or host/repository@sha256:digest")
	}
	if artifact.Delegate.Type == TypeHelmfile {
		l.checkHelmfile(artifact.Delegate.Helmfile, at.at("delegate", "helmfile"))
	}
}

func (l *loader) checkHelmfile(options *Helmfile, at *location) {
	if options == nil {
		return
	}
	if options.KubeVersion != "" && !isKubeVersion(options.KubeVersion) {
		at.at("kubeVersion").fail("%s is not a Kubernetes version, such as 1.34.0", value(options.KubeVersion))
	}
	for _, name := range sortedKeys(options.Vars) {
		switch v, loc := options.Vars[name], at.at("vars", name); {
		case v.From == FromOp && v.Op != nil:
			if !isOpName(v.Op.Vault) {
				loc.at("op", "vault").fail(opNameRule)
			}
			if !isOpName(v.Op.Item) {
				loc.at("op", "item").fail(opNameRule)
			}
		case v.From == FromTFState && v.TFState != nil:
			l.checkSource(v.TFState.Source, loc.at("tfstate", "source"))
			if _, err := tfstate.ParseAddress(v.TFState.Address); err != nil {
				address := loc.at("tfstate", "address")
				address.fail("%s", address.detail(err))
			}
		}
	}
}
