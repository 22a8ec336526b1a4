// Package limit bounds what a template may do. text/template has no limits of
// its own, so a loop or a doubling string would otherwise end the process.
// Charts, helmfiles and tazuna.yaml each set their own Limits on a Budget.
package limit

import (
	"context"
	"fmt"
	"reflect"
)

// Error is a refusal that names a limit. It holds no part of any value.
type Error string

func (e Error) Error() string { return string(e) }

// Exceeded words a refusal. A number of bytes is given in MiB where that is exact.
func Exceeded(what string, limit int, unit string) error {
	const mebibyte = 1 << 20
	if unit == "bytes" && limit%mebibyte == 0 {
		limit, unit = limit/mebibyte, "MiB"
	}
	return Error(fmt.Sprintf("%s is over the limit of %d %s", what, limit, unit))
}

// Limits are the most that one run of a set of templates may use.
type Limits struct {
	// Steps bounds loop iterations and template calls.
	Steps int
	// Depth bounds the nesting of values, and of template calls.
	Depth int
	// Items bounds a list that a function makes.
	Items int
	// Bytes bounds one text or value, and TotalBytes the sum of all that are made.
	Bytes, TotalBytes int
}

// Budget counts one run against its limits. After a refusal or a cancellation,
// every method gives that same error. It is not safe for concurrent use.
type Budget struct {
	limits              Limits
	ctx                 context.Context
	steps, depth, bytes int
	err                 error
}

// NewBudget starts a run, which also ends when ctx does.
func NewBudget(ctx context.Context, limits Limits) *Budget {
	return &Budget{limits: limits, ctx: ctx}
}

// Err returns the refusal or cancellation that ended the run, if any did.
func (b *Budget) Err() error { return b.err }

func (b *Budget) check(what string, amount, limit int, unit string) error {
	if b.err == nil && amount > limit {
		b.err = Exceeded(what, limit, unit)
	}
	return b.err
}

// Step counts one loop iteration or template call.
func (b *Budget) Step() error {
	const stepsPerContextCheck = 64
	if b.steps++; b.err == nil && b.steps%stepsPerContextCheck == 1 {
		b.err = b.ctx.Err()
	}
	return b.check("the number of loop iterations and template calls", b.steps, b.limits.Steps, "steps")
}

// CheckDepth refuses blocks or calls that are nested too deeply.
func (b *Budget) CheckDepth(depth int) error {
	return b.check("the nesting of blocks and template calls", depth, b.limits.Depth, "levels")
}

// Enter counts a template call that lasts until Leave.
func (b *Budget) Enter() error {
	b.depth++
	if err := b.CheckDepth(b.depth); err != nil {
		return err
	}
	return b.Step()
}

// Leave ends the call that Enter began.
func (b *Budget) Leave() { b.depth-- }

// CheckText refuses a text of this length if it is too long.
func (b *Budget) CheckText(length int) error {
	return b.check("a text in the template", length, b.limits.Bytes, "bytes")
}

// CheckList refuses a list of this length if it is too long.
func (b *Budget) CheckList(length int) error {
	return b.check("a list in the template", length, b.limits.Items, "items")
}

// Spend counts bytes that the templates have read or made.
func (b *Budget) Spend(bytes int) error {
	b.bytes += bytes
	return b.check("the data that the templates handle", b.bytes, b.limits.TotalBytes, "bytes")
}

// Weigh returns roughly how many bytes a value takes when it is printed or
// copied. It refuses one that holds itself, or that shares its parts many times over.
func (b *Budget) Weigh(value any) (size int, err error) {
	err = b.weigh(value, 0, &size)
	return size, err
}

func (b *Budget) weigh(value any, depth int, size *int) error {
	const bytesPerValue = 16
	*size += bytesPerValue
	if err := b.check("a value holds itself, or its nesting", depth, b.limits.Depth, "levels"); err != nil {
		return err
	}
	switch value := value.(type) {
	case string:
		*size += len(value)
	case []byte:
		*size += len(value)
	case map[string]any:
		for key, field := range value {
			*size += len(key)
			if err := b.weigh(field, depth+1, size); err != nil {
				return err
			}
		}
	default:
		if err := b.weighOther(reflect.ValueOf(value), depth, size); err != nil {
			return err
		}
	}
	return b.check("a value in the template", *size, b.limits.Bytes, "bytes")
}

// weighOther covers lists of any type, and named map types such as Helm's Values.
func (b *Budget) weighOther(value reflect.Value, depth int, size *int) error {
	switch plainMap := reflect.TypeFor[map[string]any](); {
	case value.Kind() == reflect.Map && value.CanConvert(plainMap):
		return b.weigh(value.Convert(plainMap).Interface(), depth, size)
	case value.Kind() == reflect.Slice:
		for i := range value.Len() {
			if err := b.weigh(value.Index(i).Interface(), depth+1, size); err != nil {
				return err
			}
		}
	}
	return nil
}
