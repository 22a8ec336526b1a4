package cluster

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// DefaultParallelism is how many requests a Client has in flight at most.
const DefaultParallelism = 32

// Client is one connection. It is shared by every stack on its cluster.
type Client struct {
	// Server is the API server's URL, and Context the name it goes by, if any.
	Server, Context string

	rest      *rest.RESTClient
	dynamic   dynamic.Interface
	metadata  metadata.Interface
	discovery *discovery.DiscoveryClient
	throttle  *throttle
	// reached is set once the server has answered, after which an outage is waited out.
	reached atomic.Bool
	// pluginComplaint says why the credential plugin fails.
	pluginComplaint func() string

	catalogMu sync.Mutex
	catalog   *kinds.Catalog
	// catalogAt is when the catalog was asked for.
	catalogAt time.Time
	// outage is why the last discovery that got no answer failed, and outageAt when.
	outage   error
	outageAt time.Time
}

// New prepares a connection. It sends no request.
func New(connection Connection, parallelism int) (*Client, error) {
	config, name, err := connection.resolve()
	if err != nil {
		return nil, err
	}
	if parallelism <= 0 {
		parallelism = DefaultParallelism
	}
	config.QPS = -1 // Our own throttle and the server's 429 are the only limits.
	config.UserAgent = object.Manager
	config.WarningHandlerWithContext = warningRouter{}
	config.Dial = (&net.Dialer{Timeout: 10 * time.Second, KeepAlive: 30 * time.Second}).DialContext
	transport, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("the credentials for %s cannot be used: %w", config.Host, err)
	}
	c := &Client{Server: strings.TrimSuffix(config.Host, "/"), Context: name, throttle: newThrottle(parallelism)}
	c.pluginComplaint = sync.OnceValue(func() string { return complaintOf(config.ExecProvider) })
	forObjects := dynamic.ConfigFor(config)
	forObjects.NegotiatedSerializer = singlePassSerializers{forObjects.NegotiatedSerializer}
	if c.rest, err = rest.UnversionedRESTClientForConfigAndClient(forObjects, transport); err != nil {
		return nil, err
	}
	c.dynamic = dynamic.New(c.rest)
	if c.metadata, err = metadata.NewForConfigAndClient(config, transport); err != nil {
		return nil, err
	}
	c.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, transport)
	return c, err
}

// String names the cluster for messages.
func (c *Client) String() string {
	if c.Context == "" {
		return c.Server
	}
	return `context "` + c.Context + `" (` + c.Server + ")"
}

// Parallelism is how many requests can be in flight.
func (c *Client) Parallelism() int { return c.throttle.most }

type contextKey int

const (
	warningsKey contextKey = iota
	urgentKey
)

// WithWarnings sends the server's warnings about requests under ctx to report.
func WithWarnings(ctx context.Context, report func(text string)) context.Context {
	return context.WithValue(ctx, warningsKey, report)
}

// Urgent lets requests under ctx pass the queue, as a lock's renewal must.
func Urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey, true) }

type warningRouter struct{}

func (warningRouter) HandleWarningHeaderWithContext(ctx context.Context, code int, _, text string) {
	if report, ok := ctx.Value(warningsKey).(func(string)); ok && code == 299 && text != "" {
		report(text)
	}
}
