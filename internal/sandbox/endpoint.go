package sandbox

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// DefaultContext names the context of a kubeconfig for which no name is given.
const DefaultContext = "sandbox"

// Endpoint is a way in to a cluster: directly, or through a Proxy.
type Endpoint struct {
	// Host is the server's URL.
	Host string
	// CA is the PEM certificate that the server's is signed by.
	CA string
	// Token is a bearer token: the administrator's, unless As changed it.
	Token string
}

// As returns the endpoint with a restricted user's token.
func (e Endpoint) As(user User) Endpoint {
	e.Token = user.Token
	return e
}

// RESTConfig returns a new client configuration with no client-side throttle.
func (e Endpoint) RESTConfig() *rest.Config {
	return &rest.Config{
		Host:            e.Host,
		BearerToken:     e.Token,
		TLSClientConfig: rest.TLSClientConfig{CAData: []byte(e.CA)},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
}

// Kubeconfig returns a kubeconfig in which each name is a context for this
// endpoint. The first is current.
func (e Endpoint) Kubeconfig(contextNames ...string) string {
	if len(contextNames) == 0 {
		contextNames = []string{DefaultContext}
	}
	contexts := map[string]Endpoint{}
	for _, name := range contextNames {
		contexts[name] = e
	}
	return Kubeconfig(contextNames[0], contexts)
}

// Kubeconfig returns a kubeconfig for a fleet, with a context for each endpoint.
func Kubeconfig(current string, endpoints map[string]Endpoint) string {
	var clusters, users, contexts strings.Builder
	for _, name := range slices.Sorted(maps.Keys(endpoints)) {
		e := endpoints[name]
		fmt.Fprintf(&clusters, "- name: %q\n  cluster:\n    server: %s\n    certificate-authority-data: %s\n",
			name, e.Host, base64.StdEncoding.EncodeToString([]byte(e.CA)))
		fmt.Fprintf(&users, "- name: %q\n  user:\n    token: %q\n", name, e.Token)
		fmt.Fprintf(&contexts, "- name: %[1]q\n  context:\n    cluster: %[1]q\n    user: %[1]q\n", name)
	}
	return fmt.Sprintf("apiVersion: v1\nkind: Config\ncurrent-context: %q\nclusters:\n%susers:\n%scontexts:\n%s",
		current, &clusters, &users, &contexts)
}

// Kubectl runs the real kubectl against the endpoint and returns its standard
// output. The error holds its standard error.
func (e Endpoint) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	kubectl, err := testenv.Find("kubectl")
	if err != nil {
		return "", err
	}
	home, err := os.MkdirTemp("", "tazuna-kubectl-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(home) }()
	if err := testenv.Write(home, map[string]string{"kubeconfig": e.Kubeconfig()}); err != nil {
		return "", err
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, kubectl, args...)
	cmd.Env = append(CleanEnv(home), "KUBECONFIG="+filepath.Join(home, "kubeconfig"))
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(stdout), err
}

// CleanEnv returns an environment with a given HOME, and nothing that could
// name a real cluster, proxy or account.
func CleanEnv(home string) []string {
	env := []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "TMPDIR=" + home, "AWS_EC2_METADATA_DISABLED=true", "GORACE=" + os.Getenv("GORACE")}
	if testing.Testing() {
		// Tests trade memory for processor time. The benchmarks keep the default, as users do.
		env = append(env, "GOGC=400")
	}
	return env
}
