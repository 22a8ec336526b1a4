package render

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestCacheIsSharedPrivateAndAtomic(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache")
	data := []byte(strings.Repeat("chart", 100_000))
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			NewCache(dir).SetRecord("../a tag", []byte(NewCache(dir).Put(data)))
			digest, _ := NewCache(dir).Record("../a tag")
			if got, err := NewCache(dir).Get(string(digest)); err != nil || len(got) != len(data) {
				t.Errorf("%d bytes, %v", len(got), err)
			}
		})
	}
	group.Wait()
	files := 0
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
		if err == nil && !info.IsDir() {
			files++
		}
		return err
	})
	if err != nil || files != 2 {
		t.Errorf("%d files, %v", files, err)
	}
}

func TestCacheRefusesChangedContent(t *testing.T) {
	dir := t.TempDir()
	cache := NewCache(dir)
	digest := cache.Put([]byte("good"))
	name := blobName(digest)
	if err := os.WriteFile(filepath.Join(dir, name), []byte("evil"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := cache.Get(digest); err == nil || errors.Is(err, ErrNotCached) || !strings.Contains(err.Error(), name) {
		t.Errorf("changed: %v", err)
	}
	if _, err := cache.Get("sha256:../../x"); err == nil || errors.Is(err, ErrNotCached) {
		t.Errorf("a path as a digest: %v", err)
	}
	if _, err := (*Cache)(nil).Get(digest); !errors.Is(err, ErrNotCached) {
		t.Errorf("nil cache: %v", err)
	}
}

func TestUnwritableCacheWorksFromMemory(t *testing.T) {
	for _, dir := range []string{"", filepath.Join(os.DevNull, "cache")} {
		cache := NewCache(dir)
		cache.SetRecord("name", []byte(cache.Put([]byte("data"))))
		digest, _ := cache.Record("name")
		if got, err := cache.Get(string(digest)); err != nil || string(got) != "data" {
			t.Errorf("%q: %q, %v", dir, got, err)
		}
	}
}
