package render

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// maxPEMBytes is far above the size of any CA bundle.
const maxPEMBytes = 5 << 20

// TLSFiles are the paths of a repository's or registry's PEM files. Any may be empty.
type TLSFiles struct {
	CA, Certificate, Key string
}

// Config returns a client's TLS settings.
func (f TLSFiles) Config(skipVerify bool) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: skipVerify} //nolint:gosec // The user's choice.
	if f.CA != "" {
		if info, err := os.Stat(f.CA); err == nil && (!info.Mode().IsRegular() || info.Size() > maxPEMBytes) {
			return nil, fmt.Errorf("caFile %s is not a file of at most %d MiB", f.CA, maxPEMBytes>>20)
		}
		text, err := os.ReadFile(f.CA)
		if err != nil {
			return nil, fmt.Errorf("caFile: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("caFile %s holds no PEM certificate", f.CA)
		}
	}
	if f.Certificate != "" || f.Key != "" {
		pair, err := tls.LoadX509KeyPair(f.Certificate, f.Key)
		if err != nil {
			return nil, fmt.Errorf("certFile and keyFile: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
