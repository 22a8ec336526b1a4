package helmfile

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// storeChart puts each of its values into a Secret that has the release's name.
const storeChart = `
-- store/Chart.yaml --
{apiVersion: v2, name: store, version: 1.0.0}
-- store/templates/secret.yaml --
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
{{- range $key, $value := .Values }}
  {{ $key }}: {{ toString $value | b64enc }}
{{- end }}
`

// installed stands for what earlier applies have left: each release's record, and its Secret.
type installed struct {
	emptyCluster
	states  map[string]render.ReleaseState
	secrets map[string]object.Object
	// newFields lists, as release/key, where the last apply reported a new value.
	newFields []string
	lost      bool
}

func newInstalled() *installed {
	return &installed{states: map[string]render.ReleaseState{}, secrets: map[string]object.Object{}}
}

func (c *installed) Lookup(_ context.Context, _, _, _, name string) (object.Object, error) {
	return c.secrets[name], nil
}

// apply renders a request, keeps the result, and returns the Secrets' values by release/key.
func (c *installed) apply(t testing.TB, request render.Request) map[string]string {
	t.Helper()
	request.Cluster, request.Release = c, func(id render.ReleaseID) render.ReleaseState { return c.states[id.Name] }
	groups := rendered(t, request).Groups
	*c = *newInstalled()
	for _, group := range groups {
		name, item := group.Release.ID.Name, echoItem(group)
		c.states[name], c.secrets[name] = render.ReleaseState{Generated: group.Release.Generated, Replay: true}, item.Object
		c.lost = c.lost || group.Release.GeneratedLost
		if item.NewValueShadow != nil {
			for _, p := range object.Differences(item.Object, item.NewValueShadow) {
				c.newFields = append(c.newFields, name+strings.TrimPrefix(string(p), "/data"))
			}
		}
	}
	return c.values()
}

func (c *installed) values() map[string]string {
	values := map[string]string{}
	for name, secret := range c.secrets {
		for key := range secret.Map("data") {
			plain, _ := base64.StdEncoding.DecodeString(secret.Text("data", key))
			values[name+"/"+key] = string(plain)
		}
	}
	return values
}

const storeRelease = "releases:\n  - name: web\n    chart: ./store\n    values:\n"

func TestValuesOutlastAMoveOfTheirFilesWithNoCluster(t *testing.T) {
	const fields = `{a: x{{ randAlphaNum 20 }}, b: x{{ randAlphaNum 20 | sha256sum }}, c: x{{ randAlpha 2 }}, d: {{ randInt 0 999 }}, e: "{{ now }}"}`
	in := func(dir, file string) render.Request {
		request := project(t, "-- "+dir+"/helmfile.yaml --\n"+strings.Replace(storeRelease, "./", "../", 1)+"      - "+file+"\n      - "+fields+
			"\n-- "+dir+"/"+file+" --\nown: x{{ uuidv4 | sha1sum }}"+storeChart)
		request.Path = filepath.Join(request.Path, dir)
		return request
	}
	c := newInstalled()
	first := c.apply(t, in("old", "a.gotmpl"))
	clear(c.secrets)
	same(t, first, c.apply(t, in("new", "b.gotmpl")))
	same(t, nil, c.newFields)
}

func TestAddingAndReorderingReleasesNeitherRotatesNorSwapsValues(t *testing.T) {
	for layout, write := range map[string]func(names []string) string{
		"repeated lines": func(names []string) (text string) {
			for _, name := range names {
				text += "  - name: " + name + "\n    chart: ./store\n    values:\n      - password: x{{ randAlphaNum 20 | sha256sum }}\n"
			}
			return text
		},
		"loop": func(names []string) string {
			return `{{ range list "` + strings.Join(names, `" "`) + `" }}{{ $pin := randNumeric 6 }}
  - {name: {{ . }}, chart: ./store, values: [{pin: {{ print "x" $pin | b64enc }}, port: {{ randInt 10000 999999999 }}}]}{{ end }}`
		},
	} {
		t.Run(layout, func(t *testing.T) {
			random, c, before := rand.New(rand.NewPCG(1, 2)), newInstalled(), map[string]string{}
			for range 12 {
				names := []string{"ann", "bob", "cy", "di", "ed"}
				random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
				clear(c.secrets)
				after := c.apply(t, project(t, "releases:\n"+write(names[:2+random.IntN(4)])+storeChart))
				for field, value := range after {
					for oldField, old := range before {
						if (field == oldField) != (value == old) {
							t.Fatalf("%s was rotated, or has the value of %s", field, oldField)
						}
					}
				}
				before = after
			}
		})
	}
}

func TestValuesInOneTextKeepTheirPlaces(t *testing.T) {
	with := func(lines ...string) render.Request {
		return project(t, storeRelease+"      - file: |\n          "+strings.Join(lines, "{{ randAlpha 9 }}\n          ")+"{{ randAlpha 9 }}"+storeChart)
	}
	c := newInstalled()
	lines := strings.Fields(c.apply(t, with("ann=", "db://old:"))["web/file"])
	clear(c.secrets)
	same(t, []string{lines[0], strings.Replace(lines[1], "old", "new", 1)}, strings.Fields(c.apply(t, with("ann=", "db://new:"))["web/file"]))
	clear(c.secrets)
	more := strings.Fields(c.apply(t, with("bob=", "ann=", "db://new:"))["web/file"])
	if more[1] != lines[0] || more[0][4:] == lines[0][4:] {
		t.Errorf("%q became %q", lines, more)
	}
}

func TestValuesAreReadBackWhenTheRecordIsLost(t *testing.T) {
	request := project(t, `{{ $shared := randAlphaNum 20 }}{{ $key := genPrivateKey "ecdsa" }}{{ $cert := genSelfSignedCertWithKey "web" nil nil 9 $key }}
`+storeRelease+`      - plain: x{{ randAlphaNum 20 }}
        lower: x{{ randAlphaNum 20 | lower }}
        hashed: x{{ randAlphaNum 20 | sha256sum }}
        shared: x{{ $shared }}
        login: {{ htpasswd "me" $shared | quote }}
        cert: {{ quote $cert.Cert }}
        key: {{ quote $key }}
  - {name: other, chart: ./store, values: [{shared: x{{ $shared }}}]}`+storeChart)
	c := newInstalled()
	first := c.apply(t, request)
	clear(c.states)
	found := c.apply(t, request)
	// The engine keeps a reported field's live value. The lower case is reported as it is only a part of its value.
	same(t, []string{"web/hashed", "web/lower"}, c.newFields)
	first["web/hashed"] = found["web/hashed"]
	same(t, first, found)
	clear(c.secrets)
	same(t, first, c.apply(t, request))
}

func TestOnlyTheRegeneratedReleaseGetsNewValues(t *testing.T) {
	request := project(t, `{{ $shared := randAlphaNum 20 }}
releases:
  - {name: a, chart: ./store, values: [{own: x{{ randAlphaNum 20 }}, shared: x{{ $shared }}}]}
  - {name: b, chart: ./store, values: [{own: x{{ randAlphaNum 20 }}, shared: x{{ $shared }}}]}`+storeChart)
	c := newInstalled()
	first := c.apply(t, request)
	c.states["b"] = render.ReleaseState{Generated: c.states["b"].Generated, Regenerate: true}
	second := c.apply(t, request)
	same(t, []string{"b/own", "b/shared"}, c.newFields)
	for field, value := range second {
		same(t, strings.HasPrefix(field, "a/"), value == first[field])
	}
	same(t, second, c.apply(t, request))
}

// recordedByCall returns a copy of testdata/by-call, and what the first release of the provider left after applying it.
// Release b was regenerated there, so that the two disagree on the values that they share.
func recordedByCall(t *testing.T, dir string) (render.Request, *installed) {
	t.Helper()
	request := project(t, "-- unused --")
	request.Path = filepath.Join(request.Path, dir)
	if err := os.CopyFS(request.Path, os.DirFS("testdata/by-call")); err != nil {
		t.Fatal(err)
	}
	var applied map[string]struct {
		Record string
		Secret object.Object
	}
	text, err := os.ReadFile("testdata/by-call/applied.json")
	if err != nil || json.Unmarshal(text, &applied) != nil {
		t.Fatal("applied.json cannot be read: ", err)
	}
	c := newInstalled()
	for name, release := range applied {
		c.states[name], c.secrets[name] = render.ReleaseState{Generated: []byte(release.Record), Replay: true}, release.Secret
	}
	return request, c
}

func TestARecordByCallOpensWithNoRotation(t *testing.T) {
	request, c := recordedByCall(t, ".")
	want := c.values()
	for range 2 {
		clear(c.secrets)
		same(t, want, c.apply(t, request))
		if c.newFields != nil || c.lost {
			t.Errorf("new values in %q; lost: %t", c.newFields, c.lost)
		}
	}
}

func TestARecordByCallOutlastsAnEditBeforeItIsRewritten(t *testing.T) {
	request, c := recordedByCall(t, ".")
	want := c.values()
	text, _ := os.ReadFile("testdata/by-call/helmfile.yaml")
	testenv.WriteFiles(t, request.Path, map[string]string{"helmfile.yaml": strings.Replace(string(text), `list "a"`, `list "new" "a"`, 1)})
	got := c.apply(t, request)
	if got["new/password"] == want["a/password"] || got["new/shared"] != want["a/shared"] {
		t.Error("the new release must get a password of its own, and the value that is shared")
	}
	maps.DeleteFunc(got, func(field, _ string) bool { return strings.HasPrefix(field, "new/") })
	same(t, want, got)

	request, c = recordedByCall(t, "moved")
	for field, value := range c.apply(t, request) {
		if reported := c.lost && slices.Contains(c.newFields, field); value != want[field] && !reported {
			t.Errorf("%s changed, and the engine is not told to keep it", field)
		}
	}
	same(t, []string{"a/cert", "a/hashed", "a/made", "a/port", "b/cert", "b/hashed", "b/made", "b/port"}, c.newFields)
}

func manyReleases(t testing.TB, n int) render.Request {
	return project(t, fmt.Sprintf(`releases:{{ range until %d }}
  - {name: r{{ . }}, chart: ./store, values: [{password: x{{ randAlphaNum 20 }}}]}{{ end }}`, n)+storeChart)
}

func TestWorkAndRecordsGrowLinearlyWithTheReleases(t *testing.T) {
	measure := func(n int) (allocations float64, recordBytes int) {
		c, request := newInstalled(), manyReleases(t, n)
		c.apply(t, request)
		return testing.AllocsPerRun(1, func() { c.apply(t, request) }) / float64(n), len(c.states["r0"].Generated)
	}
	few, fewBytes := measure(10)
	many, manyBytes := measure(100)
	if many > few*1.2 || manyBytes != fewBytes {
		t.Errorf("for each of 10 and of 100 releases: %.0f and %.0f allocations, and records of %d and %d bytes", few, many, fewBytes, manyBytes)
	}
}

func BenchmarkGeneratedPasswords(b *testing.B) {
	for _, n := range []int{20, 200} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			c, request := newInstalled(), manyReleases(b, n)
			c.apply(b, request)
			b.ReportAllocs()
			for b.Loop() {
				c.apply(b, request)
			}
		})
	}
}
