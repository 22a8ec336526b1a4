package chart

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/retry"
)

// Limits on what a repository sends.
const (
	MaxIndexBytes   = 256 << 20
	DownloadTimeout = 5 * time.Minute
)

// attempts is how often a request is made while it fails for a transient reason.
const attempts = 3

func (g *loading) get(ctx context.Context, repository Repository, address *url.URL, limit int64) ([]byte, error) {
	for _, file := range []string{repository.CAFile, repository.CertFile, repository.KeyFile} {
		if err := render.Confine(g.ref.Artifact, file); file != "" && err != nil {
			return nil, err
		}
	}
	client, err := g.clients.Compute(repository, func() (*http.Client, error) { return newClient(repository, &g.limiter) })
	if err != nil {
		return nil, err
	}
	var body []byte
	err = retry.Do(ctx, attempts, isTransient, func() (err error) {
		body, err = getOnce(ctx, client, address, limit)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("GET %s: %w", display(address), err)
	}
	return body, nil
}

// transientError marks a failure that another attempt may not meet.
type transientError struct{ error }

func (e transientError) Unwrap() error { return e.error }

func isTransient(err error) bool {
	_, transient := errors.AsType[transientError](err)
	return transient
}

func getOnce(ctx context.Context, client *http.Client, address *url.URL, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, errors.New("the URL is not valid")
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, classify(err)
	}
	defer func() { _ = response.Body.Close() }()
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return nil, fmt.Errorf("%d %s; check the repository's username and password", code, http.StatusText(code))
	case retry.TransientStatus(code):
		return nil, transientError{fmt.Errorf("%d %s", code, http.StatusText(code))}
	case code != http.StatusOK:
		return nil, fmt.Errorf("%d %s", code, http.StatusText(code))
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	switch {
	case int64(len(body)) > limit:
		return nil, fmt.Errorf("the answer is over the limit of %d MiB", limit>>20)
	case err != nil:
		return nil, transientError{err}
	}
	return body, nil
}

// classify drops the URL, which may hold a token, from a failed request's error, and marks the error if it is transient.
func classify(err error) error {
	failed, ok := errors.AsType[*url.Error](err)
	if !ok {
		return err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, rateLimited := errors.AsType[*retry.RateLimitError](err)
	if untrusted || rateLimited || failed.Timeout() {
		return failed.Err
	}
	return transientError{failed.Err}
}

func (r Repository) tlsFiles() render.TLSFiles {
	return render.TLSFiles{CA: r.CAFile, Certificate: r.CertFile, Key: r.KeyFile}
}

func newClient(repository Repository, limiter *retry.Limiter) (*http.Client, error) {
	config, err := repository.tlsFiles().Config(repository.SkipTLSVerify)
	if err != nil {
		return nil, err
	}
	origin, err := parseHTTP(repository.URL)
	if err != nil {
		return nil, err
	}
	if repository.Username == "" && repository.Password == "" {
		repository.Username = origin.User.Username()
		repository.Password, _ = origin.User.Password()
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute,
	}
	return &http.Client{Timeout: DownloadTimeout, Transport: &authorizer{limiter.Transport(transport), repository, origin}}, nil
}

// authorizer decides for each request, redirects included, whether it carries
// the credentials.
type authorizer struct {
	next       http.RoundTripper
	repository Repository
	origin     *url.URL
}

func (a *authorizer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "terraform-provider-tazuna")
	request.Header.Del("Referer")
	sameOrigin := request.URL.Scheme == a.origin.Scheme && strings.EqualFold(request.URL.Host, a.origin.Host)
	redirected := request.Response != nil
	if redirected && !sameOrigin {
		request.Header.Del("Authorization")
	}
	// passCredentials does not apply to a redirect. That mostly leads to a presigned URL, which refuses any other credentials.
	mayHaveLogin := sameOrigin || a.repository.PassCredentials && !redirected
	if mayHaveLogin && a.repository.Username+a.repository.Password != "" {
		request.SetBasicAuth(a.repository.Username, a.repository.Password)
	}
	// Some servers label a .tgz as gzip-encoded, and unpacking it would change its digest.
	if !strings.HasSuffix(request.URL.Path, ".yaml") {
		request.Header.Set("Accept-Encoding", "identity")
	}
	return a.next.RoundTrip(request)
}
