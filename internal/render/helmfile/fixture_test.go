package helmfile

import (
	"context"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// echoChart renders one ConfigMap that shows what the chart was given.
const echoChart = `
-- echo/Chart.yaml --
{apiVersion: v2, name: echo, version: 1.0.0}
-- echo/templates/echo.yaml --
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ quote .Release.Name }}
data:
  namespace: {{ quote .Release.Namespace }}
  values: {{ toJson .Values | quote }}
  printed: {{ print .Values | quote }}
`

// oneRelease starts a helmfile whose next line, line 4, continues its release.
const oneRelease = "releases:\n  - name: web\n    chart: ./echo\n"

type emptyCluster struct{}

func (emptyCluster) Capabilities(context.Context) (render.Capabilities, error) {
	return render.Capabilities{KubeVersion: "v1.34.0", Offline: true}, nil
}

func (emptyCluster) Lookup(context.Context, string, string, string, string) (object.Object, error) {
	return nil, nil
}

// project writes files beside the echo chart. A line "-- name --" starts each,
// and text before the first is helmfile.yaml.
func project(t testing.TB, text string) render.Request {
	t.Helper()
	files, name := map[string]string{}, "helmfile.yaml"
	for line := range strings.Lines(text + echoChart) {
		if strings.HasPrefix(line, "-- ") && strings.HasSuffix(line, " --\n") {
			name = line[3 : len(line)-4]
			files[name] = ""
		} else {
			files[name] += line
		}
	}
	dir := filepath.Join(t.TempDir(), "pro[j]ect")
	testenv.WriteFiles(t, dir, files)
	return render.Request{
		Config:   &spec.Config{Dir: dir},
		Manifest: spec.Manifest{Name: "apps", Helmfile: &spec.Helmfile{}, At: spec.Position{File: "tazuna.yaml", Line: 7}},
		Path:     dir,
		Secrets:  &secret.Tracker{},
		Cluster:  emptyCluster{},
	}
}

func attempt(t testing.TB, request render.Request) (*render.Result, error) {
	return New(&chart.Loader{}, &secret.OnePassword{}).Render(t.Context(), request)
}

func rendered(t testing.TB, request render.Request) *render.Result {
	t.Helper()
	result, err := attempt(t, request)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func refused(t testing.TB, request render.Request, wants ...string) string {
	t.Helper()
	_, err := attempt(t, request)
	if err == nil {
		t.Fatalf("no error; want one with %q", wants)
	}
	for _, want := range wants {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("the error lacks %q:\n%v", want, err)
		}
	}
	return err.Error()
}

func echoItem(group render.Group) render.Item { return group.Items[len(group.Items)-1] }

func echoed(t testing.TB, o object.Object) (values map[string]any) {
	t.Helper()
	if err := json.Unmarshal([]byte(o.Text("data", "values")), &values); err != nil {
		t.Fatalf("%v in %v", err, o)
	}
	return values
}

func wantValues(t testing.TB, result *render.Result, want string) {
	t.Helper()
	same(t, want, echoItem(result.Groups[0]).Object.Text("data", "values"))
}

func same[T any](t testing.TB, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func static(text string) spec.Var { return spec.Var{From: spec.FromStatic, Static: &text} }
