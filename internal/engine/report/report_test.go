package report

import (
	"errors"
	"testing"
)

func TestAReportScrubsAllButPublicNames(t *testing.T) {
	report := &Report{}
	report.Secrets().Add("postgres", "see Secret/db/postgres now")
	report.Publish("Secret/db/postgres", `manifest "postgres"`)
	for message, want := range map[string]string{
		`manifest "postgres": Secret/db/postgres: bad value "postgres".`: `manifest "postgres": Secret/db/postgres: bad value "(sensitive)".`,
		"Secret/other/postgres is not known to be public":                "Secret/other/(sensitive) is not known to be public",
		"value: see Secret/db/postgres now":                              "value: (sensitive)",
	} {
		if got := report.Clean(errors.New(message)).Error(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
