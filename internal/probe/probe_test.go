package probe

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// script answers each attempt by a letter, and repeats the last: ready, unready, gone, error or hang.
type script struct {
	answers string
	calls   int
}

func (s *script) Fetch(ctx context.Context, apiVersion, kind, namespace, name string) (object.Object, error) {
	answer := s.answers[min(s.calls, len(s.answers)-1)]
	s.calls++
	switch {
	case apiVersion+" "+kind+" "+namespace+" "+name != "apps/v1 Deployment shop web":
		return nil, errors.New("another object was asked for")
	case answer == 'g':
		return nil, nil
	case answer == 'e':
		return nil, errors.New("the kind is not served")
	case answer == 'h':
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return object.Object{"ready": answer == 'r', "replicas": int64(2), "password": "CANARY(", "list": make([]any, 200)}, nil
}

var (
	deployment = spec.Resource{APIVersion: "apps/v1", Kind: "Deployment"}
	line       = spec.Position{File: "tazuna.yaml", Line: 7}
)

func waitUntil(condition string) spec.Test {
	return spec.Test{Type: spec.TestWaitUntil, At: line, WaitUntil: &spec.WaitUntil{Resource: deployment, Namespace: "shop", Name: "web", Condition: condition}}
}

func exists(wanted bool) spec.Test {
	return spec.Test{Type: spec.TestExistNonExist, At: line, ExistNonExist: &spec.ExistNonExist{Resource: deployment, Namespace: "shop", Name: "web", ShouldExist: wanted}}
}

func compileOne(t *testing.T, test spec.Test) Probe {
	t.Helper()
	probes, err := Compile([]spec.Test{test})
	if err != nil {
		t.Fatal(err)
	}
	return probes[0]
}

func TestATestRepeatsUntilItsCountOrDeadline(t *testing.T) {
	ready := waitUntil("object.ready == true && object.replicas >= 2")
	for name, c := range map[string]struct {
		test                                   spec.Test
		successes, failures, timeout, interval int
		answers                                string
		calls                                  int
		want                                   string
	}{
		"retries anything":     {test: ready, answers: "geur", calls: 4},
		"successes in a row":   {test: ready, successes: 3, answers: "rrurrr", calls: 6},
		"failures in a row":    {test: ready, failures: 2, successes: 2, answers: "urgu", calls: 4, want: "WaitUntil test of Deployment.apps/shop/web (tazuna.yaml:7) failed: the condition `object.ready"},
		"own deadline":         {test: ready, timeout: 5, answers: "g", calls: 3, want: "within 5s: the object does not exist"},
		"own interval":         {test: ready, timeout: 9, interval: 5, successes: 3, answers: "r", calls: 2, want: "passed 2 of 3 times"},
		"the run's deadline":   {test: ready, answers: "uh", calls: 2, want: "when the run ended (context deadline exceeded): the condition"},
		"exists":               {test: exists(true), answers: "gu", calls: 2},
		"is gone":              {test: exists(false), answers: "ug", calls: 2},
		"is still there":       {test: exists(false), failures: 1, answers: "u", calls: 1, want: "the object exists"},
		"unserved is not gone": {test: exists(false), failures: 2, answers: "e", calls: 2, want: "not served"},
	} {
		c.test.MinConsecutiveSuccessCount, c.test.MinConsecutiveFailureCount = c.successes, c.failures
		c.test.TimeoutSeconds, c.test.IntervalSeconds = c.timeout, c.interval
		p := compileOne(t, c.test)
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			cluster := &script{answers: c.answers}
			err := p.Run(ctx, cluster)
			if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) || cluster.calls != c.calls {
				t.Errorf("%s: %d calls, %v", name, cluster.calls, err)
			}
		})
	}
}

func TestAFailureHoldsNothingOfTheObject(t *testing.T) {
	for condition, want := range map[string]string{
		"object.status.ready == true":                                        `reads the field "status"`,
		"object[object.password] == 1":                                       "reads a field",
		"object.password > 1":                                                "wrong type",
		"object.list[999] == 1":                                              "past the end",
		"'a'.matches(object.password)":                                       "cannot be evaluated",
		"timestamp(object.password) > timestamp(0)":                          "cannot be evaluated",
		"object.list.all(a, object.list.all(b, object.list.all(c, a == c)))": "cost limit of 1000000",
	} {
		test := waitUntil(condition)
		test.MinConsecutiveFailureCount = 1
		if said := fmt.Sprint(compileOne(t, test).Run(t.Context(), &script{answers: "r"})); !strings.Contains(said, want) || strings.Contains(said, "CANARY") {
			t.Errorf("%s: %s", condition, said)
		}
	}
}

func TestEveryBadConditionIsAFaultAtItsLine(t *testing.T) {
	sensitive := waitUntil("object.password == CANARY")
	sensitive.WaitUntil.Sensitive, sensitive.WaitUntil.At = true, spec.Position{File: "more.yaml", Line: 12}
	_, err := Compile([]spec.Test{
		waitUntil("object.ready"), exists(true), waitUntil("self.ready == true"), waitUntil("object.a =="),
		waitUntil(strings.Repeat(" ", maxConditionLength) + "true"), {Type: spec.TestWaitUntil, At: line}, sensitive,
	})
	faults, _ := errors.AsType[spec.Faults](err)
	want := []string{"tazuna.yaml:7: waitUntil.condition: must have type bool", "reference to 'self'", "Syntax error", "limit", "needs type", "more.yaml:12:"}
	if len(faults) != len(want) || strings.Contains(err.Error(), "CANARY") {
		t.Fatal(err)
	}
	for i, fault := range faults {
		if !strings.Contains(fault.Error(), want[i]) {
			t.Errorf("got %s, want %s", fault, want[i])
		}
	}
}
