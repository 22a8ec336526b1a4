package oci

import (
	"context"
	"errors"
	"fmt"
	"os"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// unpackAnnotation is how oras marks a directory that it archived.
const unpackAnnotation = "io.deis.oras.content.unpack"

// unpack writes the files of an artifact's layers into an empty directory.
func (c *Client) unpack(ctx context.Context, artifact *Artifact, layers []ocispec.Descriptor, dir string) error {
	if len(layers) == 0 {
		return errors.New("the manifest has no layers")
	}
	if len(layers) > MaxEntries {
		return errTooManyEntries
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	files := extractor{root: root}
	room := int64(MaxUnpackedBytes)
	for _, layer := range layers {
		if room -= max(layer.Size, 0); room < 0 {
			return fmt.Errorf("an artifact's layers are limited to %d MiB in all", MaxUnpackedBytes>>20)
		}
		data, err := c.blob(ctx, artifact, layer, MaxLayerBytes)
		if err != nil {
			return err
		}
		title := layer.Annotations[ocispec.AnnotationTitle]
		isDirectory := title == "" || layer.Annotations[unpackAnnotation] == "true"
		// A named archive is unpacked only if it is the whole artifact. Beside other files it stays a file, such as a packaged chart.
		if isDirectory || len(layers) == 1 && isArchive(data) {
			err = files.archive(ctx, data)
		} else {
			err = files.file(title, data)
		}
		if err != nil {
			return err
		}
	}
	return files.finish()
}
