package oci

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/options"
	"github.com/sigstore/sigstore/pkg/signature/payload"
)

const (
	statementType = "application/vnd.in-toto+json"
	// signPredicate is the predicate type of a signature. An attestation, such as a scan report, has another type,
	// and does not mean that the key's owner approves of the artifact.
	signPredicate = "https://sigstore.dev/cosign/sign/v1"
)

// key holds a verifier for each scheme that cosign's versions use with a public key.
type key []signature.Verifier

// CheckPublicKey says what is wrong with the PEM text of a verify rule's key.
func CheckPublicKey(text string) error {
	_, err := parseKey(text)
	return err
}

func parseKey(text string) (key, error) {
	// The parser's error is dropped in case the text is a private key.
	public, err := cryptoutils.UnmarshalPEMToPublicKey([]byte(strings.TrimSpace(text)))
	if err != nil {
		return nil, errors.New(`public_key is not a public key in PEM; give the text of the file, as in file("cosign.pub")`)
	}
	var schemes [][]signature.LoadOption
	switch public.(type) {
	case ed25519.PublicKey:
		schemes = append(schemes, nil, []signature.LoadOption{options.WithED25519ph()})
	case *ecdsa.PublicKey, *rsa.PublicKey:
		for _, hash := range []crypto.Hash{crypto.SHA256, crypto.SHA384, crypto.SHA512} {
			schemes = append(schemes, []signature.LoadOption{options.WithHash(hash)})
		}
	default:
		return nil, errors.New("public_key must be an ECDSA, RSA or Ed25519 key")
	}
	verifiers := make(key, len(schemes))
	for i, scheme := range schemes {
		if verifiers[i], err = signature.LoadVerifierWithOpts(public, scheme...); err != nil {
			return nil, fmt.Errorf("public_key: %w", err)
		}
	}
	return verifiers, nil
}

func (k key) signed(message, sig []byte) bool {
	return slices.ContainsFunc(k, func(verifier signature.Verifier) bool {
		return verifier.VerifySignature(bytes.NewReader(sig), bytes.NewReader(message)) == nil
	})
}

// signedPayload checks a signature of the .sig layout.
func (k key) signedPayload(data []byte, encoded, digest string) bool {
	var claim payload.SimpleContainerImage
	sig, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || !k.signed(data, sig) || json.Unmarshal(data, &claim) != nil {
		return false
	}
	return claim.Critical.Type == payload.CosignSignatureType && claim.Critical.Image.DockerManifestDigest == digest
}

// bundle is the part of a sigstore bundle that a public key can check.
type bundle struct {
	Envelope struct {
		Payload     []byte `json:"payload"`
		PayloadType string `json:"payloadType"`
		Signatures  []struct {
			Sig []byte `json:"sig"`
		} `json:"signatures"`
	} `json:"dsseEnvelope"`
}

type statement struct {
	PredicateType string `json:"predicateType"`
	Subject       []struct {
		Digest map[string]string `json:"digest"`
	} `json:"subject"`
}

// signedBundle checks a bundle, whose DSSE envelope holds a statement about the digest.
func (k key) signedBundle(data []byte, digest string) bool {
	var b bundle
	if json.Unmarshal(data, &b) != nil || b.Envelope.PayloadType != statementType || len(b.Envelope.Signatures) != 1 {
		return false
	}
	message := fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(statementType), statementType, len(b.Envelope.Payload), b.Envelope.Payload)
	var claim statement
	if !k.signed(message, b.Envelope.Signatures[0].Sig) || json.Unmarshal(b.Envelope.Payload, &claim) != nil {
		return false
	}
	if claim.PredicateType != signPredicate {
		return false
	}
	for _, subject := range claim.Subject {
		if "sha256:"+subject.Digest["sha256"] == digest {
			return true
		}
	}
	return false
}
