package secret

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The limits of an env file.
const (
	MaxEnvFileBytes = 16 << 20
	MaxEnvLineBytes = 64 << 10
)

// ReadEnvFile reads the KEY=VALUE lines of a file.
func ReadEnvFile(path string) (map[string]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("env file: %w", err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, MaxEnvFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("env file: %w", err)
	}
	if len(data) > MaxEnvFileBytes {
		return nil, fmt.Errorf("%s: an env file is limited to %d MiB", path, MaxEnvFileBytes>>20)
	}
	return ParseEnvFile(path, data)
}

// ParseEnvFile parses KEY=VALUE lines. An error gives the name and a line
// number, and nothing of the line, which may be a secret.
func ParseEnvFile(name string, data []byte) (map[string]string, error) {
	text, err := decodeEnvText(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	values := map[string]string{}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		key, value, err := parseEnvLine(line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, i+1, err)
		}
		values[key] = value
	}
	return values, nil
}

func parseEnvLine(line string) (key, value string, err error) {
	key, value, found := strings.Cut(line, "=")
	key, value = strings.TrimSpace(key), strings.TrimSpace(value)
	switch {
	case len(line) > MaxEnvLineBytes:
		return "", "", fmt.Errorf("a line is limited to %d KiB", MaxEnvLineBytes>>10)
	case !utf8.ValidString(line) || strings.Contains(line, "\x00"):
		return "", "", errors.New("the line is not UTF-8 text; save the file as UTF-8")
	case !found:
		return "", "", errors.New(`the line has no "="; write KEY=VALUE, with the whole value on one line`)
	case key == "":
		return "", "", errors.New(`the line has no key before "="`)
	}
	if words := strings.Fields(key); len(words) == 2 && words[0] == "export" {
		key = words[1]
	}
	if last := len(value) - 1; last > 0 && value[0] == value[last] && (value[0] == '"' || value[0] == '\'') {
		value = value[1:last]
	}
	return key, value, nil
}

func decodeEnvText(data []byte) (string, error) {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}):
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		order = binary.BigEndian
	default:
		return strings.TrimPrefix(string(data), "\uFEFF"), nil
	}
	if len(data)%2 != 0 {
		return "", errors.New("the file starts as UTF-16 but ends inside a character; save it as UTF-8")
	}
	units := make([]uint16, len(data)/2-1)
	for i := range units {
		units[i] = order.Uint16(data[2+2*i:])
	}
	return string(utf16.Decode(units)), nil
}
