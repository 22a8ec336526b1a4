package main

import (
	"encoding/xml"
	"io"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

func quiet(t *testing.T, args string) settings {
	t.Helper()
	s, err := parseFlags(strings.Fields(args))
	if err != nil {
		t.Fatal(err)
	}
	s.progress = io.Discard
	return s
}

func TestReportComparesMediansAndOwnsUpToMisses(t *testing.T) {
	b := &bench{settings: quiet(t, "-latencies 0"), samples: map[cell][]sample{}}
	for _, seconds := range []int{9, 1, 2} {
		b.record(sized(1000), ourName, create, sample{took: time.Duration(seconds) * time.Second})
		b.record(sized(1000), kubectlName, create, sample{took: 4 * time.Second})
		b.record(sized(1000), ourName, plan, sample{took: time.Second, requests: 55 + seconds})
	}
	report := b.markdown()
	for _, want := range []string{"| Create, to `kubectl apply` | 0.50 | 0.8 | yes |", "| Plan with no change, requests | 64 | 60 | **no** |"} {
		if !strings.Contains(report, want) {
			t.Errorf("no %s in:\n%s", want, report)
		}
	}
	if strings.Contains(report, "kubectl diff") {
		t.Errorf("a target that was not measured is in:\n%s", report)
	}
	var chart struct {
		Bars []struct{} `xml:"rect"`
	}
	if err := xml.Unmarshal([]byte(b.chart()), &chart); err != nil || len(chart.Bars) != 1+3 {
		t.Errorf("%d rectangles; error %v", len(chart.Bars), err)
	}
}

func TestMisspelledScenarioIsRefused(t *testing.T) {
	if _, err := parseFlags([]string{"-scenarios", "plans"}); err == nil || !strings.Contains(err.Error(), "create,plan") {
		t.Fatal(err)
	}
}

func TestTinyRunMeasuresEveryStep(t *testing.T) {
	for _, tool := range []string{"etcd", "kube-apiserver", "kubectl", "terraform"} {
		testenv.Tool(t, tool)
	}
	var out strings.Builder
	if err := run(t.Context(), quiet(t, "-scenarios create,plan,change -peers kubectl -latencies 0 -repeat 1 -objects 50 -small 50"), &out); err != nil {
		t.Fatal(err)
	}
	if rows := strings.Count(out.String(), "| 50 objects |"); rows != 2*3 {
		t.Fatalf("%d rows in:\n%s", rows, &out)
	}
	if runtime.GOOS == "linux" && !regexp.MustCompile(`Create \| tazuna \| 1 \| [\d.]+ s \| [\d.]+ s \|`).MatchString(out.String()) {
		t.Errorf("no server time in:\n%s", &out)
	}
}
