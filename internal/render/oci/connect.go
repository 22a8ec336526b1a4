package oci

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/retry"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

const (
	// attempts is how often a request is made while it fails for a transient reason.
	attempts = 5
	// connectTimeout and answerTimeout bound the wait for a silent registry.
	connectTimeout = 15 * time.Second
	answerTimeout  = time.Minute
)

// Access says how to reach a registry. The zero value uses HTTPS, or HTTP for a
// loopback registry that speaks nothing else.
type Access struct {
	PlainHTTP bool
	// Insecure skips the check of the registry's certificate.
	Insecure bool
	// RequireTLS turns off the exception for loopback, unless PlainHTTP is set.
	RequireTLS bool
	// Username and Password, if either is set, come before any other login.
	Username, Password string
	// HelmConfig is the file that `helm registry login` writes. If set, it comes after Options.Logins and before Docker's config.
	HelmConfig string
	TLSFiles   render.TLSFiles
}

type endpoint struct {
	host   string
	access Access
}

type connection struct {
	client    *auth.Client
	plainHTTP bool
	// secrets holds the passwords and tokens sent, in case a registry quotes one back.
	secrets secret.Tracker
	// configFault says why Helm's or Docker's config could not be read, if so.
	configFault atomic.Pointer[string]
	// usesHelmLogin is set once a login from Helm's config has been sent.
	usesHelmLogin atomic.Bool
	// helmLoginRefused holds the repositories that refused that login and worked without it.
	helmLoginRefused sync.Map
}

// tokenRecorder records each bearer token that is sent, so that it can be scrubbed from errors.
type tokenRecorder struct {
	next    http.RoundTripper
	secrets *secret.Tracker
}

func (w tokenRecorder) RoundTrip(request *http.Request) (*http.Response, error) {
	if token, ok := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer "); ok {
		w.secrets.Add(token)
	}
	return w.next.RoundTrip(request)
}

// call runs one exchange with a repository, and repeats it after a transient failure.
func (c *Client) call(ctx context.Context, ref Reference, access Access, exchange func(*remote.Repository) error) error {
	conn, err := c.connections.Get(ctx, endpoint{ref.Host, access}, func() (*connection, error) {
		return c.connect(ctx, ref.Host, access)
	})
	if err != nil {
		return explain(err, ref.Host, access)
	}
	withoutHelm := access
	withoutHelm.HelmConfig = ""
	if _, refused := conn.helmLoginRefused.Load(ref.Repository); refused {
		return c.call(ctx, ref, withoutHelm, exchange)
	}
	err = retry.Do(ctx, attempts, transient, func() error {
		return exchange(&remote.Repository{
			Client:           conn.client,
			Reference:        registry.Reference{Registry: ref.Host, Repository: ref.Repository},
			PlainHTTP:        conn.plainHTTP,
			MaxMetadataBytes: MaxManifestBytes,
		})
	})
	// Logins to cloud registries expire within hours, and a stale one of Helm's must not hide Docker's or block a public chart.
	if needsLogin(err) && conn.usesHelmLogin.Load() {
		if second := c.call(ctx, ref, withoutHelm, exchange); !needsLogin(second) {
			conn.helmLoginRefused.Store(ref.Repository, true)
			return second
		}
	}
	if fault := conn.configFault.Load(); fault != nil && needsLogin(err) {
		err = fmt.Errorf("%w (%s)", err, *fault)
	}
	return conn.secrets.ScrubError(explain(err, ref.Host, access))
}

func (c *Client) connect(ctx context.Context, host string, access Access) (*connection, error) {
	config, err := access.TLSFiles.Config(access.Insecure)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:       config,
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: answerTimeout,
		IdleConnTimeout:       answerTimeout,
		MaxIdleConnsPerHost:   8,
		ForceAttemptHTTP2:     true,
	}
	conn := &connection{plainHTTP: access.PlainHTTP}
	plain := &http.Client{Transport: tokenRecorder{c.limiter.Transport(transport), &conn.secrets}}
	if mayLackTLS := !access.PlainHTTP && !access.RequireTLS && isLoopback(host); mayLackTLS {
		if conn.plainHTTP, err = speaksOnlyHTTP(ctx, plain, host); err != nil {
			return nil, err
		}
	}
	conn.client = &auth.Client{
		Client: plain,
		Header: http.Header{"User-Agent": {"terraform-provider-tazuna"}},
		Cache:  auth.NewCache(),
		Credential: func(ctx context.Context, asked string) (auth.Credential, error) {
			if canonicalHost(asked) != canonicalHost(host) {
				return auth.EmptyCredential, nil
			}
			credential := c.credential(ctx, conn, asked, access)
			conn.secrets.Add(credential.Password, credential.RefreshToken, credential.AccessToken)
			return credential, ctx.Err()
		},
	}
	return conn, nil
}

func speaksOnlyHTTP(ctx context.Context, client *http.Client, host string) (bool, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+host+"/v2/", nil)
	if err != nil {
		return false, err
	}
	response, err := client.Do(request)
	switch {
	case errors.Is(err, http.ErrSchemeMismatch):
		return true, nil
	case err != nil:
		return false, err
	}
	return false, response.Body.Close()
}

func needsLogin(err error) bool {
	refused := status(err) == http.StatusUnauthorized || status(err) == http.StatusForbidden
	return refused || errors.Is(err, auth.ErrBasicCredentialNotFound)
}

func status(err error) int {
	if response, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return response.StatusCode
	}
	return 0
}

func transient(err error) bool {
	if code := status(err); code != 0 {
		return retry.TransientStatus(code)
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return true
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)
}

func notFound(err error) bool {
	return errors.Is(err, errdef.ErrNotFound) || status(err) == http.StatusNotFound
}

// explain adds advice to the failures that the user can fix.
func explain(err error, host string, access Access) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case needsLogin(err):
		command := "docker login"
		if access.HelmConfig != "" {
			command = "helm registry login or docker login"
		}
		return fmt.Errorf("%w; check the name, and give a working login for %s in the provider's registries, or with %s",
			err, host, command)
	case errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("%w; set plainHTTP if %s has no TLS", err, host)
	case untrusted:
		return fmt.Errorf("%w; trust the CA of %s (add it to the system's certificates, to a helmfile repository's caFile "+
			"or, on Linux, to SSL_CERT_FILE), or set insecureSkipVerify", err, host)
	}
	return err
}
