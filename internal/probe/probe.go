// Package probe runs the tests of a tazuna.yaml against a cluster.
package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

const defaultInterval = 2 * time.Second

// Getter reads one object. It returns nil and no error only for a definite
// NotFound; a kind that is not served is an error.
type Getter interface {
	Fetch(ctx context.Context, apiVersion, kind, namespace, name string) (object.Object, error)
}

// Probe is a compiled test. It is safe for concurrent use.
type Probe struct {
	at              spec.Position
	testType        spec.TestType
	resource        spec.Resource
	namespace, name string
	// judge returns why an attempt fails, or nil. The object is nil when it does not exist.
	judge func(ctx context.Context, found object.Object) error

	successes, failures int
	timeout, interval   time.Duration
}

var errMissing = errors.New("the object does not exist")

// Compile prepares tests, in order. The error is spec.Faults.
func Compile(tests []spec.Test) ([]Probe, error) {
	var faults spec.Faults
	probes := make([]Probe, 0, len(tests))
	for _, test := range tests {
		p := Probe{
			at: test.At, testType: test.Type,
			successes: max(test.MinConsecutiveSuccessCount, 1), failures: test.MinConsecutiveFailureCount,
			timeout: time.Duration(test.TimeoutSeconds) * time.Second, interval: defaultInterval,
		}
		if test.IntervalSeconds > 0 {
			p.interval = time.Duration(test.IntervalSeconds) * time.Second
		}
		switch wait, exist := test.WaitUntil, test.ExistNonExist; {
		case test.Type == spec.TestWaitUntil && wait != nil:
			p.resource, p.namespace, p.name = wait.Resource, wait.Namespace, wait.Name
			compiled, err := compileCondition(wait.Condition, wait.Sensitive)
			if err != nil {
				faults = append(faults, spec.Fault{At: cmp.Or(wait.At, test.At), Message: "waitUntil.condition: " + err.Error()})
			}
			p.judge = compiled.judge
		case test.Type == spec.TestExistNonExist && exist != nil:
			p.resource, p.namespace, p.name = exist.Resource, exist.Namespace, exist.Name
			p.judge = existence(exist.ShouldExist)
		default:
			faults = append(faults, spec.Fault{At: test.At, Message: "a test needs type WaitUntil with waitUntil, or type ExistNonExist with existNonExist"})
		}
		probes = append(probes, p)
	}
	if len(faults) > 0 {
		return nil, faults
	}
	return probes, nil
}

func existence(wanted bool) func(context.Context, object.Object) error {
	return func(_ context.Context, found object.Object) error {
		switch {
		case wanted && found == nil:
			return errMissing
		case !wanted && found != nil:
			return errors.New("the object exists, and shouldExist is false")
		}
		return nil
	}
}

// String names the test, its object and its line.
func (p Probe) String() string {
	group, _, grouped := strings.Cut(p.resource.APIVersion, "/")
	if !grouped {
		group = ""
	}
	key := object.Key{Type: object.Type{Group: group, Kind: p.resource.Kind}, Namespace: p.namespace, Name: p.name}
	return fmt.Sprintf("%s test of %s (%s)", p.testType, key, p.at)
}

// Run repeats the test until it passes, fails too often in a row, or runs out
// of time. Any problem, an API error or a kind that is not served included, is
// one failed attempt. An error holds nothing of the object's content.
func (p Probe) Run(ctx context.Context, getter Getter) error {
	bounded := ctx
	if p.timeout > 0 {
		var cancel context.CancelFunc
		bounded, cancel = context.WithTimeout(ctx, p.timeout)
		defer cancel()
	}
	var successes, failures int
	last := errors.New("no attempt finished")
	for bounded.Err() == nil {
		found, err := getter.Fetch(bounded, p.resource.APIVersion, p.resource.Kind, p.namespace, p.name)
		if err == nil {
			err = p.judge(bounded, found)
		}
		switch {
		case err == nil:
			if successes, failures = successes+1, 0; successes >= p.successes {
				return nil
			}
			last = fmt.Errorf("it had passed %d of %d times in a row", successes, p.successes)
		case bounded.Err() != nil:
			// The deadline cut this attempt short, so the one before says more.
		default:
			successes, failures, last = 0, failures+1, err
			if failures == p.failures {
				return fmt.Errorf("%s failed: %w (minConsecutiveFailureCount is %d)", p, last, failures)
			}
		}
		cluster.TellWaiting(ctx, "as the test wants it", func() map[object.Key]string {
			key := object.Key{Type: object.Type{Kind: p.resource.Kind}, Namespace: p.namespace, Name: p.name}
			return map[object.Key]string{key: last.Error()}
		})
		select {
		case <-bounded.Done():
		case <-time.After(p.interval):
		}
	}
	if ctx.Err() != nil {
		return fmt.Errorf("%s had not passed when the run ended (%w): %w", p, ctx.Err(), last)
	}
	return fmt.Errorf("%s did not pass within %s: %w", p, p.timeout, last)
}
