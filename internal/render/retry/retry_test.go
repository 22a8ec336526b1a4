package retry

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// These tests run on synctest's clock, so the durations are exact and cost nothing.

// server answers in process, one request at a time.
type server struct {
	mu       sync.Mutex
	requests int
	handle   http.HandlerFunc
}

func (s *server) RoundTrip(request *http.Request) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	answer := httptest.NewRecorder()
	s.handle(answer, request)
	return answer.Result(), nil
}

func refuse(w http.ResponseWriter, code int, retryAfter string) {
	if retryAfter != "" {
		w.Header().Set("Retry-After", retryAfter)
	}
	w.WriteHeader(code)
}

func send(ctx context.Context, through http.RoundTripper, host string) error {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+host+"/token", strings.NewReader("form"))
	response, err := through.RoundTrip(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func TestEveryRequestGetsThroughALimitOfOneASecond(t *testing.T) {
	for _, retryAfter := range []string{"1", "", "0", "soon"} {
		synctest.Test(t, func(t *testing.T) {
			const requests = 200
			var next time.Time
			accepted := 0
			s := &server{handle: func(w http.ResponseWriter, request *http.Request) {
				if body, _ := io.ReadAll(request.Body); string(body) != "form" {
					t.Errorf("the body is %q", body)
				}
				if time.Now().Before(next) {
					refuse(w, http.StatusTooManyRequests, retryAfter)
					return
				}
				next, accepted = time.Now().Add(time.Second), accepted+1
			}}
			var limiter Limiter
			var callers sync.WaitGroup
			for range requests {
				callers.Go(func() {
					if err := send(t.Context(), limiter.Transport(s), "registry.example"); err != nil {
						t.Error(err)
					}
				})
			}
			if callers.Wait(); accepted != requests || s.requests > 5*requests {
				t.Errorf("Retry-After %q: %d of %d requests were accepted", retryAfter, accepted, s.requests)
			}
		})
	}
}

func TestRetryAfterIsKeptToWithJitter(t *testing.T) {
	const wait = 30 * time.Second
	for name, refusal := range map[string]func(http.ResponseWriter){
		"seconds": func(w http.ResponseWriter) { refuse(w, http.StatusTooManyRequests, "30") },
		"503":     func(w http.ResponseWriter) { refuse(w, http.StatusServiceUnavailable, "30") },
		"a date on a slow clock": func(w http.ResponseWriter) {
			now := time.Now().UTC().Add(-time.Hour)
			w.Header().Set("Date", now.Format(http.TimeFormat))
			refuse(w, http.StatusTooManyRequests, now.Add(wait).Format(http.TimeFormat))
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			waits := map[time.Duration]bool{}
			for range 5 {
				s, began := &server{}, time.Now()
				s.handle = func(w http.ResponseWriter, _ *http.Request) {
					if s.requests == 1 {
						refusal(w)
					}
				}
				err := send(t.Context(), new(Limiter).Transport(s), "registry.example")
				if waits[time.Since(began)] = true; err != nil || time.Since(began) < wait || time.Since(began) > wait+wait/5 {
					t.Errorf("%s: waited %s, %v", name, time.Since(began), err)
				}
			}
			if len(waits) == 1 {
				t.Errorf("%s: every wait was the same", name)
			}
		})
	}
}

func TestALimitThatDoesNotLiftEndsInAnErrorThatNamesIt(t *testing.T) {
	for name, one := range map[string]struct {
		retryAfter      string
		timeout, within time.Duration
	}{
		"no Retry-After":        {"", time.Hour, MaxRateLimitWait},
		"a spent quota":         {"21600", time.Hour, 0},
		"an endless wait":       {"4294967295", time.Hour, 0},
		"the caller's deadline": {"10", 5 * time.Second, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := &server{handle: func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusTooManyRequests, one.retryAfter) }}
			ctx, cancel := context.WithTimeout(t.Context(), one.timeout)
			defer cancel()
			through, began := new(Limiter).Transport(s), time.Now()
			var callers sync.WaitGroup
			for range 8 {
				callers.Go(func() {
					err := send(ctx, through, "registry.example")
					if _, ok := errors.AsType[*RateLimitError](err); !ok || time.Since(began) > one.within {
						t.Errorf("%s: after %s: %v", name, time.Since(began), err)
					}
				})
			}
			callers.Wait()
		})
	}
}

func TestOneHostsLimitDelaysNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		through := new(Limiter).Transport(&server{handle: func(w http.ResponseWriter, request *http.Request) {
			if request.URL.Host == "busy.example" {
				refuse(w, http.StatusTooManyRequests, "60")
			}
		}})
		ctx, cancel := context.WithCancel(t.Context())
		waiting := make(chan error)
		go func() { waiting <- send(ctx, through, "busy.example") }()
		synctest.Wait()
		began := time.Now()
		err := send(t.Context(), through, "idle.example")
		cancel()
		if cancelled := <-waiting; err != nil || !errors.Is(cancelled, context.Canceled) || time.Since(began) > 0 {
			t.Errorf("after %s: %v, %v", time.Since(began), err, cancelled)
		}
	})
}

func TestDoRepeatsOnlyATransientFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for failure, want := range map[error]int{nil: 1, io.EOF: 3, io.ErrClosedPipe: 1} {
			calls := 0
			err := Do(t.Context(), 3, func(err error) bool { return errors.Is(err, io.EOF) }, func() error { calls++; return failure })
			if calls != want || !errors.Is(err, failure) {
				t.Errorf("%v: %d calls, %v", failure, calls, err)
			}
		}
	})
}
