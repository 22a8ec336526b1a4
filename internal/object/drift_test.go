package object

import (
	"cmp"
	"math/rand/v2"
	"strings"
	"testing"
)

// merging tells, as a server's managed fields do, that env is merged by name,
// ports by port and protocol, finalizers by value, and that selector is atomic.
const merging = `[{manager: tazuna, operation: Apply, fieldsV1: {
	"f:env": {'k:{"name":"A"}': {"f:value": {}}, 'k:{"name":"B"}': {"f:value": {}}},
	"f:ports": {'k:{"port":53,"protocol":"TCP"}': {"f:name": {}}, 'k:{"port":53,"protocol":"UDP"}': {"f:name": {}}},
	"f:finalizers": {'v:"a"': {}}, "f:selector": {}}}]`

func TestDriftIsWhatAnApplyWouldUndo(t *testing.T) {
	long := strings.Repeat("x", FoldBytes+1)
	for name, test := range map[string]struct {
		// reply and want are shown unless set.
		shown, reply, live, want string
		drift                    Drift
	}{
		"an edit":                 {shown: "a: 1, b: 2", live: "a: 3, b: 2", want: "a: 3, b: 2"},
		"a removed field":         {shown: "a: 1, b: {c: 1}", live: "a: 1", want: "a: 1"},
		"another manager's field": {shown: "a: {b: 1}", live: "a: {b: 1, c: 2}, d: 3"},
		"a rewritten value":       {shown: "cpu: 0.5, args: [], a: null", reply: "cpu: 500m", live: "cpu: 500m, a: 1"},
		"an edit after a rewrite": {shown: "cpu: 0.5", reply: "cpu: 500m", live: "cpu: 600m", want: "cpu: 600m"},
		"a dropped zero is set":   {shown: "a: false", reply: "b: 1", live: "a: true", want: "a: true"},
		"an empty map goes":       {shown: "v: {emptyDir: {}}", live: "v: {hostPath: {}}", want: "v: {}"},
		"keyed items move":        {shown: "env: [{name: A, value: a}]", live: "env: [{name: B, value: b}, {name: A, value: a}]"},
		"a keyed item goes":       {shown: "env: [{name: A}, {name: B}]", live: "env: [{name: B}]", want: "env: [{name: B}]"},
		"a keyed item is edited":  {shown: "env: [{name: A, value: a}]", live: "env: [{name: B}, {name: A, value: c}]", want: "env: [{name: A, value: c}]"},
		"a defaulted key": {
			shown: "ports: [{port: 53, name: t}, {port: 53, protocol: UDP, name: u}]",
			live:  "ports: [{port: 53, protocol: TCP, name: t}, {port: 53, protocol: UDP, name: u}]",
		},
		"our items are reordered": {shown: "env: [{name: A}, {name: B}]", live: "env: [{name: B}, {name: A}]", want: "env: [{name: B}, {name: A}]"},
		"a webhook reorders them": {shown: "env: [{name: A}, {name: B}]", reply: "env: [{name: B}, {name: A}]", live: "env: [{name: B}, {name: A}]"},
		"a set grows":             {shown: "finalizers: [a]", live: "finalizers: [b, a]"},
		"a set shrinks":           {shown: "finalizers: [a]", live: "finalizers: [b]", want: "finalizers: [b]"},
		"an atomic list grows":    {shown: "args: [a]", live: "args: [a, b]", want: "args: [a, b]"},
		"an atomic map grows":     {shown: "selector: {a: b}", live: "selector: {a: b, c: d}", want: "selector: {a: b, c: d}"},
		"a long value":            {shown: "a: b", live: "a: " + long, want: "a: '" + folded(long) + "'"},
		"an ignored field":        {shown: "a: 1, b: 1", live: "a: 2, b: 2", want: "a: 1, b: 2", drift: Drift{Ignored: []Pointer{"/a"}}},
		"ignored inside atomic":   {shown: "rules: [{a: 1}]", live: "rules: [{a: 2}]", drift: Drift{Ignored: []Pointer{"/rules/0/a"}}},
		"ignored and not set":     {shown: "rules: [{a: 1}]", live: "rules: [{a: 1, b: 2}]", drift: Drift{Ignored: []Pointer{"/rules/0/b"}}},
		"ignored, others edited": {
			shown: "rules: [{a: 1}]", live: "rules: [{a: 2}]", want: "rules: [{a: 2}]", drift: Drift{Ignored: []Pointer{"/rules/0/b"}},
		},
		"a secret stays":     {shown: "a: '(sensitive #1)'", reply: "a: hunter2", live: "a: hunter2", drift: Drift{Opaque: true}},
		"a secret is edited": {shown: "a: '(sensitive #1)', b: 1", reply: "a: old, b: 1", live: "a: new, b: new", want: "a: (changed), b: (changed)", drift: Drift{Opaque: true}},
	} {
		served := func(fields string) Object { return fromYAML(t, "{"+fields+", metadata: {managedFields: "+merging+"}}") }
		shown, drift := fromYAML(t, "{"+test.shown+"}"), test.drift
		drift.Digest, drift.Answer = Digest, RecordAnswer(shown, served(cmp.Or(test.reply, test.shown)), drift.Ignored, Digest)
		same(t, name, drift.Show(shown, served(test.live)).JSON(), fromYAML(t, "{"+cmp.Or(test.want, test.shown)+"}").JSON())
	}
}

func TestTheServersAnswerIsNeverDriftAndALaterEditAlwaysIs(t *testing.T) {
	forRandomObjects(t, func(random *rand.Rand, shown Object) {
		reply := shown.Clone()
		reply.Set(randomString(random, shown), "rewritten")
		reply.Set("/spec/defaulted", true)
		drift := Drift{Answer: RecordAnswer(shown, reply, nil, Digest), Digest: Digest}
		same(t, "the answer", drift.Show(shown, reply).JSON(), shown.JSON())

		p := randomString(random, shown)
		reply.Set(p, "edited")
		same(t, "the edit", drift.Show(shown, reply).Strings(func(text string) bool { return text == "edited" }), []Pointer{p})

		drift.Opaque = true
		if text := drift.Show(shown, reply).JSON(); strings.Contains(text, "edited") || !strings.Contains(text, Changed) {
			t.Errorf("an opaque edit is shown as %s", text)
		}
	})
}

func TestAnAnswerThatHasNoOrderShowsNoReordering(t *testing.T) {
	shown, live := fromYAML(t, "{env: [{name: A}, {name: B}]}"), fromYAML(t, "{env: [{name: B}, {name: A}], metadata: {managedFields: "+merging+"}}")
	same(t, "the drift", Drift{Digest: Digest}.Show(shown, live).JSON(), shown.JSON())
}
