package secret

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tazuna/terraform-provider-tazuna/internal/memo"
)

const (
	// OpTimeout is how long one call of op may take, an unlock prompt included.
	OpTimeout = 2 * time.Minute
	// maxOpMessage is how many bytes of op's standard error are quoted.
	maxOpMessage = 2000
	// opExitGrace is how long a child of op may hold its output open.
	opExitGrace = time.Second
)

// OnePassword reads items through the op program, each at most once. The zero
// value is ready for concurrent use.
type OnePassword struct {
	// Timeout replaces OpTimeout when it is not zero.
	Timeout time.Duration

	items memo.Map[opItem, []Field]
}

type opItem struct{ vault, item string }

// Field is one field of a 1Password item.
type Field struct {
	ID    string `json:"id"`
	Label string `json:"label"`
	Value string `json:"value"`
}

// Name returns the field's label or its id.
func (f Field) Name(byLabel bool) string {
	if byLabel {
		return f.Label
	}
	return f.ID
}

// Field returns the value of the first field whose key, "id" or "label",
// equals name.
func (o *OnePassword) Field(ctx context.Context, vault, item, key, name string) (string, error) {
	fields, err := o.Item(ctx, vault, item)
	if err != nil {
		return "", err
	}
	names := make([]string, len(fields))
	for i, field := range fields {
		if names[i] = field.Name(key == "label"); names[i] == name {
			return field.Value, nil
		}
	}
	return "", fmt.Errorf("1Password item %q in vault %q has no field with the %s %q; it has %q", item, vault, key, name, names)
}

// Item returns an item's fields in order. A failure is not remembered.
func (o *OnePassword) Item(ctx context.Context, vault, item string) ([]Field, error) {
	if err := errors.Join(checkOpName("vault", vault), checkOpName("item", item)); err != nil {
		return nil, err
	}
	fields, err := o.items.Get(ctx, opItem{vault, item}, func() ([]Field, error) {
		return runOp(ctx, vault, item, cmp.Or(o.Timeout, OpTimeout))
	})
	if err != nil {
		return nil, fmt.Errorf("1Password item %q in vault %q: %w", item, vault, err)
	}
	return slices.Clone(fields), nil
}

func checkOpName(what, name string) error {
	forbidden := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_.- ", r)
	}
	// op would read a leading dash as a flag.
	if name == "" || name[0] == '-' || strings.ContainsFunc(name, forbidden) {
		return fmt.Errorf("1Password %s %q: a name holds only letters, digits, spaces, \"_\", \".\" and \"-\", and does not start with \"-\"; use the %[1]s's ID instead", what, name)
	}
	return nil
}

func runOp(ctx context.Context, vault, item string, timeout time.Duration) ([]Field, error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(limited, "op", "--format", "json", "item", "get", "--vault", vault, item)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, opExitGrace
	// op may leave its daemon holding the pipes after a good answer.
	switch err := cmd.Run(); {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("the op program is not on PATH; install the 1Password CLI, or give the value in sensitive_vars_wo")
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		return nil, fmt.Errorf("op did not answer within %s; sign in first, or set OP_SERVICE_ACCOUNT_TOKEN", timeout)
	default:
		message := bytes.TrimSpace(stderr.Bytes())
		return nil, fmt.Errorf("op failed (%w): %s", err, message[:min(len(message), maxOpMessage)])
	}
	var answer struct {
		Fields []Field `json:"fields"`
	}
	// The decoder's error is dropped because it quotes the answer.
	if json.Unmarshal(stdout.Bytes(), &answer) != nil {
		return nil, errors.New("op did not answer with an item in JSON; version 2 of the 1Password CLI is needed")
	}
	return answer.Fields, nil
}
