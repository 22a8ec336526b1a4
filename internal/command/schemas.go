package command

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

const indexFile = "index.json"

// index is index.json.
type index struct {
	Comment string       `json:"$comment"`
	Schemas []indexEntry `json:"schemas"`
}

type indexEntry struct {
	Kind          string `json:"kind"`
	Family        string `json:"family"`
	FormatVersion int    `json:"formatVersion"`
	File          string `json:"file"`
	Description   string `json:"description"`
}

func schemas(args []string, out *console) error {
	flags := flag.NewFlagSet("schemas", flag.ContinueOnError)
	onlyCheck := flags.Bool("check", false, "")
	args, err := parse(flags, args)
	switch {
	case err != nil:
		return err
	case len(args) > 0 && !slices.Contains([]string{"list", "show", "export"}, args[0]):
		return unknown("schemas command", args[0], "list", "show", "export")
	case len(args) == 2 && args[0] == "export" && args[1] != "":
		return export(args[1], *onlyCheck, out)
	case len(args) == 2 && args[0] == "show" && !*onlyCheck:
		return show(args[1], out)
	case len(args) == 1 && args[0] == "list" && !*onlyCheck:
		out.printf("%-14s %-9s %-7s %s\n", "KIND", "FAMILY", "FORMAT", "FILE")
		for _, k := range kinds() {
			out.printf("%-14s %-9s %-7d %s\n", k.name, k.family, k.version, k.file())
		}
		return nil
	}
	return usageError("write schemas list, schemas show KIND, or schemas export DIR [--check]")
}

func show(name string, out *console) error {
	var names []string
	for _, k := range kinds() {
		if strings.EqualFold(k.name, name) {
			text, err := k.schema()
			if err == nil {
				out.printf("%s", text)
			}
			return err
		}
		names = append(names, k.name)
	}
	return unknown("kind", name, names...)
}

// published returns the text of every file that export writes, by name.
func published() (files map[string][]byte, err error) {
	files = map[string][]byte{}
	contents := index{Comment: generatedMark}
	for _, k := range kinds() {
		if files[k.file()], err = k.schema(); err != nil {
			return nil, err
		}
		contents.Schemas = append(contents.Schemas, indexEntry{k.name, k.family, k.version, k.file(), k.description})
	}
	files[indexFile], err = indented(contents)
	return files, err
}

func export(dir string, onlyCheck bool, out *console) error {
	files, err := published()
	if err != nil {
		return err
	}
	changes, err := compare(dir, files)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(changes))
	if onlyCheck {
		for _, name := range names {
			out.printf("%s: %s\n", filepath.Join(dir, name), changes[name])
		}
		if len(names) > 0 {
			return errors.New("the schemas are out of date: run " + program + " schemas export " + dir)
		}
		return nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, name := range names {
		path, done := filepath.Join(dir, name), "wrote"
		if text, ok := files[name]; ok {
			err = os.WriteFile(path, text, 0o644)
		} else {
			done, err = "removed", os.Remove(path)
		}
		if err != nil {
			return err
		}
		out.printf("%s %s\n", done, path)
	}
	return nil
}

// compare says which files of a directory are missing, stale or obsolete. Only
// a file that an export marked or listed can be obsolete.
func compare(dir string, files map[string][]byte) (map[string]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	changes := map[string]string{}
	for name := range files {
		changes[name] = "missing"
	}
	_, earlier := readExported(filepath.Join(dir, indexFile))
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || filepath.Ext(name) != ".json" {
			continue
		}
		text, header := readExported(filepath.Join(dir, name))
		listed := earlier.Comment == generatedMark && slices.ContainsFunc(earlier.Schemas, func(e indexEntry) bool { return e.File == name })
		switch wanted, current := files[name]; {
		case current && bytes.Equal(text, wanted):
			delete(changes, name)
		case current:
			changes[name] = "stale"
		case listed || header.Comment == generatedMark:
			changes[name] = "obsolete"
		}
	}
	return changes, nil
}

// readExported gives zero values for a file that cannot be read, which is then not ours.
func readExported(path string) (text []byte, header index) {
	text, _ = spec.ReadText(path)
	_ = json.Unmarshal(text, &header)
	return text, header
}
