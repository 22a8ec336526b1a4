package spec

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/tazuna/terraform-provider-tazuna/internal/textfile"
)

// ReadText reads a text file as UTF-8 with LF line ends and no byte order
// mark, however an editor saved it. Its errors name the file and quote nothing of it.
func ReadText(path string) ([]byte, error) {
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

func readText(path string) ([]byte, error) {
	// Opening a named pipe would block, so the type is checked first.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, withoutPath(err)
	case info.IsDir():
		return nil, errors.New("is a directory, not a file")
	case !info.Mode().IsRegular():
		return nil, errors.New("is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, MaxFileBytes+1))
	if err != nil {
		return nil, withoutPath(err)
	}
	if len(data) > MaxFileBytes {
		return nil, fmt.Errorf("is larger than the limit of %d MiB for a file", MaxFileBytes>>20)
	}
	return textfile.Decode(data)
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
