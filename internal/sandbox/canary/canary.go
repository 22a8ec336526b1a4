// Package canary looks for a secret value, in any form that would give it away, in what a run leaves behind.
package canary

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"io"
	"regexp"
	"strconv"
	"strings"
)

// forms returns the texts that would give a value away.
func forms(value string) []string {
	all := []string{value}
	for shift := range 3 {
		// The characters at both ends also depend on what surrounds the value.
		encoded := base64.StdEncoding.EncodeToString([]byte(strings.Repeat(" ", shift) + value))
		all = append(all, encoded[4:len(encoded)-4])
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	for _, text := range []string{value, encoded, strconv.Quote(value), strconv.Quote(encoded), strconv.Quote(value) + "\n", strconv.Quote(encoded) + "\n"} {
		sum := sha256.Sum256([]byte(text))
		all = append(all, hex.EncodeToString(sum[:6]), base64.StdEncoding.EncodeToString(sum[:9]))
	}
	return all
}

var base64Field = regexp.MustCompile(`"[A-Za-z0-9+/]{24,}={0,2}"`)

// Unwrap returns data with all that is packed in it: zip, gzip and base64, at any depth.
func Unwrap(data []byte) []byte {
	all := bytes.Clone(data)
	add := func(from io.Reader) {
		inner, _ := io.ReadAll(from)
		all = append(all, Unwrap(inner)...)
	}
	if archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data))); err == nil {
		for _, file := range archive.File {
			if content, err := file.Open(); err == nil {
				add(content)
			}
		}
	} else if content, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		add(content)
	}
	for _, field := range base64Field.FindAll(data, -1) {
		add(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(field[1:len(field)-1])))
	}
	return all
}

// Leak returns the surroundings of a value in data, or "".
func Leak(data []byte, value string) string {
	for _, form := range forms(value) {
		if i := bytes.Index(data, []byte(form)); i >= 0 {
			return string(data[max(0, i-200):min(len(data), i+200)])
		}
	}
	return ""
}
