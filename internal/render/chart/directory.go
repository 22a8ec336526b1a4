package chart

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/ignore"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// Limits on a chart. Those on sizes are Helm's own.
const (
	MaxArchiveBytes = 100 << 20
	MaxFileBytes    = 5 << 20
	MaxFiles        = 50_000
	MaxPathDepth    = 64
)

func isDirectory(name, artifact string) (bool, error) {
	if err := render.Confine(artifact, name); err != nil {
		return false, err
	}
	info, err := os.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, fmt.Errorf("there is no chart at %s", name)
	}
	return err == nil && info.IsDir(), err
}

func readFile(name string, limit int64) ([]byte, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", name)
	case info.Size() > limit:
		return nil, fmt.Errorf("%s is over the limit of %d MiB", name, limit>>20)
	}
	return os.ReadFile(name)
}

// directoryReader follows links as Helm does, but never out of an artifact.
type directoryReader struct {
	root, artifact string
	rules          *ignore.Rules
	files          []*loader.BufferedFile
	entries, bytes int
}

func readDirectory(root, artifact string) ([]*loader.BufferedFile, error) {
	if _, err := os.Lstat(filepath.Join(root, "Chart.yaml")); err != nil {
		return nil, fmt.Errorf("%s is not a chart: it has no Chart.yaml", root)
	}
	rulesFile := filepath.Join(root, ignore.HelmIgnore)
	if err := render.Confine(artifact, rulesFile); err != nil {
		return nil, err
	}
	text, err := readFile(rulesFile, MaxFileBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	rules, err := ignore.Parse(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", rulesFile, err)
	}
	rules.AddDefaults()
	d := directoryReader{root: root, artifact: artifact, rules: rules}
	err = d.read("")
	return d.files, err
}

func (d *directoryReader) read(dir string) error {
	if strings.Count(dir, "/") >= MaxPathDepth {
		return fmt.Errorf("the chart's directories are nested deeper than the limit of %d", MaxPathDepth)
	}
	entries, err := os.ReadDir(filepath.Join(d.root, dir))
	if err != nil {
		return err
	}
	if d.entries += len(entries); d.entries > MaxFiles {
		return fmt.Errorf("the chart has more than the limit of %d files", MaxFiles)
	}
	for _, entry := range entries {
		if err := d.add(path.Join(dir, entry.Name()), entry); err != nil {
			return err
		}
	}
	return nil
}

func (d *directoryReader) add(name string, entry fs.DirEntry) error {
	full := filepath.Join(d.root, name)
	if entry.Type()&fs.ModeSymlink != 0 {
		if err := render.Confine(d.artifact, full); err != nil {
			return err
		}
	}
	info, err := os.Stat(full)
	switch {
	case err != nil:
		return err
	case d.rules.Ignore(name, info):
		return nil
	case info.IsDir():
		return d.read(name)
	}
	content, err := readFile(full, MaxFileBytes)
	if d.bytes += len(content); d.bytes > MaxArchiveBytes {
		return fmt.Errorf("the chart is over the limit of %d MiB", MaxArchiveBytes>>20)
	}
	d.files = append(d.files, &loader.BufferedFile{Name: name, Data: bytes.TrimPrefix(content, []byte("\ufeff"))})
	return err
}
