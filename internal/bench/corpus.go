package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

const (
	corpusName    = "corpus platform"
	renderersName = "kustomize and helmfile, render only"
)

// corpus compares a whole plan of real charts and kustomizations with the time
// that the reference programs need just to render them.
func (b *bench) corpus(ctx context.Context) error {
	dir, err := testenv.FindCorpus()
	if err != nil {
		b.say("skipping the corpus scenario: %v", err)
		return nil
	}
	path, err := filepath.Abs(filepath.Join(dir, "platform", "tazuna.yaml"))
	if err != nil {
		return err
	}
	config, err := spec.Load(ctx, path, spec.Options{Environment: "staging"})
	if err != nil {
		return err
	}
	// Hook Jobs finish only where controllers run.
	r, err := b.newRig(ctx, ours(b.provider, "fields"), sandbox.Options{Controllers: true})
	if err != nil {
		return err
	}
	defer r.close()
	if _, err := r.step(ctx, create, map[string]string{"main.tf": stack(path, `environment = "staging"`)}); err != nil {
		return fmt.Errorf("%s: %w", corpusName, err)
	}
	if err := b.plans(ctx, r, corpusName); err != nil {
		return err
	}
	for range b.repeat {
		var total sample
		for _, manifest := range config.Manifests {
			command, err := renderCommand(config, manifest)
			if err != nil {
				return err
			}
			run, err := r.command(ctx, command[0], command[1:]...)
			if err != nil {
				return err
			}
			result := run.Wait()
			if err := result.Err(); err != nil {
				return err
			}
			total.took += result.Duration
		}
		b.record(corpusName, renderersName, plan, total)
	}
	return nil
}

func renderCommand(config *spec.Config, manifest spec.Manifest) ([]string, error) {
	dir := config.PathOf(manifest)
	if manifest.Type == spec.TypeKustomize {
		return []string{"kustomize", "build", dir}, nil
	}
	helm, err := testenv.Find("helm")
	if err != nil {
		return nil, err
	}
	files, _ := filepath.Glob(filepath.Join(dir, "helmfile.yaml*"))
	if len(files) != 1 || manifest.Helmfile == nil {
		return nil, fmt.Errorf("manifest %s is neither a kustomization nor a helmfile with options", manifest.Name)
	}
	command := []string{"helmfile", "--helm-binary", helm, "--file", files[0]}
	if namespace := manifest.Helmfile.DefaultNamespace; namespace != "" {
		command = append(command, "--namespace", namespace)
	}
	for name, v := range manifest.Helmfile.Vars {
		if v.Static != nil {
			command = append(command, "--state-values-set", name+"="+*v.Static)
		}
	}
	return append(command, "template", "--include-crds", "--skip-deps", "--kube-version", manifest.Helmfile.KubeVersion), nil
}
