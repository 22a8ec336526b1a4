// Command checkrelease holds the files that GoReleaser built, and the manual, to what the
// Terraform and OpenTofu registries require. Run it from the top of the repository.
package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
)

const (
	project      = "terraform-provider-tazuna"
	manifestFile = "terraform-registry-manifest.json"
	// maxPageBytes is where Terraform's registry cuts a page.
	maxPageBytes = 500_000
)

func main() {
	dist := flag.String("dist", "dist", "GoReleaser's output")
	flag.Parse()
	if err := errors.Join(checkFiles(*dist, flag.Args()), checkManifest(), checkManual()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Printf("The release in %s has what the registries require for %s, apart from its signature.\n", *dist, strings.Join(flag.Args(), ", "))
}

// checkFiles wants a zip for each platform, such as linux_amd64, and checksums of exactly those and the manifest.
func checkFiles(dist string, platforms []string) error {
	var metadata struct{ Version string }
	if err := readJSON(filepath.Join(dist, "metadata.json"), &metadata); err != nil {
		return err
	}
	prefix := project + "_" + metadata.Version + "_"
	// The manifest gets its released name only as it is uploaded.
	pathOf := map[string]string{prefix + "manifest.json": manifestFile}
	var errs []error
	for _, platform := range platforms {
		name := prefix + platform + ".zip"
		pathOf[name] = filepath.Join(dist, name)
		if err := checkZip(pathOf[name], metadata.Version, platform); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
	}
	var want []string
	for name, path := range pathOf {
		content, err := os.ReadFile(path)
		want, errs = append(want, fmt.Sprintf("%x  %s\n", sha256.Sum256(content), name)), append(errs, err)
	}
	sums, err := os.ReadFile(filepath.Join(dist, prefix+"SHA256SUMS"))
	if slices.Sort(want); !slices.Equal(slices.Sorted(strings.Lines(string(sums))), want) {
		errs = append(errs, fmt.Errorf("%sSHA256SUMS should hold:\n%s", prefix, strings.Join(want, "")))
	}
	return errors.Join(append(errs, err)...)
}

func checkZip(path, version, platform string) error {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	system, architecture, _ := strings.Cut(platform, "_")
	name := project + "_v" + version
	if system == "windows" {
		name += ".exe"
	}
	binary, err := fs.ReadFile(archive, name)
	if err != nil {
		return err
	}
	info, err := buildinfo.Read(bytes.NewReader(binary))
	if err != nil {
		return err
	}
	_, err = fs.Stat(archive, "LICENSE")
	errs := []error{err}
	// HCP Terraform runs only a provider that has no cgo.
	for key, value := range map[string]string{"GOOS": system, "GOARCH": architecture, "CGO_ENABLED": "0", "-trimpath": "true"} {
		if !slices.Contains(info.Settings, debug.BuildSetting{Key: key, Value: value}) {
			errs = append(errs, fmt.Errorf("%s was not built with %s=%s", name, key, value))
		}
	}
	if !bytes.Contains(binary, []byte(version)) {
		errs = append(errs, fmt.Errorf("%s does not have its version linked in", name))
	}
	return errors.Join(errs...)
}

// checkManifest matters because both registries assume protocol 5 without it.
func checkManifest() error {
	var manifest struct {
		Version  int
		Metadata struct {
			Protocols []string `json:"protocol_versions"`
		}
	}
	if err := readJSON(manifestFile, &manifest); err != nil {
		return err
	}
	if manifest.Version != 1 || !slices.Equal(manifest.Metadata.Protocols, []string{"6.0"}) {
		return fmt.Errorf("%s should have version 1, and the protocol 6.0", manifestFile)
	}
	return nil
}

func checkManual() error {
	pages, err := filepath.Glob("docs/*/*.md")
	errs := []error{err}
	for _, page := range append(pages, "docs/index.md") {
		switch text, err := os.ReadFile(page); {
		case err != nil:
			errs = append(errs, err)
		case len(text) > maxPageBytes:
			errs = append(errs, fmt.Errorf("%s is longer than the registry shows", page))
		case !bytes.Contains(text, []byte("\npage_title: ")):
			errs = append(errs, fmt.Errorf("%s has no page_title", page))
		case strings.HasPrefix(filepath.Base(page), "tazuna_"):
			errs = append(errs, fmt.Errorf("%s should be named without the provider's prefix", page))
		}
	}
	return errors.Join(errs...)
}

func readJSON(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}
