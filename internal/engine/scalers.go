package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

const replicas object.Pointer = "/spec/replicas"

// scalers finds the workloads whose replicas an autoscaler sets.
type scalers struct {
	client *cluster.Client
	// rendered are the targets of the stack's own autoscalers, which may not exist yet.
	rendered []object.Key
	mu       sync.Mutex
	// targets is by namespace.
	targets map[string][]object.Key
}

func scaleTarget(autoscaler object.Object) object.Key {
	group, _ := object.SplitAPIVersion(autoscaler.Text("spec", "scaleTargetRef", "apiVersion"))
	t := object.Type{Group: group, Kind: autoscaler.Text("spec", "scaleTargetRef", "kind")}
	return object.Key{Type: t, Namespace: autoscaler.Namespace(), Name: autoscaler.Text("spec", "scaleTargetRef", "name")}
}

func (s *scalers) scale(ctx context.Context, key object.Key) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.targets == nil {
		s.targets = map[string][]object.Key{}
	}
	if _, listed := s.targets[key.Namespace]; !listed && key.Namespace != "" {
		page, err := s.client.List(ctx, cluster.Query{Type: object.Autoscaler, Namespace: key.Namespace})
		if err != nil && !cluster.IsForbidden(err) {
			return false, err
		}
		s.targets[key.Namespace] = nil
		for _, autoscaler := range page.Items {
			s.targets[key.Namespace] = append(s.targets[key.Namespace], scaleTarget(autoscaler))
		}
	}
	return slices.Contains(s.targets[key.Namespace], key) || slices.Contains(s.rendered, key), nil
}
