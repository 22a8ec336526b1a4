// Package sandbox runs a real Kubernetes control plane on loopback, a
// fault-injecting proxy before it, and real Terraform against it. It serves the
// tests, the demo and the benchmark, and is never linked into the provider.
package sandbox

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

const (
	readyTimeout = 3 * time.Minute
	pollInterval = 50 * time.Millisecond
)

var errNotYet = errors.New("not yet")

// Options say what a cluster runs.
type Options struct {
	// Controllers adds the controller manager, the scheduler, a kwok node and a
	// default StorageClass. Without them nothing rolls out, nothing is collected
	// and a deleted Namespace stays Terminating.
	Controllers bool
	// Port is the API server's. Zero picks a free one.
	Port int
	// APIServerArgs are added to the API server's flags.
	APIServerArgs []string
}

// Tools names the programs that Start needs.
func (o Options) Tools() []string {
	if o.Controllers {
		return []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kwok"}
	}
	return []string{"etcd", "kube-apiserver"}
}

// Cluster is a running control plane. Its programs die with this process.
type Cluster struct {
	Endpoint
	// ClientCertificate and ClientKey are the administrator's, as PEM.
	ClientCertificate, ClientKey string
	// Port is the API server's.
	Port int

	options     Options
	credentials credentials
	client      *http.Client
	userSecret  string
	users       atomic.Int64

	mutex   sync.Mutex
	dir     string
	daemons []daemon
}

type daemon struct {
	*process
	name, log string
}

// Start returns a cluster once it is ready. The context bounds only the start.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	keys, err := newCredentials()
	if err != nil {
		return nil, err
	}
	port := options.Port
	if port == 0 {
		if port, err = freePort(); err != nil {
			return nil, err
		}
	}
	c := &Cluster{
		Endpoint:          Endpoint{Host: "https://" + loopback(port), CA: keys.authority.certPEM, Token: rand.Text()},
		ClientCertificate: keys.admin.certPEM,
		ClientKey:         keys.admin.keyPEM,
		Port:              port,
		options:           options,
		credentials:       keys,
		userSecret:        rand.Text(),
	}
	if c.client, err = rest.HTTPClientFor(c.RESTConfig()); err != nil {
		return nil, err
	}
	if err := c.Rebuild(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

// Rebuild replaces the cluster, running or stopped, with an empty one that has
// a new identity but the same URL and credentials.
func (c *Cluster) Rebuild(ctx context.Context) error {
	c.Stop()
	dir, err := os.MkdirTemp("", "tazuna-sandbox-")
	if err != nil {
		return err
	}
	c.mutex.Lock()
	c.dir = dir
	c.mutex.Unlock()
	err = c.startAPIServer(ctx)
	if err == nil && c.options.Controllers {
		err = c.startControllers(ctx)
	}
	if err != nil {
		c.Stop()
		return fmt.Errorf("starting the sandbox: %w", err)
	}
	return nil
}

// Stop ends the cluster and removes its files. It may be called again.
func (c *Cluster) Stop() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, d := range slices.Backward(c.daemons) {
		d.kill()
	}
	c.client.CloseIdleConnections()
	_ = os.RemoveAll(c.dir) // What is left is in the temporary directory.
	c.daemons, c.dir = nil, ""
}

// Logs returns the last lines that each program wrote.
func (c *Cluster) Logs() string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var text strings.Builder
	for _, d := range c.daemons {
		fmt.Fprintf(&text, "--- %s\n%s\n", d.name, logTail(d.log))
	}
	return text.String()
}

// PIDs returns the process ids of the cluster's programs.
func (c *Cluster) PIDs() (pids []int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, d := range c.daemons {
		pids = append(pids, d.cmd.Process.Pid)
	}
	return pids
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *Cluster) launch(name string, args ...string) error {
	program, err := testenv.Find(name)
	if err != nil {
		return err
	}
	log, err := os.Create(c.path(name + ".log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.dir, CleanEnv(c.dir), log, log
	p, err := startProcess(cmd)
	if err != nil {
		return err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.daemons = append(c.daemons, daemon{process: p, name: name, log: log.Name()})
	return nil
}

// await polls until check passes, and gives up at once if a program has died.
func (c *Cluster) await(ctx context.Context, what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for {
		attempt, cancelAttempt := context.WithTimeout(ctx, 5*time.Second)
		err := check(attempt)
		cancelAttempt()
		if err == nil {
			return nil
		}
		if err := c.died(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w: %w\n%s", what, ctx.Err(), err, c.Logs())
		case <-time.After(pollInterval):
		}
	}
}

func (c *Cluster) died() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, d := range c.daemons {
		if d.exited() {
			return fmt.Errorf("%s ended with %s:\n%s", d.name, d.cmd.ProcessState, logTail(d.log))
		}
	}
	return nil
}

func (c *Cluster) get(ctx context.Context, path string, answer any) error {
	return c.call(ctx, http.MethodGet, path, nil, answer)
}

func (c *Cluster) post(ctx context.Context, path string, value, answer any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.call(ctx, http.MethodPost, path, body, answer)
}

func (c *Cluster) call(ctx context.Context, method, path string, body []byte, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.Host+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, text)
	case answer != nil:
		return json.Unmarshal(text, answer)
	}
	return nil
}
