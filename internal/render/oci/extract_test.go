package oci

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// entry is a file with its text, or a link with its target.
type entry struct {
	name string
	kind byte
	text string
}

func tarOf(entries ...entry) ([]byte, error) {
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	for _, e := range entries {
		header, body := &tar.Header{Name: e.name, Typeflag: e.kind, Linkname: e.text}, ""
		if e.kind == tar.TypeReg {
			header.Linkname, header.Size, body = "", int64(len(e.text)), e.text
		}
		if err := writer.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := writer.Write([]byte(body)); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return out.Bytes(), err
}

func tarGz(t testing.TB, entries ...entry) []byte {
	t.Helper()
	data, err := tarOf(entries...)
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, writeErr := writer.Write(data)
	if err := errors.Join(err, writeErr, writer.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// extract unpacks beside a private file, and fails the test if anything outside
// the root was written or, after a success, can be reached.
func extract(t *testing.T, data []byte) (string, error) {
	t.Helper()
	parent, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(parent, "root")
	testenv.WriteFiles(t, parent, map[string]string{"private": "untouched", "root/.keep": ""})
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = root.Close() }()
	files := extractor{root: root}
	if err = files.archive(t.Context(), data); err == nil {
		err = files.finish()
	}
	beside, _ := os.ReadDir(parent)
	if private, _ := os.ReadFile(filepath.Join(parent, "private")); len(beside) != 2 || string(private) != "untouched" {
		t.Fatalf("written outside the root: %v, %q", beside, private)
	}
	if err != nil {
		return "", err
	}
	return dir, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if resolved, err := filepath.EvalSymlinks(path); err == nil && !strings.HasPrefix(resolved+"/", dir+"/") {
			t.Fatalf("%s leads to %s", path, resolved)
		}
		return err
	})
}

func TestLinksInsideTheArtifactWork(t *testing.T) {
	dir, err := extract(t, tarGz(t,
		entry{"early", tar.TypeSymlink, "base/file"}, entry{"base/file", tar.TypeReg, "text"}, entry{"app/base", tar.TypeSymlink, "../base"},
		entry{"app/by-root", tar.TypeLink, "base/file"}, entry{"base/by-dir", tar.TypeLink, "file"}, entry{"dangling", tar.TypeSymlink, "absent"},
	))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"early", "app/base/file", "app/by-root", "base/by-dir"} {
		if data, err := os.ReadFile(filepath.Join(dir, name)); err != nil || string(data) != "text" {
			t.Errorf("%s: %q, %v", name, data, err)
		}
	}
}

func TestArchivesThatLeaveTheRootOrPassALimitAreRefused(t *testing.T) {
	var fanOut []entry
	for i := range 7 {
		for _, name := range []string{"a", "b", "c", "d"} {
			fanOut = append(fanOut, entry{fmt.Sprintf("d%d/%s", i, name), tar.TypeSymlink, fmt.Sprintf("../d%d", i+1)})
		}
	}
	for name, c := range map[string]struct {
		entries []entry
		reason  string
	}{
		"parent":         {[]entry{{"a/../../private", tar.TypeReg, "evil"}}, "outside the artifact"},
		"absolute":       {[]entry{{filepath.Join(t.TempDir(), "x"), tar.TypeReg, "evil"}}, "absolute"},
		"link":           {[]entry{{"l", tar.TypeSymlink, "../private"}}, "outside the artifact"},
		"absolute link":  {[]entry{{"l", tar.TypeSymlink, t.TempDir()}}, "outside the artifact"},
		"hard link":      {[]entry{{"l", tar.TypeLink, "../private"}}, "outside the artifact"},
		"deep hard link": {[]entry{{"a/l", tar.TypeLink, "../private"}}, "not an earlier file"},
		"chain":          {[]entry{{"a/up", tar.TypeSymlink, ".."}, {"l", tar.TypeSymlink, "a/up/../private"}}, "outside the artifact"},
		"through a link": {[]entry{{"l", tar.TypeSymlink, "."}, {"l/m", tar.TypeSymlink, ".."}, {"l/m/private", tar.TypeReg, "evil"}}, "both a link"},
		"loop":           {[]entry{{"a", tar.TypeSymlink, "b"}, {"b", tar.TypeSymlink, "a"}}, "circle"},
		"own parent":     {[]entry{{"a/self", tar.TypeSymlink, "."}}, "circle"},
		"pipe":           {[]entry{{"p", tar.TypeFifo, ""}}, "only files, directories and links"},
		"depth":          {[]entry{{strings.Repeat("d/", MaxPathDepth) + "f", tar.TypeReg, ""}}, "64 levels"},
		"count":          {slices.Repeat([]entry{{"d", tar.TypeDir, ""}}, MaxEntries+1), "limited to 10000"},
		"count by links": {fanOut, "limited to 10000"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := extract(t, tarGz(t, c.entries...))
			wantError(t, err, c.reason)
		})
	}
	var huge bytes.Buffer
	if err := tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "big", Size: MaxUnpackedBytes + 1}); err != nil {
		t.Fatal(err)
	}
	_, err := extract(t, huge.Bytes())
	wantError(t, err, "1024 MiB")
	_, err = extract(t, []byte("kind: ConfigMap"))
	wantError(t, err, "not a tar")
}

func FuzzExtractBytes(f *testing.F) {
	entries := []entry{{"a/f", tar.TypeReg, "text"}, {"l", tar.TypeSymlink, "a"}, {"h", tar.TypeLink, "a/f"}}
	uncompressed, err := tarOf(entries...)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(uncompressed)
	f.Add(tarGz(f, entries...))
	f.Fuzz(func(t *testing.T, data []byte) { _, _ = extract(t, data) })
}

// FuzzExtractEntries gets past tar's checksums, which stop most changed bytes.
// Each line is a type flag, a name and a target.
func FuzzExtractEntries(f *testing.F) {
	f.Add("2 a/up ..\n2 l a/up/../private\n0 l/x text")
	f.Add("5 d .\n0 d/f text\n1 h d/f\n2 s d")
	f.Fuzz(func(t *testing.T, script string) {
		var entries []entry
		for line := range strings.Lines(script) {
			if words := strings.Fields(line); len(words) == 3 {
				entries = append(entries, entry{words[1], words[0][0], words[2]})
			}
		}
		if data, err := tarOf(entries...); err == nil {
			_, _ = extract(t, data)
		}
	})
}
