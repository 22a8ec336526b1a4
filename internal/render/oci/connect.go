package oci

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

const (
	// attempts is how often a request that fails in a passing way is made.
	attempts = 5
	// firstPause doubles after each attempt.
	firstPause = 200 * time.Millisecond
	// connectTimeout and answerTimeout bound the wait for a silent registry.
	connectTimeout = 15 * time.Second
	answerTimeout  = time.Minute
)

// Login is a user name and password for a registry.
type Login struct {
	Host, Username, Password string
}

// Access says how to reach a registry. The zero value uses HTTPS, or HTTP for a
// loopback registry that speaks nothing else.
type Access struct {
	PlainHTTP bool
	// Insecure skips the check of the registry's certificate.
	Insecure bool
	// RequireTLS turns off the exception for loopback, unless PlainHTTP is set.
	RequireTLS bool
	// Username and Password, if either is set, come before Options.Logins and
	// Docker's config.
	Username, Password string
	TLSFiles           render.TLSFiles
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
	// dockerFailure is why Docker's config gave no login, if it was asked and failed.
	dockerFailure atomic.Pointer[error]
}

// tokenWatch notes the tokens that a login has bought.
type tokenWatch struct {
	next    http.RoundTripper
	secrets *secret.Tracker
}

func (w tokenWatch) RoundTrip(request *http.Request) (*http.Response, error) {
	if token, ok := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer "); ok {
		w.secrets.Add(token)
	}
	return w.next.RoundTrip(request)
}

// call runs one exchange with a repository, again if it fails in a passing way.
func (c *Client) call(ctx context.Context, ref Reference, access Access, exchange func(*remote.Repository) error) error {
	conn, err := c.connections.Get(ctx, endpoint{ref.Host, access}, func() (*connection, error) {
		return c.connect(ctx, ref.Host, access)
	})
	if err != nil {
		return explain(err, ref.Host)
	}
	for attempt := 1; ; attempt++ {
		err := exchange(&remote.Repository{
			Client:           conn.client,
			Reference:        registry.Reference{Registry: ref.Host, Repository: ref.Repository},
			PlainHTTP:        conn.plainHTTP,
			MaxMetadataBytes: MaxManifestBytes,
		})
		if err == nil || attempt == attempts || !transient(err) {
			if failure := conn.dockerFailure.Load(); failure != nil && needsLogin(err) {
				err = fmt.Errorf("%w (%s)", err, dockerFault(*failure))
			}
			return conn.secrets.ScrubError(explain(err, ref.Host))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(firstPause << (attempt - 1)):
		}
	}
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
	plain := &http.Client{Transport: tokenWatch{transport, &conn.secrets}}
	if !access.PlainHTTP && !access.RequireTLS && isLoopback(host) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+host+"/v2/", nil)
		if err != nil {
			return nil, err
		}
		response, err := plain.Do(request)
		if err == nil {
			_ = response.Body.Close()
		} else if conn.plainHTTP = errors.Is(err, http.ErrSchemeMismatch); !conn.plainHTTP {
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
			credential, err := c.credential(ctx, asked, access)
			if err != nil {
				// A Docker config that does not work must not block public artifacts.
				conn.dockerFailure.Store(&err)
				return auth.EmptyCredential, ctx.Err()
			}
			conn.secrets.Add(credential.Password, credential.RefreshToken, credential.AccessToken)
			return credential, nil
		},
	}
	return conn, nil
}

func (c *Client) credential(ctx context.Context, host string, access Access) (auth.Credential, error) {
	if access.Username != "" || access.Password != "" {
		return auth.Credential{Username: access.Username, Password: access.Password}, nil
	}
	for _, login := range c.options.Logins {
		if name, _, _ := strings.Cut(withoutScheme(login.Host), "/"); canonicalHost(name) == canonicalHost(host) {
			return auth.Credential{Username: login.Username, Password: login.Password}, nil
		}
	}
	return c.dockerLogins.Get(ctx, host, func() (auth.Credential, error) {
		store, err := credentials.NewStoreFromDocker(credentials.StoreOptions{})
		if err != nil {
			return auth.EmptyCredential, err
		}
		return credentials.Credential(store)(ctx, host)
	})
}

// dockerFault never quotes the error, which can hold the login that it could not parse.
func dockerFault(err error) string {
	if missing, ok := errors.AsType[*exec.Error](err); ok {
		return "Docker's config names the credential helper " + missing.Name + ", which is not on PATH"
	}
	return "Docker's config is not valid, or its credential helper failed"
}

func needsLogin(err error) bool {
	return status(err) == http.StatusUnauthorized || status(err) == http.StatusForbidden || errors.Is(err, auth.ErrBasicCredentialNotFound)
}

func status(err error) int {
	if response, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return response.StatusCode
	}
	return 0
}

func transient(err error) bool {
	if code := status(err); code != 0 {
		return code == http.StatusRequestTimeout || code == http.StatusTooManyRequests ||
			code >= http.StatusInternalServerError && code != http.StatusNotImplemented
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return true
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)
}

func notFound(err error) bool {
	return errors.Is(err, errdef.ErrNotFound) || status(err) == http.StatusNotFound
}

// explain adds the fix to the failures that have one.
func explain(err error, host string) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case needsLogin(err):
		return fmt.Errorf("%w; check the name, and give a working login for %s in the provider's registries, or with docker login and its credential helper", err, host)
	case errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("%w; set plainHTTP if %s has no TLS", err, host)
	case untrusted:
		return fmt.Errorf("%w; trust the CA of %s (SSL_CERT_FILE, or a helmfile repository's caFile), or set insecureSkipVerify", err, host)
	}
	return err
}
