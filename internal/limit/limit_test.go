package limit

import (
	"context"
	"errors"
	"strings"
	"testing"
)

var small = Limits{Steps: 10, Depth: 5, Items: 100, Bytes: 1000, TotalBytes: 2000}

func TestForecastRefusesOnlyCallsThatOutgrowTheLimits(t *testing.T) {
	long := strings.Repeat("x", 400)
	for _, c := range []struct {
		function  string
		arguments []any
		refused   bool
	}{
		{"repeat", []any{500, "ab"}, false},
		{"repeat", []any{1 << 62, "abcd"}, true},
		{"indent", []any{400, "a\nb\nc"}, true},
		{"replace", []any{"x", "abc", long}, true},
		{"printf", []any{"%s %d %d %5d", []any{long, 1, 2, 3}}, false},
		{"printf", []any{"%[1]s%[1]s%[1]s", []any{long}}, true},
		{"printf", []any{"%9999d", []any{1}}, true},
		{"printf", []any{"%*d", []any{9999, 1}}, true},
		{"print", []any{[]any{long, long, long}}, true},
		{"until", []any{-101}, true},
		{"untilStep", []any{0, 1000, 10}, false},
		{"untilStep", []any{0, 1000, 0}, false},
		{"seq", []any{[]int{0, 10, 1000}}, false},
		{"seq", []any{[]int{1000, 0}}, true},
	} {
		if err := NewBudget(t.Context(), small).Forecast(c.function, c.arguments...); (err != nil) != c.refused {
			t.Errorf("%s %.40v: %v", c.function, c.arguments, err)
		}
	}
}

func TestWeighRefusesCircularAndSharedValues(t *testing.T) {
	type named map[string]any
	circular := named{}
	circular["self"] = []any{circular}
	row := make([]string, 20)
	for want, value := range map[string]any{"holds itself": circular, "limit of 1000 bytes": [][]string{row, row, row, row}} {
		if _, err := NewBudget(t.Context(), small).Weigh(value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestTheFirstRefusalEndsTheRun(t *testing.T) {
	budget := NewBudget(t.Context(), small)
	if err := budget.Spend(2000); err != nil {
		t.Fatal(err)
	}
	if first := budget.Spend(1); first == nil || !errors.Is(budget.Step(), first) {
		t.Errorf("first %v, then %v", first, budget.Err())
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := NewBudget(ctx, small).Step(); !errors.Is(err, context.Canceled) {
		t.Errorf("after a cancellation: %v", err)
	}
}
