package main

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/tazuna/terraform-provider-tazuna/internal/bench/workload"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
)

const (
	emptyName   = "50 objects, empty cluster"
	crowdedName = "50 objects, crowded cluster"
)

const crdYAML = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things%[1]d.group%[2]d.example.com}
spec:
  group: group%[2]d.example.com
  scope: Namespaced
  names: {kind: Thing%[1]d, plural: things%[1]d}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}
`

// crowded plans one small stack before and after others fill its cluster.
func (b *bench) crowded(ctx context.Context) error {
	t := ours(b.provider, "fields")
	r, err := b.newRig(ctx, t, sandbox.Options{})
	if err != nil {
		return err
	}
	defer r.close()
	if _, err := r.step(ctx, create, t.files(workload.OfSize(50))); err != nil {
		return fmt.Errorf("%s: %w", emptyName, err)
	}
	if err := b.plans(ctx, r, emptyName); err != nil {
		return err
	}
	b.say("adding %d CRDs and %d foreign objects", b.crds, b.foreign)
	if err := b.crowd(ctx, r.cluster); err != nil {
		return fmt.Errorf("crowding the cluster: %w", err)
	}
	return b.plans(ctx, r, crowdedName)
}

// crowd adds objects of the stack's own kinds, which a careless list would fetch.
// The CRDs go first, so that the server has digested them by the end.
func (b *bench) crowd(ctx context.Context, cluster *sandbox.Cluster) error {
	const crdsInGroup, writers = 5, 32
	client, err := dynamic.NewForConfig(cluster.RESTConfig())
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(writers)
	for i := range b.crds {
		group.Go(func() error { return createAll(ctx, client, fmt.Sprintf(crdYAML, i, i/crdsInGroup)) })
	}
	foreign := workload.OfSize(b.foreign)
	for manifest := range foreign.Manifests {
		// The stack is manifest 0.
		group.Go(func() error { return createAll(ctx, client, strings.Join(foreign.Documents(manifest+1), "---\n")) })
	}
	return group.Wait()
}

func createAll(ctx context.Context, client dynamic.Interface, text string) error {
	objects, _, err := object.Decode([]byte(text))
	if err != nil {
		return err
	}
	for _, o := range objects {
		item := &unstructured.Unstructured{Object: o}
		resource := item.GroupVersionKind().GroupVersion().WithResource(strings.ToLower(o.Kind()) + "s")
		if _, err := client.Resource(resource).Namespace(o.Namespace()).Create(ctx, item, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}
