package cluster

import (
	"context"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// metadataOnly asks for an answer with nothing but the object's metadata, which the dynamic client cannot do.
const metadataOnly = runtime.ContentTypeJSON + ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1," + runtime.ContentTypeJSON

// DryRunPlain has the server admit and validate a cluster-scoped object: as an update if it has a
// resourceVersion, and otherwise as a create. For a large object, that costs the server about half
// of what an apply does, because it parses no YAML, merges nothing, and does not send the object back.
func (c *Client) DryRunPlain(ctx context.Context, o object.Object) error {
	ref := object.RefOf(o)
	r, err := c.route(ctx, ref.Type, ref.Version)
	if err != nil {
		return about(ref.Key, err)
	}
	method, path := http.MethodPost, []string{"/apis", r.resource.Group, r.resource.Version, r.resource.Resource}
	if o.ResourceVersion() != "" {
		method, path = http.MethodPut, append(path, ref.Name)
	}
	body := []byte(o.JSON())
	_, err = call(ctx, c, func(ctx context.Context) (struct{}, error) {
		request := c.rest.Verb(method).AbsPath(path...).SetHeader("Accept", metadataOnly).SetHeader("Content-Type", runtime.ContentTypeJSON).
			Param("dryRun", metav1.DryRunAll).Param("fieldManager", object.Manager).Param("fieldValidation", metav1.FieldValidationStrict)
		return struct{}{}, request.Body(body).Do(ctx).Error()
	})
	return about(ref.Key, err)
}
