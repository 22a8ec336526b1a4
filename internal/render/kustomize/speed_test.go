package kustomize

import (
	"path/filepath"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/bench/workload"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// measure renders as a new process does: with only the disk cache warm.
func measure(b *testing.B, dirs ...string) {
	b.Helper()
	cache := render.NewCache(b.TempDir())
	pass := func() {
		renderer := onlineRenderer(cache)
		for _, dir := range dirs {
			if _, err := renderer.Render(b.Context(), render.Request{Path: dir}); err != nil {
				b.Fatal(err)
			}
		}
	}
	pass()
	for b.Loop() {
		pass()
	}
}

func BenchmarkWorkload(b *testing.B) {
	for name, w := range map[string]workload.Workload{"20x50": workload.OfSize(1000), "1x1000": {Manifests: 1, Apps: 250}} {
		b.Run(name, func(b *testing.B) {
			dir := b.TempDir()
			testenv.WriteFiles(b, dir, w.Files())
			var dirs []string
			for manifest := range w.Manifests {
				dirs = append(dirs, filepath.Join(dir, workload.Name(manifest)))
			}
			measure(b, dirs...)
		})
	}
}

func BenchmarkCorpus(b *testing.B) {
	for _, dir := range []string{"gateway-api", "kube-prometheus/setup", "kube-prometheus/stack", "argo-cd/cluster-install", "podinfo/overlays/staging", "metrics-server/overlays/release"} {
		b.Run(dir, func(b *testing.B) { measure(b, testenv.Corpus(b, "platform", dir)) })
	}
}
