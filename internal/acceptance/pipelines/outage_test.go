package pipelines_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

func TestAWaitOutlastsAnOutageThatIsLongerThanTheLease(t *testing.T) {
	c := scenario.New(t)
	c.App(strings.Replace(scenario.Deployment("web", "web:1"), "metadata: {labels:",
		fmt.Sprintf("metadata: {annotations: {%s: %s}, labels:", sandbox.PodAnnotation, sandbox.PodStuck), 1))
	c.Stack("wait = true")
	run, err := c.TF.Start(t.Context(), "apply", "-auto-approve")
	check(c, err)
	c.Eventually("the Pod exists", func() bool { return c.Kubectl("get", "pods", "-n", "NS_", "-o", "name") != "" })

	c.Proxy.SetHook(func(sandbox.Request) sandbox.Fault { return sandbox.Fault{Status: http.StatusServiceUnavailable} })
	c.Kubectl("annotate", "pods", "--all", "-n", "NS_", "--overwrite", sandbox.PodAnnotation+"="+sandbox.PodRun)
	select {
	case <-run.Done():
	case <-time.After(state.LeaseDuration + 5*time.Second):
	}
	c.Proxy.SetHook(nil)
	c.Expect(0, run.Wait())
}

func TestAnExpiredLoginIsNamedAndTheStackIsNotToBeForgotten(t *testing.T) {
	c := scenario.New(t)
	const secret = "a-client-secret-of-the-plugin"
	c.Stack()
	c.App(scenario.ConfigMap("flags", "1"))
	c.Apply()

	c.Write("plugin", "#!/bin/sh\necho a-token-on-stdout\necho \"token has expired for $CLIENT_SECRET\" >&2\nexit 1\n")
	check(c, os.Chmod(filepath.Join(c.TF.Dir, "plugin"), 0o700))
	connection := fmt.Sprintf("host = %q\ncluster_ca_certificate = %q\n", c.Proxy.Host, c.Proxy.CA)
	c.Provider(connection + `exec = { api_version = "client.authentication.k8s.io/v1", command = "./plugin", env = { CLIENT_SECRET = "` + secret + `" } }`)
	c.PlanFails().Saying("token has expired", "Log in again").NotSaying("state rm", secret, "a-token-on-stdout")
	c.DestroyFails("-refresh=false").Saying("token has expired", "Log in again").NotSaying("state rm")

	c.Provider(connection + `token = "expired"`)
	c.PlanFails().Saying("log in again").NotSaying("state rm")
}
