package cluster

import (
	"context"
	"fmt"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// SystemUID returns the UID of kube-system, which identifies a cluster, or "" if it may not be read.
func (c *Client) SystemUID(ctx context.Context) (string, error) {
	meta, err := c.GetMeta(ctx, object.Ref{Key: object.Key{Type: object.Namespace, Name: "kube-system"}})
	if meta == nil {
		return "", IgnoreForbidden(err)
	}
	return string(meta.UID), nil
}

// Blame makes an error say which cluster it came from, which matters in a fleet.
func (c *Client) Blame(err error) error {
	switch {
	case err == nil || IsUnreachable(err):
		return err
	case IsUnauthenticated(err):
		message := fmt.Sprintf("%s does not accept the credentials (Unauthorized): log in again, or correct the connection", c)
		return &secret.ScrubbedError{Message: message, Cause: err}
	}
	return fmt.Errorf("%s: %w", c, err)
}
