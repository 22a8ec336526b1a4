package sandbox

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httputil"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Fault is what a Proxy does to one request. The zero value forwards it.
type Fault struct {
	// Status answers with this code and a Status body, as the API server would.
	Status int
	// Message replaces the Status body's message.
	Message string
	// RetryAfter is the Retry-After header, in seconds. For a 429 it is 1 by default.
	RetryAfter int
	// Reset resets the TCP connection, and with it every request that shares it.
	Reset bool
	// Hang never answers.
	Hang bool
	// AfterServer lets the server handle the request before the fault strikes.
	AfterServer bool
	// Do is called at the moment that the fault strikes, for example to kill the caller.
	Do func()
}

var errAnswerLost = errors.New("the answer is lost to a fault")

func (f Fault) serve(w http.ResponseWriter, r *http.Request, forward *httputil.ReverseProxy) {
	if !f.AfterServer {
		if !f.strike(w, r) {
			forward.ServeHTTP(w, r)
		}
		return
	}
	forward.ModifyResponse = func(*http.Response) error {
		if f.strike(w, r) {
			return errAnswerLost
		}
		return nil
	}
	failed := forward.ErrorHandler
	forward.ErrorHandler = func(w http.ResponseWriter, r *http.Request, err error) {
		if !errors.Is(err, errAnswerLost) {
			failed(w, r, err)
		}
	}
	forward.ServeHTTP(w, r)
}

// strike reports whether the fault took the place of the server's answer.
func (f Fault) strike(w http.ResponseWriter, r *http.Request) bool {
	if f.Do != nil {
		f.Do()
	}
	switch {
	case f.Reset:
		reset(r)
	case f.Hang:
		<-r.Context().Done()
	case f.Status != 0:
		f.writeStatus(w, r)
	default:
		return false
	}
	return true
}

func reset(r *http.Request) {
	if secured, ok := r.Context().Value(connectionKey{}).(*tls.Conn); ok {
		if connection, ok := secured.NetConn().(*net.TCPConn); ok {
			_ = connection.SetLinger(0) // Closing then sends RST, not FIN.
			_ = connection.Close()
		}
	}
}

func (f Fault) writeStatus(w http.ResponseWriter, r *http.Request) {
	if f.Status == http.StatusTooManyRequests && f.RetryAfter == 0 {
		f.RetryAfter = 1
	}
	if f.Message == "" {
		f.Message = http.StatusText(f.Status) + ": injected by the sandbox proxy"
	}
	status := apierrors.NewGenericServerResponse(f.Status, r.Method, schema.GroupResource{}, "", "", f.RetryAfter, false).Status()
	status.TypeMeta, status.Message = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, f.Message
	w.Header().Set("Content-Type", "application/json")
	if f.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(f.RetryAfter))
	}
	w.WriteHeader(f.Status)
	_ = json.NewEncoder(w).Encode(status) // The caller may have gone.
}
