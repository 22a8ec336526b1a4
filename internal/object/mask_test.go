package object

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAMaskCarriesItsVersion(t *testing.T) {
	same(t, "the mask", Sensitive(12), "(sensitive #12)")
	for value, want := range map[any]int{Sensitive(12): 12, Changed: 0, "(sensitive #x)": 0, int64(1): 0, nil: 0} {
		same(t, "the version", SensitiveVersion(value), want)
	}
}

func TestSecretDataCoversEveryCopy(t *testing.T) {
	o := fromYAML(t, "{kind: Secret, metadata: {annotations: {"+LastApplied+": hunter2, note: public}}, data: {a/b: hunter2}, stringData: {c: hunter2}}")
	if shown := o.Masked(o.SecretData()).JSON(); strings.Contains(shown, "hunter2") || !strings.Contains(shown, "public") {
		t.Errorf("it is shown as %s", shown)
	}
	same(t, "a ConfigMap's secrets", fromYAML(t, "{kind: ConfigMap, data: {a: b}}").SecretData(), nil)
}

func TestMaskingTheDifferencesHidesASecretAnywhere(t *testing.T) {
	forRandomObjects(t, func(random *rand.Rand, o Object) {
		shadow, p := o.Clone(), randomString(random, o)
		place := func(in Object, secret string, shape int) {
			in.Set(p, []any{secret, map[string]any{secret: "a key"}, []any{"an item", secret}}[shape])
		}
		shape := random.IntN(3)
		place(o, "hunter2", shape)
		place(shadow, "decoy", shape)
		shown := o.Masked(Differences(o, shadow)).JSON()
		if strings.Contains(shown, "hunter2") || !strings.Contains(o.JSON(), "hunter2") {
			t.Errorf("%s is shown as %s", o.JSON(), shown)
		}
		same(t, "the masked shadow", shadow.Masked(Differences(shadow, o)).JSON(), shown)
	})
}

func TestFoldsAreShortAndTellValuesApart(t *testing.T) {
	shown := func(schemaType, text string) Object {
		o := fromYAML(t, "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, list: ["+text+"], "+
			"spec: {versions: [{name: v1, schema: {type: "+schemaType+"}}]}}")
		original := o.Clone()
		folded := o.Folded()
		same(t, "the object that was folded", o, original)
		return folded
	}
	longest := strings.Repeat("x", FoldBytes)
	same(t, "the longest plain string", shown("a", longest)["list"], any([]any{longest}))
	folded := shown("a", longest+"y")
	if text := folded.JSON(); len(text) > 300 || strings.Count(text, "(folded, sha256:") != 2 {
		t.Errorf("it is shown as %s", text)
	}
	same(t, "differences", Differences(folded, shown("b", longest+"z")), []Pointer{"/list/0", "/spec/versions/0/schema"})
	same(t, "a second fold", folded.Folded(), folded)
}
