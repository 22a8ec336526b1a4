package oci

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// The limits on an unpacked artifact.
const (
	MaxUnpackedBytes = 1 << 30
	MaxEntries       = 10_000
	MaxPathDepth     = 64
	// maxHeaderBytes is what an archive may spend on headers and padding.
	maxHeaderBytes = 64 << 20
)

var errTooManyEntries = fmt.Errorf("an artifact is limited to %d files, directories and links", MaxEntries)

// extractor writes untrusted entries under a root. Symbolic links are made
// last, so nothing is written through one.
type extractor struct {
	root    *os.Root
	entries int
	size    int64
	links   map[string]string
}

func isGzip(data []byte) bool { return bytes.HasPrefix(data, []byte{0x1f, 0x8b}) }

func isArchive(data []byte) bool {
	const magicOffset = 257
	return isGzip(data) || len(data) > magicOffset && bytes.HasPrefix(data[magicOffset:], []byte("ustar"))
}

// archive unpacks a tar, compressed with gzip or not.
func (e *extractor) archive(ctx context.Context, data []byte) (err error) {
	var stream io.Reader = bytes.NewReader(data)
	if isGzip(data) {
		if stream, err = gzip.NewReader(stream); err != nil {
			return fmt.Errorf("the layer is not valid gzip: %w", err)
		}
	}
	reader := tar.NewReader(io.LimitReader(stream, MaxUnpackedBytes+maxHeaderBytes))
	for ctx.Err() == nil {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return fmt.Errorf("the layer is not a tar or tar.gz archive: %w", err)
		}
		if err := e.add(header, reader); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// file writes a layer that is one file.
func (e *extractor) file(name string, data []byte) error {
	return e.add(&tar.Header{Typeflag: tar.TypeReg, Name: name, Size: int64(len(data))}, bytes.NewReader(data))
}

func (e *extractor) add(header *tar.Header, body io.Reader) error {
	if e.entries++; e.entries > MaxEntries {
		return errTooManyEntries
	}
	// git archive writes a global header, which is not a file.
	if header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	if err := e.place(header, body); err != nil {
		return fmt.Errorf("entry %q: %w", header.Name, err)
	}
	return nil
}

func (e *extractor) place(header *tar.Header, body io.Reader) error {
	name := path.Clean(header.Name)
	switch {
	case !isLocal(header.Name):
		return errors.New("the name is empty, absolute or outside the artifact")
	case strings.Count(name, "/") >= MaxPathDepth:
		return fmt.Errorf("a path is limited to %d levels", MaxPathDepth)
	}
	if err := e.root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return e.root.MkdirAll(name, 0o700)
	case tar.TypeReg:
		return e.write(name, header.Size, body)
	case tar.TypeLink:
		return e.copyLinked(name, header.Linkname)
	case tar.TypeSymlink:
		if !isLocalFrom(name, header.Linkname) {
			return fmt.Errorf("the link to %q leads outside the artifact", header.Linkname)
		}
		if e.links == nil {
			e.links = map[string]string{}
		}
		e.links[name] = header.Linkname
		return nil
	}
	return errors.New("an artifact may hold only files, directories and links")
}

func isLocal(name string) bool { return filepath.IsLocal(filepath.FromSlash(name)) }

func isLocalFrom(link, target string) bool {
	return target != "" && !path.IsAbs(target) && !filepath.IsAbs(target) && isLocal(path.Join(path.Dir(link), target))
}

func (e *extractor) write(name string, size int64, body io.Reader) error {
	if size > MaxUnpackedBytes-e.size {
		return fmt.Errorf("an artifact is limited to %d MiB when unpacked", MaxUnpackedBytes>>20)
	}
	e.size += size
	file, err := e.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, body, size)
	return errors.Join(err, file.Close())
}

// copyLinked copies a hard link's target, so that it counts towards the size limit.
// tar gives the target relative to the root, and the Tazuna CLI reads it relative to the link, so both are tried.
func (e *extractor) copyLinked(name, target string) error {
	if !isLocalFrom(name, target) {
		return fmt.Errorf("the link to %q leads outside the artifact", target)
	}
	for _, from := range []string{path.Clean(target), path.Join(path.Dir(name), target)} {
		info, err := e.root.Stat(from)
		if err != nil || !info.Mode().IsRegular() || from == name {
			continue
		}
		source, err := e.root.Open(from)
		if err != nil {
			return err
		}
		return errors.Join(e.write(name, info.Size(), source), source.Close())
	}
	return fmt.Errorf("the hard link's target %q is not an earlier file", target)
}

// finish makes the symbolic links, and checks where each really leads: links
// that look harmless one by one can leave the root as a chain.
func (e *extractor) finish() error {
	names := slices.Sorted(maps.Keys(e.links))
	for _, name := range names {
		if err := e.root.Symlink(e.links[name], name); errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("entry %q is both a link and a file or directory", name)
		} else if err != nil {
			return fmt.Errorf("entry %q: %w", name, err)
		}
	}
	linksDirectory := false
	for _, name := range names {
		info, err := e.root.Stat(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("entry %q: the link to %q leads outside the artifact, or in a circle", name, e.links[name])
		}
		linksDirectory = linksDirectory || err == nil && info.IsDir()
	}
	if !linksDirectory {
		return nil
	}
	e.entries = 0
	return e.count(".", nil)
}

// count applies the limit on entries again, following links to directories as a chart loader will. A few links can multiply a tree.
func (e *extractor) count(name string, parents []fs.FileInfo) error {
	info, err := e.root.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fmt.Errorf("entry %q lies behind too many links", name)
	case !info.IsDir():
		return nil
	case slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		return fmt.Errorf("entry %q: the link leads in a circle", name)
	}
	children, err := os.ReadDir(filepath.Join(e.root.Name(), name))
	if err != nil {
		return err
	}
	if e.entries += len(children); e.entries > MaxEntries {
		return errTooManyEntries
	}
	for _, child := range children {
		if err := e.count(path.Join(name, child.Name()), append(parents, info)); err != nil {
			return err
		}
	}
	return nil
}
