package state_test

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
)

const shortLease = 2 * time.Second

// refuseRenewals fails the first holder's requests for its Lease, and lets its others through.
func (l locks) refuseRenewals() {
	l.proxy.SetHook(func(r sandbox.Request) sandbox.Fault {
		if strings.Contains(r.Path, "/leases/") {
			return sandbox.Fault{Status: http.StatusServiceUnavailable}
		}
		return sandbox.Fault{}
	})
}

func writesNothingOnceAnotherRunHasHadIt(l locks) {
	_, held := l.acquire(l.proxied, 2*shortLease)
	l.refuseRenewals()
	other, _ := l.acquire(l.direct, 2*shortLease)
	other.Release(l.t.Context())

	time.AfterFunc(shortLease/4, func() { l.proxy.SetHook(nil) })
	late := object.Object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "late", "namespace": l.stack.Namespace}}
	if _, err := l.proxied.Create(held, late, cluster.Commit); err == nil || !strings.Contains(err.Error(), "lock was lost") {
		l.t.Fatalf("a write under the lapsed lock gave %v", err)
	}
}

func namesAnOutageThatOutlastsIt(l locks) {
	_, held := l.acquire(l.proxied, shortLease)
	l.refuseRenewals()
	<-held.Done()
	if cause := context.Cause(held).Error(); !strings.Contains(cause, "was unavailable for") || !strings.Contains(cause, "Service Unavailable") {
		l.t.Fatalf("the run ended with %s", cause)
	}
}
