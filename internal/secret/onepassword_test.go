package secret_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

func TestOpIsCalledOnceAnItem(t *testing.T) {
	program := fixture.InstallOp(t)
	program.SetAnswer(t, "my vault", "db", `{"fields":[{"id":"1","label":"pw","value":"first"},{"id":"2","label":"pw","value":"second"},{"id":"3"}]}`)
	var op secret.OnePassword
	var group sync.WaitGroup
	for range 10 {
		for _, c := range [][3]string{{"label", "pw", "first"}, {"id", "2", "second"}, {"id", "3", ""}} {
			group.Go(func() {
				if got, err := op.Field(t.Context(), "my vault", "db", c[0], c[1]); err != nil || got != c[2] {
					t.Errorf("%v: %q, %v", c, got, err)
				}
			})
		}
	}
	group.Wait()
	if _, err := op.Field(t.Context(), "my vault", "db", "id", "pw"); err == nil || strings.Contains(err.Error(), "first") {
		t.Errorf("a label was taken for an id: %v", err)
	}
	if calls := program.Calls(t); len(calls) != 1 {
		t.Errorf("calls: %q", calls)
	}
}

func TestOpFailuresAreExplainedWithoutItsOutputAndNotRemembered(t *testing.T) {
	program := fixture.InstallOp(t)
	var op secret.OnePassword
	for script, reason := range map[string]string{
		"echo CANARY; echo not signed in >&2; exit 1": "not signed in",
		"echo CANARY": "in JSON",
	} {
		program.SetScript(t, "v", "i", script)
		if _, err := op.Item(t.Context(), "v", "i"); err == nil || !strings.Contains(err.Error(), reason) || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("%s: %v", script, err)
		}
	}
	program.Set(t, "v", "i", map[string]string{"a": "it's"})
	if got, err := op.Field(t.Context(), "v", "i", "id", "a"); err != nil || got != "it's" {
		t.Errorf("after the failures: %q, %v", got, err)
	}
	t.Setenv("PATH", t.TempDir())
	if _, err := op.Item(t.Context(), "v", "other"); err == nil || !strings.Contains(err.Error(), "not on PATH") {
		t.Errorf("with no op: %v", err)
	}
}

func TestOpThatHangsIsStopped(t *testing.T) {
	fixture.InstallOp(t).SetScript(t, "v", "i", "exec sleep 600")
	op := secret.OnePassword{Timeout: 50 * time.Millisecond}
	if _, err := op.Item(t.Context(), "v", "i"); err == nil || !strings.Contains(err.Error(), "did not answer within") {
		t.Errorf("deadline: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := op.Item(ctx, "v", "i"); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}

func TestOpNamesCannotBecomeFlags(t *testing.T) {
	program := fixture.InstallOp(t)
	for _, name := range []string{"", "--help", "a;b", "a/b"} {
		if _, err := new(secret.OnePassword).Item(t.Context(), "v", name); err == nil {
			t.Errorf("%q is accepted", name)
		}
	}
	if calls := program.Calls(t); len(calls) != 0 {
		t.Errorf("calls: %q", calls)
	}
}
