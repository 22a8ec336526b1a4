package helmfile

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// runHelmfile runs the real `helmfile template`, with some more environment variables.
func runHelmfile(t *testing.T, dir string, env []string, arguments ...string) (stdout []byte, stderr string, err error) {
	t.Helper()
	arguments = append(arguments, "--helm-binary", testenv.Tool(t, "helm"), "template", "--skip-deps", "--kube-version", "1.34.0")
	command := exec.CommandContext(t.Context(), testenv.Tool(t, "helmfile"), arguments...)
	var log bytes.Buffer
	command.Dir, command.Stderr = dir, &log
	// For a base, helmfile looks for helm on PATH whatever --helm-binary says.
	path := filepath.Dir(testenv.Tool(t, "helm")) + string(filepath.ListSeparator) + os.Getenv("PATH")
	command.Env = append([]string{"HOME=" + t.TempDir(), "PATH=" + path, "HELMFILE_UPGRADE_NOTICE_DISABLED=1"}, env...)
	stdout, err = command.Output()
	return stdout, log.String(), err
}

// copyOf copies a project, since helmfile reads the brackets in the name of its directory as a glob.
func copyOf(t *testing.T, request render.Request) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "copy")
	if err := os.CopyFS(dir, os.DirFS(request.Path)); err != nil {
		t.Fatal(err)
	}
	return dir
}

// rendersAsHelmfileDoes compares a project with the real helmfile, which gets the request's variables and moreEnv.
func rendersAsHelmfileDoes(t *testing.T, request render.Request, moreEnv ...string) *render.Result {
	t.Helper()
	for _, variables := range []map[string]string{request.Env, request.SensitiveEnv} {
		for name, value := range variables {
			moreEnv = append(moreEnv, name+"="+value)
		}
	}
	result := rendered(t, request)
	sameObjects(t, referenceWithEnv(t, copyOf(t, request), moreEnv), result)
	return result
}

func reference(t *testing.T, dir string, arguments ...string) []object.Object {
	t.Helper()
	return referenceWithEnv(t, dir, nil, arguments...)
}

func referenceWithEnv(t *testing.T, dir string, env []string, arguments ...string) []object.Object {
	t.Helper()
	text, log, err := runHelmfile(t, dir, env, arguments...)
	if err != nil {
		t.Fatalf("helmfile: %v\n%s", err, log)
	}
	objects, _, err := object.Decode(text)
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

// sameObjects compares all but hooks and the fields that hold generated values.
func sameObjects(t *testing.T, theirs []object.Object, result *render.Result) {
	t.Helper()
	want, got := map[string]object.Object{}, map[string]object.Object{}
	for _, o := range theirs {
		if o.Annotation("helm.sh/hook") == "" {
			want[o.Key().String()] = o
		}
	}
	for _, group := range result.Groups {
		for _, item := range group.Items {
			if item.Implied || item.Hook != nil {
				continue
			}
			key := item.Object.Key().String()
			got[key] = item.Object
			if item.GeneratedShadow != nil && want[key] != nil {
				generated := object.Differences(item.Object, item.GeneratedShadow)
				want[key], got[key] = want[key].Masked(generated), item.Object.Masked(generated)
			}
		}
	}
	if len(want) == 0 {
		t.Fatal("helmfile rendered nothing")
	}
	same(t, want, got)
}

func TestFixturesRenderAsHelmfileDoes(t *testing.T) {
	for _, name := range []string{"layers", "releases", "functions", "children", "plain"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
			if err != nil {
				t.Fatal(err)
			}
			request := project(t, string(text))
			request.Config.Environment = "staging"
			request.Vars = map[string]any{"region": "eu"}
			result := rendered(t, request)
			sameObjects(t, reference(t, copyOf(t, request), "-e", "staging", "--state-values-set", "region=eu"), result)
		})
	}
}

func TestCorpusRendersAsHelmfileDoes(t *testing.T) {
	roots, err := filepath.Glob(testenv.Corpus(t, "cases", "*"))
	if err != nil {
		t.Fatal(err)
	}
	compared := 0
	for _, root := range append(roots, testenv.Corpus(t, "platform")) {
		options := spec.Options{}
		if filepath.Base(root) == "platform" {
			options.Environment = "production"
		}
		config, err := spec.Load(t.Context(), root, options)
		if err != nil {
			t.Fatal(err)
		}
		for _, manifest := range config.Manifests {
			if manifest.Type == spec.TypeHelmfile {
				compared++
				t.Run(manifest.Name, func(t *testing.T) { compareManifest(t, config, manifest) })
			}
		}
	}
	if compared == 0 {
		t.Fatal("the corpus has no helmfile")
	}
}

func compareManifest(t *testing.T, config *spec.Config, manifest spec.Manifest) {
	t.Parallel()
	request := render.Request{Config: config, Manifest: manifest, Path: config.PathOf(manifest), Cluster: emptyCluster{}}
	result := rendered(t, request)
	same(t, nil, result.Warnings)
	paths, err := files{}.helmfilesAt(request.Path)
	if err != nil {
		t.Fatal(err)
	}
	arguments := []string{"-f", paths[0]}
	if namespace := manifest.Helmfile.DefaultNamespace; namespace != "" {
		arguments = append(arguments, "-n", namespace)
	}
	for name, v := range manifest.Helmfile.Vars {
		arguments = append(arguments, "--state-values-set", name+"="+*v.Static)
	}
	if manifest.Helmfile.IncludeCRDs {
		arguments = append(arguments, "--args", "--include-crds")
	}
	sameObjects(t, reference(t, t.TempDir(), arguments...), result)
	if slices.ContainsFunc(result.Groups, func(g render.Group) bool { return !strings.Contains(result.Sources[g.Release.ID.Name], "sha256:") }) {
		t.Errorf("a release has no source: %v", result.Sources)
	}
}
