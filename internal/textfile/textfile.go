// Package textfile turns a file's bytes into text, however an editor saved it.
// Its errors quote nothing of the file, which may hold secrets.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns UTF-8 with LF line ends and no byte order mark. It takes UTF-8, and UTF-16 that has a mark.
func Decode(data []byte) ([]byte, error) {
	text, err := DecodeUnchecked(data)
	if err != nil {
		return nil, err
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if problem := Check(line); problem != nil {
			return nil, fmt.Errorf("line %d %w", number, problem)
		}
	}
	return text, nil
}

// DecodeUnchecked is Decode for a caller that skips some lines, such as comments, and calls Check on the rest.
func DecodeUnchecked(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	// The decoder writes U+FFFD for a last character that is cut off, which would silently change a value.
	if err != nil || bytes.HasSuffix(text, []byte("\ufffd")) && !utf8.Valid(data) {
		return nil, errors.New("the file ends in half a UTF-16 character: save the file as UTF-8")
	}
	text = bytes.TrimLeft(text, "\ufeff") // Some tools add a mark to a file that has one.
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n")), nil
}

// Check refuses a decoded line that is not text. The error is a sentence without its subject, the line.
func Check(line []byte) error {
	switch {
	case bytes.IndexByte(line, 0) >= 0:
		return errors.New("holds a NUL byte, as UTF-32 and UTF-16 without a byte order mark do: save the file as UTF-8")
	case !utf8.Valid(line):
		return errors.New("is not UTF-8 text: save the file as UTF-8")
	}
	return nil
}
