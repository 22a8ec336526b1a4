package cluster

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

func TestCallersShareOneWaitForAClusterThatIsDown(t *testing.T) {
	const callers = 20
	var started, finished sync.WaitGroup
	started.Add(callers)
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		started.Wait()
		panic(http.ErrAbortHandler)
	}))
	defer server.Close()
	client, err := New(Connection{Host: server.URL}, 0)
	if err != nil {
		t.Fatal(err)
	}
	errs := make([]error, callers)
	for i := range errs {
		finished.Go(func() {
			started.Done()
			_, errs[i] = client.Catalog(t.Context())
		})
	}
	finished.Wait()
	for _, err := range errs {
		if !IsUnreachable(err) || !errors.Is(err, errs[0]) {
			t.Fatalf("a caller made an attempt of its own: %v", err)
		}
	}
}
