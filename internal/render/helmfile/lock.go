package helmfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/Masterminds/semver/v3"
	"sigs.k8s.io/yaml"

	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
)

// lock is the file in which `helmfile deps` pins the versions of charts.
type lock struct {
	Dependencies []struct {
		Name    string `json:"name"`
		Version string `json:"version"`
	} `json:"dependencies"`

	// shown is the file's path in messages.
	shown string
}

// readLock returns a helmfile's lock, or nil if it has none.
func (e *evaluation) readLock(helmfilePath string, tree *node) (*lock, error) {
	name := filepath.Base(helmfilePath)
	for _, extension := range []string{".gotmpl", ".yaml", ".yml"} {
		name = strings.TrimSuffix(name, extension)
	}
	file, err := e.files.source(resolve(filepath.Dir(helmfilePath), cmp.Or(tree.get("lockFilePath").text(), name+".lock")))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	locked := &lock{shown: file.at.File}
	if yaml.Unmarshal([]byte(file.text), locked) != nil {
		return nil, failAt(file.at, "this is not a lock file: run `helmfile deps` to write it again, or delete it")
	}
	return locked, nil
}

// pin gives a chart from a named repository its locked version.
func (l *lock) pin(ref *chart.Ref) error {
	if l == nil || ref.Repository == nil {
		return nil
	}
	constraint, err := semver.NewConstraint(cmp.Or(ref.Version, ">=0.0.0-0"))
	if err != nil {
		return nil //nolint:nilerr // A digest pins the chart already, and the loader refuses anything else.
	}
	for _, locked := range l.Dependencies {
		version, err := semver.NewVersion(locked.Version)
		if err == nil && path.Base(locked.Name) == path.Base(ref.Name) && constraint.Check(version) {
			ref.Version = locked.Version
			return nil
		}
	}
	return fmt.Errorf("%s has no version of the chart %s that fits: run `helmfile deps`, or delete the file",
		l.shown, strings.TrimSpace(ref.Name+" "+ref.Version))
}
