package sandbox

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// Request is a request that reached a Proxy.
type Request struct {
	// Number counts from 1 since the last Clear.
	Number       int
	Method, Path string
	Query        url.Values
	Body         []byte
	// Token is the caller's bearer token.
	Token         string
	DryRun, Watch bool
	// MetadataOnly means that the caller asked for no more of an object than its metadata.
	MetadataOnly bool
}

// Write reports whether the request asks the server to store or delete something.
func (r Request) Write() bool {
	return r.Method != http.MethodGet && !r.DryRun && !strings.HasPrefix(r.Path, "/apis/authorization.k8s.io/")
}

// String returns the method, path and query.
func (r Request) String() string {
	return strings.TrimSuffix(r.Method+" "+r.Path+"?"+r.Query.Encode(), "?")
}

// Proxy stands on loopback before a cluster. It records requests, and can
// delay and break them. The caller's token or client certificate is passed on.
type Proxy struct {
	Endpoint

	server *http.Server
	// A caller that showed the administrator's certificate is forwarded with it.
	plain, certified *http.Transport
	target           *url.URL

	mutex    sync.Mutex
	requests []Request
	latency  time.Duration
	hook     func(Request) Fault
}

type connectionKey struct{}

// NewProxy starts a proxy with a certificate authority of its own.
func NewProxy(cluster *Cluster) (*Proxy, error) {
	own, err := newCredentials()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", loopback(0))
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(cluster.credentials.authority.certificate)
	upstream := func(certificates []tls.Certificate) *http.Transport {
		return &http.Transport{
			TLSClientConfig:    &tls.Config{RootCAs: trusted, Certificates: certificates},
			ForceAttemptHTTP2:  true,
			DisableCompression: true,
		}
	}
	p := &Proxy{
		Endpoint:  Endpoint{Host: "https://" + listener.Addr().String(), CA: own.authority.certPEM, Token: cluster.Token},
		plain:     upstream(nil),
		certified: upstream(cluster.credentials.admin.forTLS()),
		target:    &url.URL{Scheme: "https", Host: loopback(cluster.Port)},
	}
	p.server = &http.Server{
		Handler:           http.HandlerFunc(p.serve),
		TLSConfig:         &tls.Config{Certificates: own.server.forTLS(), ClientCAs: trusted, ClientAuth: tls.VerifyClientCertIfGiven},
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0),
		ConnContext: func(ctx context.Context, connection net.Conn) context.Context {
			return context.WithValue(ctx, connectionKey{}, connection)
		},
	}
	go func() { _ = p.server.ServeTLS(listener, "", "") }() // It ends on Close.
	return p, nil
}

func (k *keyPair) forTLS() []tls.Certificate {
	return []tls.Certificate{{Certificate: [][]byte{k.certificate.Raw}, PrivateKey: k.key}}
}

// Close ends the proxy and every request in flight.
func (p *Proxy) Close() {
	_ = p.server.Close()
	p.plain.CloseIdleConnections()
	p.certified.CloseIdleConnections()
}

// SetLatency delays every later request.
func (p *Proxy) SetLatency(latency time.Duration) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.latency = latency
}

// SetHook sets what decides each later request's fault; nil means none. The
// hook is called concurrently, and may block.
func (p *Proxy) SetHook(hook func(Request) Fault) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.hook = hook
}

// Requests returns the requests since the last Clear, faulted ones included.
func (p *Proxy) Requests() []Request {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Clone(p.requests)
}

// Writes returns those of Requests that write.
func (p *Proxy) Writes() []Request {
	return slices.DeleteFunc(p.Requests(), func(r Request) bool { return !r.Write() })
}

// Clear forgets the recorded requests.
func (p *Proxy) Clear() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.requests = nil
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // The caller has gone.
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	request := describe(r, body)

	p.mutex.Lock()
	request.Number = len(p.requests) + 1
	p.requests = append(p.requests, request)
	latency, hook := p.latency, p.hook
	p.mutex.Unlock()

	time.Sleep(latency)
	var fault Fault
	if hook != nil {
		fault = hook(request)
	}
	forward := &httputil.ReverseProxy{
		Rewrite:   func(out *httputil.ProxyRequest) { out.SetURL(p.target) },
		Transport: p.plain,
		ErrorLog:  p.server.ErrorLog,
		// A cluster that is down should look down, not like a gateway's 502.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	if len(r.TLS.VerifiedChains) > 0 {
		forward.Transport = p.certified
	}
	if request.Watch {
		forward.FlushInterval = -1
	}
	fault.serve(w, r, forward)
}

func describe(r *http.Request, body []byte) Request {
	query := r.URL.Query()
	return Request{
		Method: r.Method,
		Path:   r.URL.Path,
		Query:  query,
		Body:   body,
		Token:  strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "),
		// A DELETE carries its options in its body.
		DryRun: query.Has("dryRun") || r.Method == http.MethodDelete && bytes.Contains(body, []byte(`"dryRun"`)),
		Watch:  query.Get("watch") == "true" || query.Get("watch") == "1",

		MetadataOnly: strings.Contains(r.Header.Get("Accept"), "as=PartialObjectMetadata"),
	}
}
