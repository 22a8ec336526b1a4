package render

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

func TestOnlyTheArtifactsOwnFilesAreAllowed(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"root/sub/file": "", "root-sibling/file": "", "private": ""})
	for link, target := range map[string]string{"alias": "root", "root/in": "sub", "root/out": "..", "root/sub/top": "..", "root/dangling": "../absent"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	for path, allowed := range map[string]bool{
		"root": true, "root/sub/file": true, "root/in/file": true, "root/absent/deeper": true, "alias/sub": true, "root/sub/../in": true,
		"private": false, "absent": false, "root-sibling/file": false, "root/../private": false, "root/out/private": false, "root/out/absent": false,
		"root/sub/top/../private": false, "root/dangling": false, "root/absent/../out/private": false,
	} {
		for _, root := range []string{"root", "alias"} {
			err := Request{Artifact: filepath.Join(dir, root)}.Allow(dir + "/" + path)
			if allowed && err != nil || !allowed && !errors.Is(err, ErrOutsideArtifact) {
				t.Errorf("%s in %s: %v", path, root, err)
			}
		}
	}
	if err := (Request{}).Allow(dir); err != nil {
		t.Errorf("with no artifact: %v", err)
	}
}
