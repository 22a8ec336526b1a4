package plan_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

const balancerKey = "Service/NS_/web"

func balancer(metadata, ports string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: web, %s}, spec: {type: LoadBalancer, ports: [%s]}}", metadata, ports)
}

// assignAddress does what a cloud's controller would.
func assignAddress(c *scenario.Case, address string) {
	c.Kubectl("-n", "NS_", "patch", "service", "web", "--subresource=status", "--type=merge",
		"-p", `{"status": {"loadBalancer": {"ingress": [{"ip": "`+address+`"}]}}}`)
}

// assignAddressLate assigns one only once the provider has read the Service a few times, so an apply that did not wait would miss it.
func assignAddressLate(c *scenario.Case, address string) {
	var reads atomic.Int64
	c.Proxy.SetHook(func(request sandbox.Request) sandbox.Fault {
		isRead := request.Method == http.MethodGet && strings.HasSuffix(request.Path, "/services/web")
		if isRead && c.Find(balancerKey) != nil && reads.Add(1) == 3 {
			assignAddress(c, address)
		}
		return sandbox.Fault{}
	})
}

func TestAnOutputIsWaitedForAndStaysKnown(t *testing.T) {
	c := scenario.New(t)
	c.Stack(`outputs = { address = { object = "Service/NS_/web", path = "/status/loadBalancer/ingress/0/ip" } }`)
	c.Write("dns.tf", `resource "terraform_data" "record" { triggers_replace = tazuna_stack.s.output_values["address"] }`)
	c.App(balancer("", "{name: a, port: 80}"))
	assignAddressLate(c, "127.0.0.10")
	c.Converge()
	same(c, "the values", c.Stored().OutputValues, map[string]string{"address": "127.0.0.10"})

	c.App(balancer("labels: {a: b}", "{name: a, port: 80}, {name: b, port: 443}"), scenario.ConfigMap("flags", "1"))
	c.Plan().NotSaying("terraform_data.record must be replaced")
	c.Apply(scenario.PlanFile)

	assignAddress(c, "127.0.0.11")
	c.Plan().Saying("terraform_data.record must be replaced", `"127.0.0.10" -> "127.0.0.11"`).NotSaying("tazuna_stack.s will be updated")
	c.Apply(scenario.PlanFile)

	c.App(balancer("annotations: {networking.gke.io/load-balancer-type: Internal}", "{name: a, port: 80}"))
	c.Plan().Saying("terraform_data.record must be replaced")
	same(c, "the planned values", c.Planned().OutputValues, nil)
	c.Converge()
}

func TestAnOutputThatNeverComesFailsTheApplyUntilItDoes(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.App(balancer("", "{port: 80}"))
	c.Apply()
	const outputs = `outputs = { address = { object = "Service/NS_/web", path = "/status/loadBalancer/ingress" } }`
	c.Stack(outputs, `timeouts = { update = "10s" }`)
	c.ApplyFails().Saying(`outputs["address"]`, "no value at /status/loadBalancer/ingress")
	assignAddress(c, "127.0.0.10")
	c.Stack(outputs)
	c.Converge()
	if got := c.Stored().OutputValues["address"]; !strings.HasPrefix(got, `[{"ip":"127.0.0.10"`) {
		t.Errorf("the list is %q", got)
	}
}

func TestAnOutputOfASecretOrOfNoObjectIsRefused(t *testing.T) {
	c := scenario.New(t)
	c.App(scenario.Secret("db", "hunter2"), scenario.Service("web"))
	c.Stack(`outputs = {
		password = { object = "Secret/NS_/db", path = "/data/password" }
		address  = { object = "Service/NS_/wbe", path = "/spec/clusterIP" }
	}`)
	c.PlanFails().Saying(`outputs["password"]`, "holds a secret", `did you mean "Service/NS_/web"`)
}

func TestAWaitLastsUntilALoadBalancerHasAnAddress(t *testing.T) {
	c := scenario.New(t)
	c.Stack("wait = true")
	c.App(balancer("", "{port: 80}"))
	assignAddressLate(c, "127.0.0.10")
	c.Apply()
	holds(c, balancerKey, "/status/loadBalancer/ingress/0/ip", "127.0.0.10")
}

func TestReadyWhenReplacesAKindsRule(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.App(balancer("", "{port: 80}"), scenario.ConfigMap("flags", "starting"))
	c.Apply()
	const rules = `ready_when = [
		{ target = "Service/NS_/*", expression = "object.spec.clusterIP != ''" },
		{ target = "ConfigMap/NS_/flags", expression = "object.data.value == 'done'" },
	]`
	c.Stack(rules)
	c.Plan().Saying("ready_when[0]", "no object that is waited for")
	c.Stack(rules, "wait = true", `timeouts = { update = "10s" }`)
	c.ApplyFails().Saying("ConfigMap/NS_/flags: ready_when[1]", "is false").NotSaying(balancerKey + ":")
	c.Stack(rules, "wait = true")
	c.App(balancer("", "{port: 80}"), scenario.ConfigMap("flags", "done"))
	c.Converge()
	c.Stack(`ready_when = [{ target = "*", expression = "object.status.(" }]`)
	c.PlanFails().Saying("does not compile")
}

func TestARevertedStatefulSetSaysWhichPodToDelete(t *testing.T) {
	c := scenario.New(t)
	good := strings.Replace(scenario.Deployment("db", "db:1"), "Deployment", "StatefulSet", 1)
	c.Stack("wait = true")
	c.App(good)
	c.Apply()
	c.Stack()
	c.App(behaving(good, sandbox.PodStuck))
	c.Apply()
	podIs(c, "app=db", "ImagePullBackOff")
	c.Stack("wait = true", `timeouts = { update = "10s" }`)
	c.App(good)
	c.ApplyFails().Saying("the old Pod must be deleted", "kubectl delete pod -n NS_ db-0")
	// kubectl's own wait can miss the deletion, as the Pod is back under its name at once.
	old := c.Get("Pod/NS_/db-0").UID()
	c.Kubectl("delete", "pod", "-n", "NS_", "db-0", "--wait=false")
	c.Eventually("the old Pod is gone", func() bool { return c.Find("Pod/NS_/db-0").UID() != old })
	c.Stack("wait = true")
	c.Converge()
}
