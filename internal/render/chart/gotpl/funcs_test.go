package gotpl

import (
	"strings"
	"testing"
)

func TestHelm4sFunctionsAreDefined(t *testing.T) {
	for expression, want := range map[string]string{
		`mustToYaml (dict "a" (list 1))`:     "a:\n- 1",
		`mustToYaml (float64 "NaN")`:         "error calling mustToYaml",
		`mustToToml (dict "a" 1)`:            "a = 1\n",
		`mustToToml (dict "a" (list nil))`:   "error calling mustToToml",
		`mustToJson (float64 "NaN")`:         "error calling mustToJson",
		`mustToDuration " 2.5 "`:             "2.5s",
		`mustToDuration 90`:                  "1m30s",
		`mustToDuration "soon"`:              "error calling mustToDuration",
		`mustToDuration 1e10`:                "error calling mustToDuration",
		`mustToDuration (float64 "NaN")`:     "error calling mustToDuration",
		`durationSeconds "soon"`:             "0",
		`durationSeconds nil`:                "0",
		`durationSeconds "1m500ms"`:          "60.5",
		`durationMilliseconds 2`:             "2000",
		`durationMicroseconds "1ms"`:         "1000",
		`durationNanoseconds 9000000001`:     "9000000001000000000",
		`durationMinutes "90s"`:              "1.5",
		`durationHours (mustToDuration 900)`: "0.25",
		`durationDays "36h"`:                 "1.5",
		`durationWeeks "84h"`:                "0.5",
		`durationRoundTo "2h45m" "1h"`:       "3h0m0s",
		`durationRoundTo "2h45m" "soon"`:     "2h45m0s",
		`durationTruncateTo "2h45m" 3600`:    "2h0m0s",
	} {
		source, err := Parse("a", "{{ "+expression+" }}")
		if err != nil {
			t.Errorf("%s: %v", expression, err)
			continue
		}
		run, err := NewRun(t.Context(), []*Source{source})
		if err != nil {
			t.Fatal(err)
		}
		got, err := run.Execute("a", nil)
		if failsAsWanted := err != nil && strings.HasPrefix(want, "error") && strings.Contains(err.Error(), want); got != want && !failsAsWanted {
			t.Errorf("%s gives %q (%v), want %q", expression, got, err, want)
		}
	}
}
