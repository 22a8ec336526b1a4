package kustomize

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

var seeds = []string{configMap + "---\n" + deployment, crd, oddValues, `apiVersion: v1
kind: ConfigMapList
items:
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: listed
    labels: &labels
      a: b
  data: *labels
`}

// printedBuild is the slow way: kustomize alone, printed and read again.
func printedBuild(dir string) (objects []object.Object, ok bool) {
	defer func() { _ = recover() }()
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		return nil, false
	}
	text, err := resources.AsYaml()
	if err == nil {
		objects, _, err = object.Decode(text)
	}
	return objects, err == nil
}

// expectAsPrinted reports whether there was anything to compare. It asks only
// that what kustomize builds is built the same.
func expectAsPrinted(t *testing.T, dir, text string) bool {
	t.Helper()
	testenv.WriteFiles(t, dir, tree{"a.yaml": text})
	got, err := objectsOf(t.Context(), offlineRenderer(nil), dir)
	for _, ours := range []string{"limit of", "contains itself", "kind is not a string"} {
		if err != nil && strings.Contains(err.Error(), ours) {
			return false
		}
	}
	want, ok := printedBuild(dir)
	if ok && !reflect.DeepEqual(want, got) {
		t.Errorf("error %v for:\n%s\n(-kustomize +ours):\n%s", err, text, cmp.Diff(want, got))
	}
	return ok
}

func TestShortcutsChangeNoObject(t *testing.T) {
	values := []string{
		"", "null", "~", "{}", "[]", "yes", "010", "1.50", "-7", "1e400", "'a: b'", `"\ttab\n"`, `" x\ny "`, "[a, {b: }]", "x # y",
		"2020-01-01 10:00:00", "!!binary aGk=", "!!float 1", "!custom x", "|", "|+", ">-", "&a x", "set-aside-0",
	}
	random := rand.New(rand.NewPCG(1, 2))
	dir, compared := write(t, tree{top: listsA}), 0
	const rounds = 600
	for round := range rounds {
		lines := strings.Split(seeds[round%len(seeds)], "\n")
		for range 1 + random.IntN(2) {
			at := random.IntN(len(lines))
			key, _, _ := strings.Cut(lines[at], ":")
			switch value := values[random.IntN(len(values))]; random.IntN(5) {
			case 0:
				lines = slices.Delete(lines, at, at+1)
			case 1:
				lines = slices.Insert(lines, at, lines[random.IntN(len(lines))])
			case 2:
				lines[at] = key + ": " + value
			default:
				lines = slices.Insert(lines, at, key[:indentOf([]byte(key))]+"extra: "+value)
			}
		}
		if expectAsPrinted(t, dir, strings.Join(lines, "\n")) {
			compared++
		}
	}
	if compared < rounds/4 {
		t.Fatalf("only %d of %d inputs were valid", compared, rounds)
	}
}

func FuzzShortcutsChangeNoObject(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	dir := write(f, tree{top: listsA})
	f.Fuzz(func(t *testing.T, text string) { expectAsPrinted(t, dir, text) })
}
