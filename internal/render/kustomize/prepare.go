package kustomize

import (
	"bufio"
	"bytes"
	"fmt"
	"iter"
	"path/filepath"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/render/sops"
	"github.com/tazuna/terraform-provider-tazuna/internal/textfile"
)

// role says what a kustomization uses a file for. A file that has none is passed on as it is.
type role uint8

const (
	asResource role = 1 << iota
	// asPatch also stands for the other files that configure a build, such as replacements.
	asPatch
	// asData is an entry of a generator's files, and asEnv one of its envs.
	asData
	asEnv
	// forSecret and forConfigMap say which generator that is. One that keeps SOPS files encrypted has neither.
	forSecret
	forConfigMap
)

func (r role) has(oneOf role) bool { return r&oneOf != 0 }

// assign notes the role of the files that a kustomization in dir names.
func (f *files) assign(r role, dir string, references ...string) {
	for _, reference := range references {
		if reference == "" || strings.Contains(reference, "\n") {
			continue
		}
		// kustomize reads a file by the path that its links lead to.
		path := absolute(dir, reference)
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		f.roles[path] |= r
	}
}

// prepare returns what kustomize should see of a file that is not a kustomization.
func (f *files) prepare(path string, content []byte) (_ []byte, err error) {
	r, encrypted := f.roles[path], false
	switch {
	case r.has(asData | asEnv):
		content, err = f.prepareGeneratorFile(path, r, content)
	case r.has(asResource|asPatch) && !f.memory[path].rendered:
		if content, err = f.decodeYAML(path, content); err == nil && sops.HasCiphertext(string(content)) {
			encrypted = true
			content, err = f.decryptDocuments(content, r)
		}
	}
	if err != nil {
		return nil, err
	}
	if r.has(asResource) {
		f.origins.index(f.short(path), content)
	}
	if mayHaveAliases(content) {
		if err := f.checkAliases(content); err != nil {
			return nil, err
		}
	} else if r == asResource && !f.remote && !encrypted {
		content = f.schemas.setAside(path, content)
	}
	f.schemas.watch(content)
	f.secrets.scan(content)
	return content, nil
}

// decodeYAML returns a YAML file's text with LF line ends, as kustomize finds its documents by those alone.
func (f *files) decodeYAML(path string, content []byte) ([]byte, error) {
	text, err := textfile.Decode(content)
	if err != nil {
		return nil, err
	}
	f.yamlFiles = append(f.yamlFiles, File{Name: f.show(path), Text: text})
	for linesAbove, document := range splitDocuments(text) {
		if line := textfile.MisplacedNoBreakSpace(document); line > 0 {
			return nil, fmt.Errorf("line %d has a no-break space (U+00A0) where YAML needs a plain one: type the space again",
				linesAbove+line)
		}
	}
	return text, nil
}

// splitDocuments yields each YAML document, from its --- line on, with the number of lines above it.
func splitDocuments(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for linesAbove := 0; len(text) > 0; {
			end := documentEnd(text)
			if !yield(linesAbove, text[:end]) {
				return
			}
			linesAbove, text = linesAbove+bytes.Count(text[:end], []byte("\n")), text[end:]
		}
	}
}

// documentEnd returns where the next --- line starts, or the length of the text if there is none.
func documentEnd(text []byte) int {
	const separator = "\n---"
	for rest := text; ; {
		var found bool
		if _, rest, found = bytes.Cut(rest, []byte(separator)); !found {
			return len(text)
		}
		if len(rest) == 0 || rest[0] == '\n' || rest[0] == ' ' {
			return len(text) - len(rest) - len(separator) + 1
		}
	}
}

func (f *files) prepareGeneratorFile(path string, r role, content []byte) (_ []byte, err error) {
	if r.has(forSecret|forConfigMap) && sops.IsEncrypted(content) {
		if r.has(forConfigMap) {
			return nil, errEncryptedForConfigMap
		}
		if content, err = f.decryptForSecret(filepath.Base(path), content); err != nil {
			return nil, err
		}
	}
	if !r.has(asEnv) {
		return content, nil
	}
	if content, err = textfile.Decode(content); err != nil {
		return nil, err
	}
	for i, line := range strings.Split(string(content), "\n") {
		// kustomize would drop this line and all below it, with no error.
		if len(line) >= bufio.MaxScanTokenSize {
			return nil, fmt.Errorf("line %d is over kustomize's limit of %d KiB: put its value in a file, and list that under files",
				i+1, bufio.MaxScanTokenSize>>10)
		}
		if r.has(forSecret) {
			if err := f.secrets.noteEnvLine(line); err != nil {
				return nil, fmt.Errorf("line %d %w", i+1, err)
			}
		}
	}
	return content, nil
}
