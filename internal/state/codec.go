package state

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxRecordBytes bounds a receipt or vault once it is unpacked.
const MaxRecordBytes = 512 << 20

// record is a Receipt or a Vault.
type record interface {
	validate() error
}

func pack(r record) ([]byte, error) {
	var packed bytes.Buffer
	zip, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	encoder := json.NewEncoder(zip)
	encoder.SetEscapeHTML(false)
	if err := errors.Join(encoder.Encode(r), zip.Close()); err != nil {
		return nil, err
	}
	return packed.Bytes(), nil
}

func unpack(packed []byte, into record) error {
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	text, err := io.ReadAll(io.LimitReader(zip, MaxRecordBytes+1))
	if err != nil {
		return err
	}
	if len(text) > MaxRecordBytes {
		return fmt.Errorf("it is over the limit of %d MiB", MaxRecordBytes>>20)
	}
	// Version 2 of encoding/json decodes twice as fast. Version 1 writes a name twice if two differ only in bytes that are not UTF-8.
	if err := jsonv2.Unmarshal(text, into, jsontext.AllowDuplicateNames(true)); err != nil {
		return err
	}
	return into.validate()
}

// checkFormat refuses a record that a later release wrote, as saving it would lose fields.
func checkFormat(format int) error {
	if format != FormatVersion {
		return fmt.Errorf("it has format %d and this provider reads format %d: upgrade the provider", format, FormatVersion)
	}
	return nil
}
