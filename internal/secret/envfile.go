package secret

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/textfile"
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
	// A comment may be in any encoding.
	text, err := textfile.DecodeUnchecked(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	values := map[string]string{}
	for i, line := range strings.Split(string(text), "\n") {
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
	if err := textfile.Check([]byte(line)); err != nil {
		return "", "", fmt.Errorf("the line %w", err)
	}
	key, value, found := strings.Cut(line, "=")
	key, value = strings.TrimSpace(key), strings.TrimSpace(value)
	switch {
	case len(line) > MaxEnvLineBytes:
		return "", "", fmt.Errorf("a line is limited to %d KiB", MaxEnvLineBytes>>10)
	case !found:
		return "", "", errors.New(`the line has no "="; write KEY=VALUE, with the whole value on one line`)
	case key == "":
		return "", "", errors.New(`the line has no key before "="`)
	}
	if words := strings.Fields(key); len(words) == 2 && words[0] == "export" {
		key = words[1]
	}
	if isQuoted(value) {
		value = value[1 : len(value)-1]
	}
	return key, value, nil
}

func isQuoted(value string) bool {
	return len(value) >= 2 && value[0] == value[len(value)-1] && (value[0] == '"' || value[0] == '\'')
}
