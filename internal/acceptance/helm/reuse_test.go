package helm_test

import (
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// beforeTheApplyRenders calls do as the next apply takes its lock, which is after Terraform's second plan.
func beforeTheApplyRenders(c *scenario.Case, do func()) {
	var once sync.Once
	c.Proxy.SetHook(func(r sandbox.Request) sandbox.Fault {
		if r.Write() && strings.Contains(r.Path, "/leases") {
			once.Do(do)
		}
		return sandbox.Fault{}
	})
}

func TestAnUpgradeAppliesWhatItsSecondPlanRendered(t *testing.T) {
	c := scenario.New(t)
	release(c, settings)
	c.Apply()

	chart(c, settings, `{apiVersion: v1, kind: ConfigMap, metadata: {name: stamp}, data: {at: "{{ (now).UnixNano }}"}}`)
	locked := make(chan time.Time, 1)
	beforeTheApplyRenders(c, func() { locked <- time.Now() })
	c.Apply()
	rendered, err := strconv.ParseInt(c.Get("ConfigMap/NS_/stamp").Text("data", "at"), 10, 64)
	if err != nil || time.Unix(0, rendered).After(<-locked) {
		t.Errorf("the apply rendered the chart again (%v)", err)
	}
	c.PlanEmpty()
}

func TestAChangeAfterTheSecondPlanStopsTheUpgrade(t *testing.T) {
	const looksUp = `{apiVersion: v1, kind: ConfigMap, metadata: {name: seen},
  data: {found: {{ dig "data" "value" "none" (lookup "v1" "ConfigMap" "NS_" "outside") | quote }} }}`
	for name, change := range map[string]func(*scenario.Case){
		"a template": func(c *scenario.Case) { c.Edit("chart/templates/all.yaml", "found:", "got:") },
		"a value":    func(c *scenario.Case) { c.Write("values.yaml", "value: three\n") },
		"a lookup": func(c *scenario.Case) {
			c.Kubectl("-n", "NS_", "create", "configmap", "outside", "--from-literal=value=one")
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := scenario.New(t)
			release(c, settings, looksUp)
			c.Apply()
			unchanged := c.Pin("ConfigMap/NS_/settings", "ConfigMap/NS_/seen")

			c.Write("values.yaml", "value: two\n")
			beforeTheApplyRenders(c, func() { change(c) })
			c.ApplyFails().Saying("is no longer as the plan showed it")
			unchanged()
		})
	}
}
