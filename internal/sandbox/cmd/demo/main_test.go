package main

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

func TestDemoShowsAnEditAndDriftFieldByField(t *testing.T) {
	for _, tool := range append(sandbox.Options{Controllers: true}.Tools(), "terraform", "kubectl") {
		testenv.Tool(t, tool)
	}
	var out strings.Builder
	if err := run(t.Context(), &out, "terraform", false); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	for _, want := range []string{
		`"web:1" -> "web:2"`, "5 -> 2", "image web:2 -> web:3", "SECRETS: get, list on secrets", "gains hostNetwork", "Destroy complete!",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %s in:\n%s", want, &out)
		}
	}
}
