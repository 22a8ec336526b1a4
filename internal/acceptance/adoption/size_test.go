package adoption_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func count(c *scenario.Case, arguments ...string) int {
	c.T.Helper()
	return strings.Count(c.Kubectl(append([]string{"get", "configmaps", "-o", "name", "--chunk-size=0"}, arguments...)...), "\n")
}

func TestFiveThousandObjectsApplyAndPrune(t *testing.T) {
	c := alone(t)
	// Long names overflow the CLI's ConfigMap, and random values the receipt's first part.
	documents := make([]string, 5000)
	for i := range documents {
		documents[i] = scenario.ConfigMap(fmt.Sprintf("%s-%04d", strings.Repeat("n", 110), i), rand.Text()+rand.Text()+rand.Text()+rand.Text()+rand.Text()+rand.Text())
	}
	c.App(documents...)
	c.Stack(`plan_detail = "summary"`)
	c.Apply().Saying("state format cannot hold")
	const parts = "-l=tazuna/record=part"
	if objects, held := count(c, "-n", "NS_"), len(cliEntries(c, "ConfigMap/NS_-state/tazuna-state-app")); objects != 5000 || held < 3000 || count(c, "-A", parts) == 0 {
		t.Fatalf("there are %d objects, %d entries for the CLI and %d parts", objects, held, count(c, "-A", parts))
	}

	c.App(documents[:10]...)
	c.Converge().NotSaying("state format cannot hold")
	if objects, held := count(c, "-n", "NS_"), len(cliEntries(c, "ConfigMap/NS_-state/tazuna-state-app")); objects != 10 || held != 11 || count(c, "-A", parts) > 0 {
		t.Fatalf("there are %d objects, %d entries for the CLI and %d parts", objects, held, count(c, "-A", parts))
	}
}

func TestAKeyTooLongForTheCLIAppliesAndPrunes(t *testing.T) {
	c := scenario.New(t)
	long := strings.Repeat("n", 253)
	c.App(scenario.ConfigMap(long, "x"), scenario.ConfigMap("short", "x"))
	c.Stack()
	c.Converge().Saying(`manifest "app": the Tazuna CLI's state format cannot hold 1 of its objects`)
	c.Get("ConfigMap/NS_/" + long)
	c.App(scenario.ConfigMap("short", "x"))
	c.Apply()
	c.Absent("ConfigMap/NS_/" + long)
}
