package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
)

const (
	configMapsName = "4 ConfigMaps of 700 KB"
	secretsName    = "4 Secrets of 700 KB"
)

// secrets measures what masking costs, by applying the same large values as ConfigMaps and as Secrets.
func (b *bench) secrets(ctx context.Context) error {
	for range b.repeat {
		if err := b.largeValuesLife(ctx, configMapsName, "configMapGenerator"); err != nil {
			return err
		}
		if err := b.largeValuesLife(ctx, secretsName, "secretGenerator"); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) largeValuesLife(ctx context.Context, workload, generator string) error {
	r, err := b.newRig(ctx, ours(b.provider, "fields"), sandbox.Options{})
	if err != nil {
		return err
	}
	defer r.close()
	files := largeValues(generator)
	// A plan is short, so it is cheap to measure more often.
	for _, step := range []string{create, plan, plan, plan} {
		s, err := r.step(ctx, step, files)
		if err != nil {
			return fmt.Errorf("%s: %w", workload, err)
		}
		b.record(workload, ourName, step, s)
	}
	return nil
}

// largeValues is a stack whose kustomization generates four objects, each from a file of lines that all differ, as a CA bundle's do.
func largeValues(generator string) map[string]string {
	const objects, bytesEach = 4, 700_000
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // It must repeat.
	files := map[string]string{
		"main.tf":     stack("tazuna.yaml", ""),
		"tazuna.yaml": "spec: {manifests: [{name: app, type: kustomize, path: app}]}",
	}
	kustomization := "namespace: default\n" + generator + ":\n"
	for i := range objects {
		var text strings.Builder
		for text.Len() < bytesEach {
			fmt.Fprintf(&text, "%x%x%x%x\n", random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64())
		}
		files[fmt.Sprint("app/value", i)] = text.String()
		kustomization += fmt.Sprintf("  - {name: large-%d, files: [value%[1]d]}\n", i)
	}
	files["app/kustomization.yaml"] = kustomization
	return files
}
