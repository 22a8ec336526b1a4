package sops

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	getsops "github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/keyservice"
)

// ErrNoKey is in the error of a file that none of the keys within reach can open.
var ErrNoKey = errors.New("no key opens it")

// dataKey recovers the key that a file's values are encrypted with.
func (d *Decrypter) dataKey(metadata getsops.Metadata, inArtifact bool) ([]byte, error) {
	service := &keyService{opened: &d.opened}
	switch {
	case inArtifact:
		service.localOnly = "a file in an artifact may not choose a key service; add an age or PGP key to it"
	case d.Offline:
		service.localOnly = "the provider is offline, and contacts no key service; add an age or PGP key, or unset offline"
	}
	order := getsops.DefaultDecryptionOrder
	if chosen := os.Getenv("SOPS_DECRYPTION_ORDER"); chosen != "" {
		order = strings.Split(chosen, ",")
	}
	clients := []keyservice.KeyServiceClient{keyservice.NewCustomLocalClient(service)}
	key, err := metadata.GetDataKeyWithKeyServices(clients, order)
	if err == nil {
		return key, nil
	}
	advice := "give the provider a key as you would the sops program, for example in SOPS_AGE_KEY_FILE"
	if groups := len(metadata.KeyGroups); groups > 1 {
		advice += fmt.Sprintf(" (it needs a key from %d of its %d key groups)", metadata.ShamirThreshold, groups)
	}
	return nil, fmt.Errorf("%w; %s%s", ErrNoKey, advice, strings.Join(service.failures, ""))
}

// keyService opens the data key of one file with sops' own key sources.
type keyService struct {
	keyservice.Server
	opened *sync.Map
	// localOnly, when set, says why only keys on this machine may be tried.
	localOnly string
	// failures has a line for each key that did not work.
	failures []string
}

// Decrypt opens a data key with one master key.
func (s *keyService) Decrypt(ctx context.Context, request *keyservice.DecryptRequest) (*keyservice.DecryptResponse, error) {
	response, err := s.open(ctx, request)
	if err != nil {
		reason := strings.Join(strings.Fields(err.Error()), " ")
		s.failures = append(s.failures, fmt.Sprintf("\n  %s: %s", describe(request.GetKey()), reason))
	}
	return response, err
}

func (s *keyService) open(ctx context.Context, request *keyservice.DecryptRequest) (*keyservice.DecryptResponse, error) {
	if s.localOnly != "" && !isLocal(request.GetKey()) {
		return nil, errors.New(s.localOnly)
	}
	id := describe(request.GetKey()) + "\n" + string(request.GetCiphertext())
	known, _ := s.opened.Load(id)
	if key, ok := known.([]byte); ok {
		return &keyservice.DecryptResponse{Plaintext: key}, nil
	}
	response, err := s.Server.Decrypt(ctx, request)
	if err == nil {
		s.opened.Store(id, response.GetPlaintext())
	}
	return response, err
}

// isLocal reports whether a key is looked for on this machine. For any other, the file
// names the address, region, role or profile that the runner's credentials are used with.
func isLocal(key *keyservice.Key) bool { return key.GetAgeKey() != nil || key.GetPgpKey() != nil }

func describe(key *keyservice.Key) string {
	switch {
	case key.GetAgeKey() != nil:
		return "age " + key.GetAgeKey().GetRecipient()
	case key.GetPgpKey() != nil:
		return "PGP " + key.GetPgpKey().GetFingerprint()
	case key.GetKmsKey() != nil:
		return "AWS KMS " + key.GetKmsKey().GetArn()
	case key.GetGcpKmsKey() != nil:
		return "Google Cloud KMS " + key.GetGcpKmsKey().GetResourceId()
	case key.GetAzureKeyvaultKey() != nil:
		return "Azure Key Vault " + key.GetAzureKeyvaultKey().GetVaultUrl() + " " + key.GetAzureKeyvaultKey().GetName()
	case key.GetVaultKey() != nil:
		return "Vault " + key.GetVaultKey().GetVaultAddress() + " " + key.GetVaultKey().GetKeyName()
	default:
		return "Huawei Cloud KMS " + key.GetHckmsKey().GetKeyId()
	}
}
