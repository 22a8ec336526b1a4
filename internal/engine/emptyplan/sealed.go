package emptyplan

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// sealedFile is a record in the cache that can be read only with its key, and only under the boundTo that it was written with.
type sealedFile struct {
	files   *render.Cache
	name    string
	key     []byte
	boundTo string
}

func (f sealedFile) cipher() (cipher.AEAD, error) {
	const aes256KeyBytes = 32
	key, err := hkdf.Key(sha256.New, f.key, nil, "empty plan", aes256KeyBytes)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// read is false for a record that is absent, damaged or out of date.
func (f sealedFile) read(into *entry) bool {
	sealed, found := f.files.Record(f.name)
	aead, err := f.cipher()
	if !found || err != nil {
		return false
	}
	text, err := aead.Open(nil, nil, sealed, []byte(f.boundTo))
	return err == nil && json.Unmarshal(text, into) == nil
}

// write reports no fault: without the record, the next plan only takes longer.
func (f sealedFile) write(e entry) {
	aead, cipherErr := f.cipher()
	if text, err := json.Marshal(e); err == nil && cipherErr == nil {
		f.files.SetRecord(f.name, aead.Seal(nil, nil, text, []byte(f.boundTo)))
	}
}

// providerBuild tells this build of the provider from any other, even one of the same version. To hash the whole program
// would slow every plan, but Go puts its build ID, which is a hash of that, near the start of the file.
var providerBuild = sync.OnceValue(func() string {
	const headBytes = 64 << 10
	unknown := rand.Text()
	path, err := os.Executable()
	if err != nil {
		return unknown
	}
	file, err := os.Open(path)
	if err != nil {
		return unknown
	}
	defer func() { _ = file.Close() }()
	head, readErr := io.ReadAll(io.LimitReader(file, headBytes))
	info, err := file.Stat()
	if err != nil || readErr != nil {
		return unknown
	}
	return fmt.Sprint(info.Size(), render.Digest(head))
})
