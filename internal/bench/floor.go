package main

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

const floorName = "floor"

// platformFloor measures what no provider can beat: Terraform with no provider, and then
// each object that ours wrote in a step, already rendered and written once with no check.
func (b *bench) platformFloor(ctx context.Context, written map[string][]sandbox.Request) error {
	r, err := b.newRig(ctx, tool{name: floorName, source: sandbox.ProviderSource, binary: ours(b.provider, "").binary}, sandbox.Options{Controllers: true})
	if err != nil {
		return err
	}
	defer r.close()
	client, err := cluster.New(cluster.Connection{ConfigContent: r.proxy.Kubeconfig(contextName)}, 0)
	if err != nil {
		return err
	}
	for _, step := range []string{create, plan, upgrade} {
		objects := appliedObjects(written[step])
		s, err := r.step(ctx, step, map[string]string{"main.tf": fmt.Sprintf(`resource "terraform_data" "floor" { input = %t }`, step == upgrade)})
		if err != nil {
			return err
		}
		started, before := time.Now(), processorTime(r.cluster.PIDs())
		if err := writeOnce(ctx, client, objects); err != nil {
			return fmt.Errorf("%s, %s: %w", floorName, step, err)
		}
		s.took, s.server = s.took+time.Since(started), s.server+processorTime(r.cluster.PIDs())-before
		s.countRequests(r.proxy)
		b.record(platformName, floorName, step, s)
	}
	return nil
}

// appliedObjects returns the last form in which each object was applied, without hooks and the stack's records.
func appliedObjects(writes []sandbox.Request) []object.Object {
	objects := map[object.Key]object.Object{}
	for _, write := range writes {
		// A JSON patch is a list, and does not parse as an object.
		o, err := object.Parse(string(write.Body))
		isApply := write.Method == http.MethodPatch && err == nil
		if isApply && o.Annotation("helm.sh/hook") == "" && o.Namespace() != state.DefaultNamespace {
			o.DropServerMetadata()
			objects[o.Key()] = o
		}
	}
	return slices.Collect(maps.Values(objects))
}

// writeOnce writes Namespaces and CRDs, then the rest but for webhooks, which have no backend, and then those.
func writeOnce(ctx context.Context, client *cluster.Client, objects []object.Object) error {
	var rounds [3][]object.Object
	for _, o := range objects {
		switch key := o.Key(); {
		case key.Type == object.Namespace || key.Type == object.CRD:
			rounds[0] = append(rounds[0], o)
		case key.Group == "admissionregistration.k8s.io":
			rounds[2] = append(rounds[2], o)
		default:
			rounds[1] = append(rounds[1], o)
		}
	}
	for _, round := range rounds {
		if err := cluster.Each(client.Parallelism(), round, func(o object.Object) error { return forceWrite(ctx, client, o) }); err != nil {
			return err
		}
	}
	return nil
}

// forceWrite applies an object, and makes it anew if the server will not change it in place.
func forceWrite(ctx context.Context, client *cluster.Client, o object.Object) error {
	ref := object.RefOf(o)
	if err := client.WaitServed(ctx, ref.Type, ref.Version); err != nil {
		return err
	}
	_, err := client.Apply(ctx, o, cluster.Commit)
	if !cluster.IsInvalid(err) {
		return err
	}
	if err := client.Delete(ctx, ref, cluster.Removal{}); err != nil {
		return err
	}
	_, err = client.Apply(ctx, o, cluster.Commit)
	return err
}
