// Command dist packs one platform's provider under the names that registries
// and mirrors expect. It needs no zip program and no network.
package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

const name = "terraform-provider-tazuna"

func main() {
	version := flag.String("version", "", "the version, with no v")
	platform := flag.String("platform", "", "OS_ARCH")
	binary := flag.String("binary", "", "the built provider")
	out := flag.String("out", "dist", "the directory to write")
	flag.Parse()
	if err := pack(*version, *platform, *binary, *out); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func pack(version, platform, binary, out string) error {
	root, err := testenv.ModuleRoot()
	if err != nil {
		return err
	}
	manifest, err := os.ReadFile(filepath.Join(root, "terraform-registry-manifest.json"))
	if err != nil {
		return err
	}
	executable := name + "_v" + version
	if strings.HasPrefix(platform, "windows") {
		executable += ".exe"
	}
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	if err := add(writer, binary, executable, 0o755); err != nil {
		return err
	}
	if err := add(writer, filepath.Join(root, "LICENSE"), "LICENSE", 0o644); err != nil {
		return err
	}
	if err := writer.Close(); err != nil {
		return err
	}
	prefix := name + "_" + version + "_"
	zipName, manifestName := prefix+platform+".zip", prefix+"manifest.json"
	sums := fmt.Sprintf("%x  %s\n%x  %s\n", sha256.Sum256(archive.Bytes()), zipName, sha256.Sum256(manifest), manifestName)
	return testenv.Write(out, map[string]string{zipName: archive.String(), manifestName: string(manifest), prefix + "SHA256SUMS": sums})
}

func add(writer *zip.Writer, path, entry string, mode os.FileMode) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	// A fixed time makes the same binary give the same checksum.
	header := &zip.FileHeader{Name: entry, Method: zip.Deflate, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
	header.SetMode(mode)
	file, err := writer.CreateHeader(header)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return err
}
