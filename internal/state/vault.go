package state

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Vault is the secret half of a stack's record. It lives in a Secret, and
// nothing of it reaches Terraform.
type Vault struct {
	Format   int                         `json:"format"`
	Key      []byte                      `json:"key"`
	Objects  map[object.Key]Fingerprints `json:"objects"`
	Releases map[string]ReleaseSecrets   `json:"releases"`
}

// Fingerprints are the keyed digests of one masked object.
type Fingerprints struct {
	// Rendered has each masked value as it was last rendered and applied.
	Rendered map[object.Pointer]string `json:"rendered"`
	Answer   object.Answer             `json:"answer,omitempty"`
	// Pinned fields keep the generated value that the object was adopted with,
	// for as long as they render the same.
	Pinned []object.Pointer `json:"pinned,omitempty"`
	// Irrecoverable are the pinned fields whose live value could not be read back, and so cannot be rendered again.
	Irrecoverable []object.Pointer `json:"irrecoverable,omitempty"`
	// SecretLines has, for each masked text that also has public lines, the indexes of the others.
	SecretLines map[object.Pointer][]int `json:"secretLines,omitempty"`
}

// ReleasedKey is the key in Vault.Releases of a release that no manifest holds any more, and that still runs.
func ReleasedKey(releaseID string) string { return "/" + releaseID }

// ReleaseSecrets is what a Helm release needs to remember.
type ReleaseSecrets struct {
	// Generated holds its generated values.
	Generated []byte `json:"memory,omitempty"`
	// Fingerprint and HookFingerprint cover the masked values of its objects and of its hooks.
	Fingerprint     string `json:"print,omitempty"`
	HookFingerprint string `json:"hookPrint,omitempty"`
	DeleteHooks     []Hook `json:"deleteHooks,omitempty"`
	RollbackHooks   []Hook `json:"rollbackHooks,omitempty"`
}

// Hook is a hook that can run with no source file.
type Hook struct {
	// Object is JSON.
	Object          string           `json:"object"`
	Masked          []object.Pointer `json:"masked,omitempty"`
	Phases          []string         `json:"phases"`
	DeleteBefore    bool             `json:"deleteBefore,omitempty"`
	DeleteOnSuccess bool             `json:"deleteOnSuccess,omitempty"`
	DeleteOnFailure bool             `json:"deleteOnFailure,omitempty"`
}

const vaultKeyBytes = 32

// NewVault returns an empty vault with a new key.
func NewVault() *Vault {
	key := make([]byte, vaultKeyBytes)
	_, _ = rand.Read(key) // It never fails.
	return &Vault{Format: FormatVersion, Key: key, Objects: map[object.Key]Fingerprints{}, Releases: map[string]ReleaseSecrets{}}
}

// Fingerprint is the keyed digest of a value: no guess can be tested against it without the key.
func (v *Vault) Fingerprint(value any) string {
	mac := hmac.New(sha256.New, v.Key)
	_ = json.NewEncoder(mac).Encode(value) // Values decoded from JSON always encode.
	return base64.RawStdEncoding.EncodeToString(mac.Sum(nil)[:12])
}

// IsEmpty reports whether the vault holds nothing but its key. Such a vault is not stored.
func (v *Vault) IsEmpty() bool {
	for release := range maps.Values(v.Releases) {
		if len(release.Generated) > 0 || release.Fingerprint != "" || release.HookFingerprint != "" || len(release.DeleteHooks)+len(release.RollbackHooks) > 0 {
			return false
		}
	}
	return len(v.Objects) == 0
}

func (v *Vault) validate() error {
	if len(v.Key) != vaultKeyBytes || v.Objects == nil || v.Releases == nil {
		return errors.New("it lacks its key, objects or releases")
	}
	return nil
}
