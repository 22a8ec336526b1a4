package cluster

import (
	"context"
	"slices"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Autoscalers finds the workloads whose replicas a HorizontalPodAutoscaler sets.
// It lists each namespace once, and is safe for concurrent use.
type Autoscalers struct {
	client *Client

	mu sync.Mutex
	// targets is by namespace.
	targets map[string][]object.Key
}

// NewAutoscalers sends no request.
func NewAutoscalers(client *Client) *Autoscalers {
	return &Autoscalers{client: client, targets: map[string][]object.Key{}}
}

// ScaleTarget returns the workload that an autoscaler scales.
func ScaleTarget(autoscaler object.Object) object.Key {
	target := object.Object(autoscaler.Map("spec", "scaleTargetRef"))
	group, _ := object.SplitAPIVersion(target.APIVersion())
	return object.Key{Type: object.Type{Group: group, Kind: target.Kind()}, Namespace: autoscaler.Namespace(), Name: target.Text("name")}
}

// Scale reports whether a live autoscaler scales a workload. Those that may not be listed do not count.
func (a *Autoscalers) Scale(ctx context.Context, workload object.Key) (bool, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	namespace := workload.Namespace
	if _, listed := a.targets[namespace]; !listed && namespace != "" {
		page, err := a.client.List(ctx, Query{Type: object.Autoscaler, Namespace: namespace})
		if IgnoreForbidden(err) != nil {
			return false, err
		}
		a.targets[namespace] = nil
		for _, autoscaler := range page.Items {
			a.targets[namespace] = append(a.targets[namespace], ScaleTarget(autoscaler))
		}
	}
	return slices.Contains(a.targets[namespace], workload), nil
}
