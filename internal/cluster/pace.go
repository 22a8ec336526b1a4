package cluster

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
)

// firstPauseWhileWatching is longer than that of Polling, because a change ends it.
const firstPauseWhileWatching = 500 * time.Millisecond

// paceOf returns the pauses between the polls of a wait, which lasts as long as ctx. Hooks run one after another, so
// each one that is seen late delays the rest. A wait for one Job or Pod therefore watches it, and polls when it changes.
// The watch decides nothing: if it is forbidden, hangs or breaks, the pauses run their length.
func (c *Client) paceOf(ctx context.Context, objects []Awaited) Backoff {
	pace := Polling()
	if len(objects) == 1 && kinds.RunsOnce(objects[0].Type) && objects[0].ResourceVersion != "" {
		changed := make(chan struct{}, 1)
		pace.Next, pace.wake = firstPauseWhileWatching, changed
		go c.signalChanges(ctx, objects[0], changed)
	}
	return pace
}

func (c *Client) signalChanges(ctx context.Context, one Awaited, changed chan<- struct{}) {
	r, err := c.route(ctx, one.Type, one.Version)
	if err != nil {
		return
	}
	events, err := c.metadata.Resource(r.resource).Namespace(one.Namespace).Watch(ctx,
		metav1.ListOptions{FieldSelector: "metadata.name=" + one.Name, ResourceVersion: one.ResourceVersion})
	if err != nil {
		return
	}
	defer events.Stop()
	for range events.ResultChan() {
		select {
		case changed <- struct{}{}:
		default: // One poll answers for all the changes before it.
		}
	}
}
