package kustomize

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/sops"
)

// decryptAnnotation, set to "disabled", is how Flux is told to leave an object encrypted.
const decryptAnnotation = "kustomize.toolkit.fluxcd.io/decrypt"

const howToKeepEncrypted = "if something in the cluster decrypts it, give the object the annotation " + decryptAnnotation + ": disabled"

var (
	errEncryptedForConfigMap = errors.New("it is encrypted with SOPS, and is not decrypted into a ConfigMap: " +
		"list it in a secretGenerator; " + howToKeepEncrypted)
	errEncryptedIdentity = errors.New("SOPS has encrypted an object's apiVersion, kind, name or namespace, which cannot be masked: " +
		"encrypt the file again with --encrypted-regex '^(data|stringData)$'")
)

// staysEncrypted reports whether an object is meant to reach the cluster encrypted. An operator decrypts a SopsSecret.
func staysEncrypted(kind string, annotations map[string]string) bool {
	return kind == "SopsSecret" || annotations[decryptAnnotation] == "disabled"
}

// open decrypts a file, and leaves it to the caller to note its values.
func (f *files) open(name string, content []byte) (*sops.Plaintext, error) {
	f.secrets.found = true
	return f.decrypter.Decrypt(f.ctx, sops.File{Name: name, Content: content, InArtifact: f.artifact != ""}, nil)
}

// choose notes the values of a decrypted file, and returns the text that a variant of the build gets.
func (f *files) choose(plain *sops.Plaintext, v variant) []byte {
	f.secrets.decrypted = append(f.secrets.decrypted, plain.Values...)
	f.secrets.hasStrictDecoys = f.secrets.hasStrictDecoys || !bytes.Equal(plain.Decoy, plain.StrictDecoy)
	switch v {
	case withDecoys:
		return plain.Decoy
	case withStrictDecoys:
		return plain.StrictDecoy
	default:
		return plain.Text
	}
}

// decryptForSecret decrypts a file that goes into a Secret's data. That is masked whole, and needs no strict decoy.
func (f *files) decryptForSecret(name string, content []byte) ([]byte, error) {
	plain, err := f.open(name, content)
	if err != nil {
		return nil, err
	}
	plain.StrictDecoy = plain.Decoy
	return f.choose(plain, f.variant), nil
}

// documentRun is the consecutive documents of a file that one call of sops encrypted, or that are in clear.
type documentRun struct {
	text      []byte
	encrypted bool
	mac       string
}

// documentRuns splits a file by MAC. Flux decrypts object by object, so its users join
// encrypted files and plain ones, while sops gives all the documents of a file one MAC.
func documentRuns(text []byte) (runs []documentRun) {
	for _, document := range splitDocuments(text) {
		run := documentRun{encrypted: sops.IsEncrypted(document)}
		if nodes := parse(document); run.encrypted && len(nodes) == 1 {
			run.mac, _ = nodes[0].GetString("sops.mac") // A missing MAC fails the check.
			run.encrypted = !staysEncrypted(nodes[0].GetKind(), nodes[0].GetAnnotations())
		}
		if last := len(runs) - 1; last < 0 || runs[last].encrypted != run.encrypted || runs[last].mac != run.mac {
			runs = append(runs, run)
		}
		last := &runs[len(runs)-1]
		last.text = append(last.text, document...)
	}
	return runs
}

// decryptDocuments decrypts the encrypted documents of a resource or patch file.
func (f *files) decryptDocuments(text []byte, r role) (decrypted []byte, err error) {
	for _, run := range documentRuns(text) {
		if !run.encrypted {
			decrypted = append(decrypted, run.text...)
			continue
		}
		plain, err := f.open("documents.yaml", run.text)
		if err == nil {
			err = cmp.Or(f.checkAliases(plain.Text), keepIdentities(plain, &plain.Decoy, r), keepIdentities(plain, &plain.StrictDecoy, r))
		}
		if err != nil {
			return nil, err
		}
		decrypted = slices.Concat(decrypted, []byte("---\n"), bytes.TrimSuffix(f.choose(plain, f.variant), []byte("\n")), []byte("\n"))
	}
	return decrypted, nil
}

// keepIdentities deals with documents whose apiVersion, kind, name or namespace was encrypted too. Those of a
// resource would show in every plan. Those of a patch only name an object that is public already, and are no secret.
func keepIdentities(plain *sops.Plaintext, decoyText *[]byte, r role) error {
	documents, decoys := parse(plain.Text), parse(*decoyText)
	changed := false
	for i := range min(len(documents), len(decoys)) {
		for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
			field, _ := documents[i].Pipe(yaml.Lookup(path...)) // kustomize reports a document of the wrong shape.
			decoy, _ := decoys[i].Pipe(yaml.Lookup(path...))
			if field == nil || decoy == nil || field.YNode().Value == decoy.YNode().Value {
				continue
			}
			if r.has(asResource) {
				return errEncryptedIdentity
			}
			value := field.YNode().Value
			decoy.YNode().Value, changed = value, true
			plain.Values = slices.DeleteFunc(plain.Values, func(other any) bool { return other == value })
		}
	}
	if !changed {
		return nil
	}
	text, err := kio.StringAll(decoys)
	*decoyText = []byte(text)
	return err
}

// decryptSecretData decrypts each value of a Secret that is itself an encrypted file, as Flux does.
func (f *files) decryptSecretData(o object.Object) error {
	for _, field := range []string{"data", "stringData"} {
		values := o.Map(field)
		for _, key := range slices.Sorted(maps.Keys(values)) {
			var content []byte
			if field == "data" {
				content = fromBase64(o.Text(field, key))
			} else {
				content = []byte(o.Text(field, key))
			}
			if !sops.IsEncrypted(content) {
				continue
			}
			text, err := f.decryptForSecret(key, content)
			if err != nil {
				return fmt.Errorf("%s.%s: %w", field, key, err)
			}
			// stringData cannot hold a binary file, and wins over data.
			delete(values, key)
			if o.Map("data") == nil {
				o["data"] = map[string]any{}
			}
			o.Map("data")[key] = base64.StdEncoding.EncodeToString(text)
		}
	}
	return nil
}

// refuseCiphertext is the last check that nothing which SOPS encrypted is applied as if it were the value.
func refuseCiphertext(o object.Object) error {
	found := o.Strings(sops.HasCiphertext)
	for _, at := range slices.Concat(o.Expand("/data/*"), o.Expand("/binaryData/*")) {
		if sops.HasCiphertext(string(fromBase64(textAt(o, at)))) {
			found = append(found, at)
		}
	}
	if len(found) == 0 {
		return nil
	}
	return fmt.Errorf("%s is still encrypted with SOPS, which decrypts only a local file that has its sops metadata; %s",
		found[0], howToKeepEncrypted)
}

// fromBase64 returns nil for text that is not base64.
func fromBase64(text string) []byte {
	decoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil
	}
	return decoded
}
