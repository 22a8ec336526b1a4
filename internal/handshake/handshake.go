// Package handshake shortens the provider's start, which Terraform waits for several times in every command.
//
// go-plugin makes a P-521 key for its connection to Terraform, and the first use of that curve in a process builds a
// large table. This package has it built on another core while the libraries initialise, which they do one at a time.
// It imports little, so that it is initialised before most of them.
package handshake

import (
	"crypto/ecdh"
	"crypto/rand"
	"os"
)

func init() {
	// Terraform sets this variable when it asks for TLS.
	if os.Getenv("PLUGIN_CLIENT_CERT") != "" {
		go func() { _, _ = ecdh.P521().GenerateKey(rand.Reader) }() // Only the table is wanted, not the key.
	}
}
