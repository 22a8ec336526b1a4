package cluster

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
)

func TestTheLimitFollowsTheServersAnswers(t *testing.T) {
	type answer struct {
		sent, answered time.Duration
		err            error
	}
	const second = time.Second
	timeout, etcdTimeout := apierrors.NewTimeoutError("slow", 0), apierrors.NewInternalError(errors.New("etcdserver: request timed out"))
	for name, c := range map[string]struct {
		answers []answer
		want    int
	}{
		"quick answers leave it at the most":    {[]answer{{0, second, nil}, {second, 2 * second, nil}}, 16},
		"a refusal is an answer too":            {[]answer{{0, second, apierrors.NewBadRequest("no")}}, 16},
		"a slow answer halves it":               {[]answer{{0, 6 * second, nil}}, 8},
		"slow answers to one batch count once":  {[]answer{{0, 6 * second, nil}, {0, 7 * second, nil}}, 8},
		"a slow answer after that counts again": {[]answer{{0, 6 * second, nil}, {6 * second, 12 * second, nil}}, 4},
		"the server's timeout starts from one":  {[]answer{{0, second, timeout}}, 1},
		"so does etcd's":                        {[]answer{{0, second, etcdTimeout}}, 1},
		"so does ours":                          {[]answer{{0, requestTimeout, errNoAnswer}}, 1},
		"it never falls below one":              {[]answer{{0, second, timeout}, {second, 9 * second, nil}}, 1},
		"each quick answer after that adds one": {[]answer{{0, second, timeout}, {second, 2 * second, nil}, {2 * second, 3 * second, nil}}, 3},
		"but not one to a request from before":  {[]answer{{0, second, timeout}, {0, 2 * second, nil}}, 1},
	} {
		limiter, start := newThrottle(16), time.Now()
		for _, a := range c.answers {
			limiter.observe(start.Add(a.sent), start.Add(a.answered), a.err)
		}
		if limiter.limit != c.want {
			t.Errorf("%s: the limit is %d, want %d", name, limiter.limit, c.want)
		}
	}
}

func TestWritesThatTimedOutTogetherAreNotRetriedTogether(t *testing.T) {
	const width = 16
	proxy := sandbox.ProxyForTest(t, sandbox.StartForTest(t, sandbox.Options{}))
	client, err := New(Connection{ConfigContent: proxy.Kubeconfig()}, width)
	if err != nil {
		t.Fatal(err)
	}
	var firstAttempts sync.WaitGroup
	firstAttempts.Add(width)
	var besideFirstRetry atomic.Int64
	proxy.SetHook(func(r sandbox.Request) sandbox.Fault {
		switch {
		case r.Number <= width:
			firstAttempts.Done()
			firstAttempts.Wait()
			return sandbox.Fault{Status: http.StatusGatewayTimeout}
		case r.Number == width+1:
			// Every other write is due again long before this ends.
			time.Sleep(time.Second)
			besideFirstRetry.Store(int64(len(proxy.Requests()) - r.Number))
		}
		return sandbox.Fault{}
	})
	var objects []object.Object
	for i := range width {
		objects = append(objects, object.Object{
			"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": fmt.Sprint("large-", i), "namespace": "kube-public"},
		})
	}
	if err := Each(width, objects, func(o object.Object) error { _, err := client.Apply(t.Context(), o, Commit); return err }); err != nil {
		t.Fatal(err)
	}
	if n := besideFirstRetry.Load(); n != 0 {
		t.Errorf("%d more retries were sent before the first had an answer", n)
	}
}
