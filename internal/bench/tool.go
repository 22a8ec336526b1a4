package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/bench/workload"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

const (
	ourName     = "tazuna"
	summaryName = "tazuna, summary"
	graphName   = "tazuna, graph"
	kubectlName = "kubectl"
	helmName    = "hashicorp/helm"
)

// tool is one way to get the workload into a cluster.
type tool struct {
	name string
	// source and binary are a provider's; kubectl has neither.
	source string
	binary func() (string, error)
	files  func(workload.Workload) map[string]string
}

func kubectl() tool { return tool{name: kubectlName, files: workload.Workload.Files} }

func ours(binary, detail string) tool {
	t := tool{name: ourName, source: sandbox.ProviderSource, binary: sandbox.BuildProvider}
	if binary != "" {
		t.binary = func() (string, error) { return filepath.Abs(binary) }
	}
	if detail == "summary" {
		t.name = summaryName
	}
	t.files = func(w workload.Workload) map[string]string {
		files := w.Files()
		files["main.tf"] = stack("tazuna.yaml", fmt.Sprintf("plan_detail = %q", detail))
		return files
	}
	return t
}

func stack(path, argument string) string {
	return sandbox.RequiredProviders + fmt.Sprintf("resource \"tazuna_stack\" \"bench\" {\n  name = \"bench\"\n  path = %q\n  %s\n}\n", path, argument)
}

// peer finds a provider where `make bench-tools` puts it.
func peer(name string, files func(workload.Workload) map[string]string) tool {
	source := "hashicorp/" + name
	binary := func() (string, error) {
		pattern := filepath.Join(testenv.ToolsDir(), "peers", "plugins", "*", source, "*", "*", "terraform-provider-*")
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			return found[0], nil
		}
		return "", fmt.Errorf("%s is not installed; run `make bench-tools`", source)
	}
	return tool{name: source, source: source, binary: binary, files: files}
}

// helmProvider makes a release of each manifest, with the one image that
// changes as a value.
func helmProvider() tool {
	return peer("helm", func(w workload.Workload) map[string]string {
		files := map[string]string{}
		unchanged := workload.Workload{Manifests: w.Manifests, Apps: w.Apps}
		for manifest := range w.Manifests {
			name, tag := workload.Name(manifest), 1
			if manifest == 0 {
				tag += w.Revision
			}
			template := strings.Join(unchanged.Documents(manifest)[1:], "---\n")
			files[name+"/templates/objects.yaml"] = strings.Replace(template, "web:1", "web:{{ .Values.tag }}", 1)
			files[name+"/Chart.yaml"] = fmt.Sprintf("apiVersion: v2\nname: %s\nversion: 1.0.0\n", name)
			files[name+".tf"] = fmt.Sprintf(`resource "helm_release" %q {
  name             = %[1]q
  namespace        = %[1]q
  chart            = "./%[1]s"
  values           = ["tag: %d"]
  create_namespace = true
  wait             = false
}
`, name, tag)
		}
		return files
	})
}

// kubernetesProvider makes a kubernetes_manifest of each object.
func kubernetesProvider() tool {
	return peer("kubernetes", func(w workload.Workload) map[string]string {
		files := map[string]string{"main.tf": `resource "kubernetes_manifest" "namespaces" {
  for_each = fileset(path.module, "namespaces/*")
  manifest = yamldecode(file(each.value))
}
resource "kubernetes_manifest" "objects" {
  for_each   = fileset(path.module, "objects/*")
  manifest   = yamldecode(file(each.value))
  depends_on = [kubernetes_manifest.namespaces]
}
`}
		for manifest := range w.Manifests {
			documents := w.Documents(manifest)
			files["namespaces/"+workload.Name(manifest)] = documents[0]
			for i, document := range documents[1:] {
				files[fmt.Sprintf("objects/%s-%d", workload.Name(manifest), i)] = document
			}
		}
		return files
	})
}
