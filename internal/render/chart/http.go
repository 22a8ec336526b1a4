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
)

// Limits on what a repository sends.
const (
	MaxIndexBytes   = 256 << 20
	DownloadTimeout = 5 * time.Minute
)

const (
	attempts   = 3
	retryDelay = 250 * time.Millisecond
)

func (g *loading) get(ctx context.Context, repository Repository, address *url.URL, limit int64) ([]byte, error) {
	for _, file := range []string{repository.CAFile, repository.CertFile, repository.KeyFile} {
		if err := render.Confine(g.ref.Artifact, file); file != "" && err != nil {
			return nil, err
		}
	}
	client, err := g.clients.Compute(repository, func() (*http.Client, error) { return newClient(repository) })
	if err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		body, transient, err := getOnce(ctx, client, address, limit)
		if err == nil {
			return body, nil
		}
		if !transient || attempt == attempts {
			return nil, fmt.Errorf("GET %s: %w", display(address), err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Duration(attempt) * retryDelay):
		}
	}
}

func getOnce(ctx context.Context, client *http.Client, address *url.URL, limit int64) (body []byte, transient bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, false, errors.New("the URL is not valid")
	}
	response, err := client.Do(request)
	if failed := (*url.Error)(nil); errors.As(err, &failed) {
		var untrusted *tls.CertificateVerificationError
		return nil, !failed.Timeout() && !errors.As(err, &untrusted), failed.Err
	} else if err != nil {
		return nil, false, err
	}
	defer func() { _ = response.Body.Close() }()
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return nil, false, fmt.Errorf("%d %s; check the repository's username and password", code, http.StatusText(code))
	case code != http.StatusOK:
		return nil, code == http.StatusTooManyRequests || code >= http.StatusInternalServerError, fmt.Errorf("%d %s", code, http.StatusText(code))
	}
	body, err = io.ReadAll(io.LimitReader(response.Body, limit+1))
	if int64(len(body)) > limit {
		return nil, false, fmt.Errorf("the answer is over the limit of %d MiB", limit>>20)
	}
	return body, true, err
}

func (r Repository) tlsFiles() render.TLSFiles {
	return render.TLSFiles{CA: r.CAFile, Certificate: r.CertFile, Key: r.KeyFile}
}

func newClient(repository Repository) (*http.Client, error) {
	config, err := repository.tlsFiles().Config(repository.SkipTLSVerify)
	if err != nil {
		return nil, err
	}
	home, err := parseHTTP(repository.URL)
	if err != nil {
		return nil, err
	}
	if repository.Username == "" && repository.Password == "" {
		repository.Username = home.User.Username()
		repository.Password, _ = home.User.Password()
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute}
	return &http.Client{Timeout: DownloadTimeout, Transport: &authorizer{transport, repository, home}}, nil
}

// authorizer decides for each request, redirects included, whether it carries
// the credentials.
type authorizer struct {
	next       http.RoundTripper
	repository Repository
	home       *url.URL
}

func (a *authorizer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "terraform-provider-tazuna")
	request.Header.Del("Referer")
	atHome := request.URL.Scheme == a.home.Scheme && strings.EqualFold(request.URL.Host, a.home.Host)
	if !atHome && request.Response != nil {
		request.Header.Del("Authorization")
	}
	// A redirect elsewhere is mostly to a signed URL, which refuses other credentials.
	passed := a.repository.PassCredentials && request.Response == nil
	if (atHome || passed) && a.repository.Username+a.repository.Password != "" {
		request.SetBasicAuth(a.repository.Username, a.repository.Password)
	}
	// Some servers label a .tgz as gzip-encoded, and unpacking it would change its digest.
	if !strings.HasSuffix(request.URL.Path, ".yaml") {
		request.Header.Set("Accept-Encoding", "identity")
	}
	return a.next.RoundTrip(request)
}
