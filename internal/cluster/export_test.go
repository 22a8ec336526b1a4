package cluster

import "context"

func (c *Client) PaceOf(ctx context.Context, objects []Awaited) Backoff {
	return c.paceOf(ctx, objects)
}
