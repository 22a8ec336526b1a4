// Package sops decrypts SOPS files in process. It finds keys as the sops program does,
// checks each file's MAC, and reports every decrypted value as a secret.
package sops

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"time"

	getsops "github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	"github.com/getsops/sops/v3/cmd/sops/formats"
	"github.com/getsops/sops/v3/logging"

	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// MaxFileBytes limits an encrypted file. It is five times what a Secret can hold.
const MaxFileBytes = 5 << 20

// keyTimeout is how long the keys of one file may take to answer, a passphrase prompt included.
const keyTimeout = 2 * time.Minute

// ErrNotEncrypted is the error of a file that has no SOPS metadata.
var ErrNotEncrypted = errors.New("it is not encrypted with SOPS: it has no sops metadata")

const editWithSops = "restore it, and change it only with `sops edit`"

// Decrypter decrypts files. The zero value is ready for concurrent use. Do not copy it.
type Decrypter struct {
	// Offline allows only age and PGP keys, which need no key service.
	Offline bool

	// opened holds the data keys that were recovered, so that a file which is
	// read many times costs one call of a key service.
	opened sync.Map
}

// File is an encrypted file, in any of sops' formats: YAML, JSON, dotenv, INI or binary.
type File struct {
	// Name says, by its extension, whether YAML or JSON is wanted. The content gives the file's own format.
	Name    string
	Content []byte
	// InArtifact marks a file from an OCI artifact, which may use only age and PGP keys.
	InArtifact bool
}

// Plaintext is a decrypted file. All of it is secret, the decoys too.
type Plaintext struct {
	// Text is what `sops decrypt` prints.
	Text []byte
	// Decoy is Text with secret.Decoy of each decrypted value, for a shadow render, and StrictDecoy
	// with secret.StrictDecoy. What the file held in clear is the same in all three.
	Decoy, StrictDecoy []byte
	// Values are the decrypted strings, numbers and booleans.
	Values []any
}

// Decrypt decrypts a file and tells secrets of its values. An error quotes nothing
// of the file's values, and leaves it to the caller to name the file.
func (d *Decrypter) Decrypt(ctx context.Context, file File, secrets *secret.Tracker) (*Plaintext, error) {
	silenceLogs()
	type outcome struct {
		plain *Plaintext
		err   error
	}
	// sops takes no context, and a key service or an agent can hang.
	done := make(chan outcome, 1)
	go func() {
		plain, err := d.decrypt(file)
		done <- outcome{plain, err}
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(keyTimeout):
		return nil, fmt.Errorf("SOPS cannot decrypt it: its keys gave no answer within %s", keyTimeout)
	case o := <-done:
		switch {
		case errors.Is(o.err, ErrNotEncrypted):
			return nil, o.err
		case o.err != nil:
			return nil, fmt.Errorf("SOPS cannot decrypt it: %w", o.err)
		}
		secrets.Add(o.plain.Values)
		return o.plain, nil
	}
}

// silenceLogs keeps sops from printing a comment that was added in clear, which may be an old password.
var silenceLogs = sync.OnceFunc(func() {
	for _, logger := range logging.Loggers {
		logger.SetOutput(io.Discard)
	}
})

func (d *Decrypter) decrypt(file File) (plain *Plaintext, err error) {
	// sops panics on some damaged files, such as one with an empty IV.
	defer func() {
		if recover() != nil {
			plain, err = nil, errors.New("it is damaged; "+editWithSops)
		}
	}()
	if len(file.Content) > MaxFileBytes {
		return nil, fmt.Errorf("an encrypted file is limited to %d MiB", MaxFileBytes>>20)
	}
	text, format, encrypted := detect(file.Content)
	if !encrypted {
		return nil, ErrNotEncrypted
	}
	tree, err := load(text, format)
	if err != nil {
		return nil, err
	}
	key, err := d.dataKey(tree.Metadata, file.InArtifact)
	if err != nil {
		return nil, err
	}
	output := storeFor(outputFormat(file.Name, format, tree))
	plain = &Plaintext{}
	if plain.Values, err = decryptAndVerify(tree, key); err != nil {
		return nil, err
	}
	var errs [3]error
	plain.Text, errs[0] = output.EmitPlainFile(tree.Branches)
	plain.Decoy, errs[1] = withDecoys(text, format, key, output, secret.Decoy)
	plain.StrictDecoy, errs[2] = withDecoys(text, format, key, output, func(value any) any { return secret.StrictDecoy(value, nil) })
	if errors.Join(errs[:]...) != nil {
		return nil, fmt.Errorf("its values cannot be written as %s", output.Name())
	}
	return plain, nil
}

// withDecoys decrypts a file again, since that changes a tree in place, and writes it with a decoy for each value.
func withDecoys(text []byte, format formats.Format, key []byte, output getsops.Store, decoy func(any) any) ([]byte, error) {
	replace := func(value any) any {
		switch value := value.(type) {
		case getsops.Comment:
			value.Value, _ = decoy(value.Value).(string)
			return value
		case time.Time:
			return value.AddDate(1, 1, 1)
		}
		return decoy(value)
	}
	tree, err := load(text, format)
	if err == nil {
		_, err = tree.Decrypt(key, &watchedCipher{Cipher: aes.NewCipher(), replace: replace})
	}
	if err != nil {
		return nil, err
	}
	return output.EmitPlainFile(tree.Branches)
}

var lineNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^yaml: (line \d+):`) })

// load parses an encrypted file. A parser's own message is dropped, as it may quote a value that was added in clear.
func load(text []byte, format formats.Format) (tree getsops.Tree, err error) {
	store := storeFor(format)
	if format == formats.Yaml {
		err = refuseAliases(text)
	}
	if err == nil {
		tree, err = store.LoadEncryptedFile(text)
	}
	switch {
	case err == nil:
		return tree, nil
	case errors.Is(err, errAlias):
		return tree, fmt.Errorf("%w, which sops never writes; %s", err, editWithSops)
	}
	if found := lineNumber().FindStringSubmatch(err.Error()); found != nil {
		return tree, fmt.Errorf("%s is not valid %s; %s", found[1], store.Name(), editWithSops)
	}
	return tree, fmt.Errorf("its sops metadata is incomplete, or it is not valid %s; %s", store.Name(), editWithSops)
}

// decryptAndVerify decrypts a tree in place, checks its MAC, and returns the values that were encrypted.
func decryptAndVerify(tree getsops.Tree, key []byte) (values []any, err error) {
	cipher := &watchedCipher{Cipher: aes.NewCipher(), replace: func(value any) any {
		if _, isComment := value.(getsops.Comment); !isComment {
			values = append(values, value)
		}
		return value
	}}
	computed, err := tree.Decrypt(key, cipher)
	switch {
	case err != nil && cipher.failedAt != "":
		return nil, fmt.Errorf("the value of %s was added, moved or changed without sops; %s", cipher.failedAt, editWithSops)
	case err != nil:
		return nil, errors.New("it has a value that was added without sops; " + editWithSops)
	}
	stored, err := cipher.Cipher.Decrypt(tree.Metadata.MessageAuthenticationCode, key, tree.Metadata.LastModified.Format(time.RFC3339))
	// Neither MAC is shown: each is a plain hash of the values.
	if err != nil || stored != computed {
		return nil, errors.New("its MAC does not match, so it was changed after it was encrypted; " + editWithSops)
	}
	return values, nil
}

// watchedCipher passes each value that it decrypts through replace.
type watchedCipher struct {
	getsops.Cipher
	replace func(value any) any
	// failedAt is the path of the last value that it was given, if that did not decrypt.
	failedAt string
}

// Decrypt decrypts the value at a path, which sops writes as "a:b:".
func (c *watchedCipher) Decrypt(ciphertext string, key []byte, path string) (any, error) {
	value, err := c.Cipher.Decrypt(ciphertext, key, path)
	if err != nil {
		c.failedAt = strings.ReplaceAll(strings.TrimSuffix(path, ":"), ":", ".")
		return nil, err
	}
	c.failedAt = ""
	return c.replace(value), nil
}
