package helmfile

import (
	"errors"
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/tazuna/terraform-provider-tazuna/internal/render/sops"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// valuesParser reads the text of a values file. A release's are read as by Helm, and an environment's as by helmfile.
type valuesParser func(output) (map[string]any, error)

// decryptedValues decrypts and merges the entries of a secrets key. prefix is the release's valuesPathPrefix.
func (e *evaluation) decryptedValues(entries *node, prefix, handler string, in scope, parse valuesParser) (map[string]any, error) {
	var layers []map[string]any
	for _, entry := range entries.list() {
		files, err := e.encryptedFiles(entry, prefix, handler, in)
		if err != nil {
			return nil, placed(entry.at, err)
		}
		for _, file := range files {
			values, err := e.decrypt(file, entry.at, in, parse)
			if err != nil {
				return nil, failAt(entry.at, "%s: %v", file.Name, err)
			}
			layers = append(layers, values)
		}
	}
	return mergeValues(layers...), nil
}

// encryptedFiles reads what an entry of secrets names. The entry may also be an encrypted document itself.
func (e *evaluation) encryptedFiles(entry *node, prefix, handler string, in scope) (files []sops.File, err error) {
	inArtifact := e.files.artifact != ""
	if entry.isMap() {
		content, err := yaml.Marshal(entry.value())
		return []sops.File{{Name: "the inline secret", Content: content, InArtifact: inArtifact}}, err
	}
	pattern, err := e.expand(entry, in)
	if err != nil {
		return nil, err
	}
	paths, err := e.matchEntry(in.dir, prefix+pattern, entry.at, handler)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		content, err := e.files.read(path)
		if err != nil {
			return nil, err
		}
		_, _, inGit := e.files.checkouts.holding(path)
		files = append(files, sops.File{Name: e.files.show(path), Content: content, InArtifact: inArtifact || inGit})
	}
	return files, nil
}

func (e *evaluation) decrypt(file sops.File, at spec.Position, in scope, parse valuesParser) (map[string]any, error) {
	if strings.HasSuffix(file.Name, ".hcl") {
		return nil, errors.New("HCL values files are not supported: use YAML")
	}
	plain, err := e.decrypter.Decrypt(e.ctx, file, e.tracker)
	switch {
	case errors.Is(err, sops.ErrNoKey) && e.check != nil:
		e.warn(at, "no key on this machine opens %s, so its values are not checked", file.Name)
		return e.standInsFor(file, parse), nil
	case errors.Is(err, sops.ErrNotEncrypted):
		return nil, fmt.Errorf("%w; run `sops encrypt --in-place` on it, or list it under values", err)
	case err != nil:
		return nil, err
	}
	// sops encrypts a file whose extension it does not know, such as .gotmpl, as one value.
	isOneValue := len(plain.Values) == 1 && plain.Values[0] == string(plain.Text)
	text := plain.Text
	if e.useDecoys && !isOneValue {
		text = plain.Decoy
	}
	values, ok := e.parseDecrypted(source{text: string(text), at: spec.Position{File: file.Name, Line: 1}}, in, parse)
	switch {
	case !ok:
		return nil, errors.New("what it holds does not give a YAML map; the reason is withheld, as it may quote a secret")
	case isOneValue:
		e.tracker.Add(values)
		return useSecret(e, values), nil
	}
	useSecret(e, plain.Values)
	if e.strict != nil {
		actual, _ := e.parseDecrypted(source{text: string(plain.Text), at: spec.Position{File: file.Name, Line: 1}}, in, parse)
		values, _ = asMap(e.stricter(actual, values))
	}
	return values, nil
}

// parseDecrypted drops every message about the text, which is secret.
func (e *evaluation) parseDecrypted(s source, in scope, parse valuesParser) (values map[string]any, ok bool) {
	e.quietly(func() {
		out, faults := s.asOutput(), len(e.faults)
		var err error
		if strings.HasSuffix(s.at.File, templateSuffix) && in.data.release != nil {
			out, err = e.execute(s, in)
		}
		if err == nil {
			values, err = parse(out)
		}
		ok = err == nil && len(e.faults) == faults
	})
	return values, ok
}

// standInsFor returns the keys of a file that cannot be decrypted, with a stand-in for each encrypted value.
func (e *evaluation) standInsFor(file sops.File, parse valuesParser) map[string]any {
	e.guessed = true
	values, _ := parse(output{text: file.Content}) // A file in another format gives no values.
	delete(values, "sops")
	values, _ = asMap(mapLeaves(values, func(leaf any) any {
		if text, _ := leaf.(string); sops.HasCiphertext(text) {
			return standIn
		}
		return leaf
	}))
	return values
}
