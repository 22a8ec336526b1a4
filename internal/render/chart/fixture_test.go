package chart

import (
	"context"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

type files = map[string]string

func chartYAML(name, version string) string {
	return "apiVersion: v2\nname: " + name + "\nversion: " + version + "\n"
}

func writeChart(t testing.TB, content files) string {
	t.Helper()
	dir := t.TempDir()
	all := files{"Chart.yaml": chartYAML("app", "1.0.0")}
	maps.Copy(all, content)
	testenv.WriteFiles(t, dir, all)
	return dir
}

func mustLoad(t testing.TB, l *Loader, ref Ref) *Chart {
	t.Helper()
	c, err := l.Load(t.Context(), ref)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func newChart(t testing.TB, content files) *Chart {
	t.Helper()
	return mustLoad(t, &Loader{}, Ref{Path: writeChart(t, content)})
}

func tryRender(t testing.TB, c *Chart, input Input) (Output, error) {
	input.Name, input.Namespace = "rel", "ns"
	return Render(t.Context(), c, input)
}

func mustRender(t testing.TB, c *Chart, input Input) Output {
	t.Helper()
	out, err := tryRender(t, c, input)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("want an error with %q, got: %v", part, err)
		}
	}
}

func yamlValues(t testing.TB, text string) map[string]any {
	t.Helper()
	values, err := ParseValues([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return values
}

func manifest(kind, name, body string) string {
	return "---\napiVersion: v1\nkind: " + kind + "\nmetadata:\n  name: " + name + "\n" + body + "\n"
}

func item(t *testing.T, out Output, kind, name string) render.Item {
	t.Helper()
	for _, it := range out.Items {
		if it.Object.Kind() == kind && it.Object.Name() == name {
			return it
		}
	}
	t.Fatalf("no %s %s among %v", kind, name, itemNames(out))
	return render.Item{}
}

func itemNames(out Output) (names []string) {
	for _, it := range out.Items {
		names = append(names, it.Object.Name())
	}
	return names
}

func objectsOf(out Output) (objects []object.Object) {
	for _, it := range out.Items {
		objects = append(objects, it.Object)
	}
	return objects
}

// maskedFields lists what differs from the shadows, as "name pointer".
func maskedFields(out Output) (fields []string) {
	for _, it := range out.Items {
		for _, shadow := range []object.Object{it.GeneratedShadow, it.SecretShadow, it.StrictShadow} {
			if shadow == nil {
				continue
			}
			for _, at := range object.Differences(it.Object, shadow) {
				fields = append(fields, it.Object.Name()+" "+string(at))
			}
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// memoryCluster answers from a list of objects.
type memoryCluster struct {
	capabilities render.Capabilities
	objects      []object.Object
	calls        int
}

func applied(out Output) *memoryCluster {
	cluster := &memoryCluster{capabilities: render.Capabilities{Offline: true}}
	for _, o := range objectsOf(out) {
		o = o.Clone()
		if text := o.Map("stringData"); text != nil {
			data := map[string]any{}
			for key, value := range text {
				data[key] = toBase64(value.(string))
			}
			o["data"] = data
			delete(o, "stringData")
		}
		cluster.objects = append(cluster.objects, o)
	}
	return cluster
}

func (c *memoryCluster) Capabilities(context.Context) (render.Capabilities, error) {
	c.calls++
	return c.capabilities, nil
}

func (c *memoryCluster) Lookup(_ context.Context, _, kind, _, name string) (object.Object, error) {
	c.calls++
	items := []any{}
	for _, o := range c.objects {
		if o.Kind() == kind && o.Name() == name {
			return o, nil
		} else if o.Kind() == kind {
			items = append(items, map[string]any(o))
		}
	}
	if name == "" {
		return object.Object{"items": items}, nil
	}
	return nil, nil
}

func runHelm(t *testing.T, args ...string) []byte {
	t.Helper()
	command := exec.CommandContext(t.Context(), testenv.Tool(t, "helm"), args...)
	command.Env = []string{"HOME=" + t.TempDir()}
	var complaints strings.Builder
	command.Stderr = &complaints
	out, err := command.Output()
	if err != nil {
		t.Fatalf("helm %v: %v\n%s", args, err, &complaints)
	}
	return out
}
