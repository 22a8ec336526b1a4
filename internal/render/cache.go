package render

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
)

// ErrNotCached means that the cache does not hold what was asked for.
var ErrNotCached = errors.New("not in the cache")

// Cache keeps downloads by digest, and small records by name. Each file is written under a temporary name and then renamed,
// so processes can share a directory. What cannot be written there is kept in memory instead. A nil Cache holds nothing.
// Never give it a secret.
type Cache struct {
	dir string
	// unsaved maps the name of a file that could not be written to its content.
	unsaved sync.Map
}

// DefaultCacheDir returns the provider's directory in the user's cache, or ""
// for a user who has none.
func DefaultCacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "terraform-provider-tazuna", "cache")
}

// NewCache returns the cache in dir, which is made at the first write. With an
// empty dir the cache is in memory.
func NewCache(dir string) *Cache { return &Cache{dir: dir} }

// Digest returns "sha256:" and the hash of data in hex.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// IsDigest reports whether a text has the form that Digest returns.
func IsDigest(text string) bool {
	sum, ok := strings.CutPrefix(text, "sha256:")
	return ok && len(sum) == 2*sha256.Size && strings.Trim(sum, "0123456789abcdef") == ""
}

// Get returns the content that has a digest, or ErrNotCached. Content that was
// changed on disk is refused. The caller must not change the result.
func (c *Cache) Get(digest string) ([]byte, error) {
	if !IsDigest(digest) {
		return nil, fmt.Errorf("%q is not a sha256 digest", digest)
	}
	name := blobName(digest)
	data, ok := c.read(name)
	if !ok {
		return nil, fmt.Errorf("%s is %w", digest, ErrNotCached)
	}
	if Digest(data) != digest {
		return nil, fmt.Errorf("the cached file %s does not match its digest, so it was damaged or tampered with; "+
			"delete it, and run again without offline", filepath.Join(c.dir, name))
	}
	return data, nil
}

// Has reports whether there is content under a digest, without checking it as Get does.
func (c *Cache) Has(digest string) bool {
	if !IsDigest(digest) {
		return false
	}
	_, ok := c.read(blobName(digest))
	return ok
}

// Put stores content, which the caller must not change afterwards, and returns
// its digest.
func (c *Cache) Put(data []byte) string {
	digest := Digest(data)
	c.write(blobName(digest), data)
	return digest
}

// Record returns what SetRecord last stored under a name, which is any text.
// Nothing verifies a record, so it should point to content by digest.
func (c *Cache) Record(name string) ([]byte, bool) { return c.read(recordName(name)) }

// SetRecord stores a small value under a name. Only the name's hash is kept.
func (c *Cache) SetRecord(name string, value []byte) {
	if old, ok := c.Record(name); !ok || string(old) != string(value) {
		c.write(recordName(name), value)
	}
}

// SetResult stores what can be worked out again, under a name that has to hold every input. It stores the result's
// digest with it, and counts the versions of the libraries that read YAML and build kustomizations among the inputs.
func (c *Cache) SetResult(name string, result []byte) {
	c.SetRecord(name+" "+libraryVersions(), append([]byte(Digest(result)+"\n"), result...))
}

// Result returns what SetResult last stored under a name. A damaged result counts as absent.
func (c *Cache) Result(name string) ([]byte, bool) {
	record, _ := c.Record(name + " " + libraryVersions())
	digest, result, _ := bytes.Cut(record, []byte("\n"))
	return result, string(digest) == Digest(result)
}

var libraryVersions = sync.OnceValue(func() string {
	var versions []string
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if strings.Contains(module.Path, "kustomize") || strings.Contains(module.Path, "yaml") {
				versions = append(versions, module.Path+"@"+module.Version)
			}
		}
	}
	return strings.Join(versions, ",")
})

func blobName(digest string) string {
	return filepath.Join("blobs", strings.Replace(digest, ":", "-", 1))
}

func recordName(name string) string {
	return filepath.Join("records", strings.TrimPrefix(Digest([]byte(name)), "sha256:"))
}

func (c *Cache) read(name string) ([]byte, bool) {
	if c == nil {
		return nil, false
	}
	if kept, ok := c.unsaved.Load(name); ok {
		data, ok := kept.([]byte)
		return data, ok
	}
	if c.dir == "" {
		return nil, false
	}
	data, err := os.ReadFile(filepath.Join(c.dir, name))
	return data, err == nil
}

func (c *Cache) write(name string, data []byte) {
	switch {
	case c == nil:
	case c.dir == "" || writeAtomically(filepath.Join(c.dir, name), data) != nil:
		c.unsaved.Store(name, data)
	default:
		c.unsaved.Delete(name)
	}
}

func writeAtomically(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	// Without Sync, a power cut could leave a short file that reads as tampering.
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
