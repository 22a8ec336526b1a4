package chart

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/generated"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// addShadows renders the chart again with other secrets. What then differs is
// fed by a secret, however the templates have changed it on the way.
func (r *release) addShadows(ctx context.Context, actual *pass, entries []*entry) error {
	if r.Decoy != nil {
		if err := r.addSecretShadows(ctx, actual, entries); err != nil {
			return err
		}
	}
	if r.usesGeneratedValues(actual) {
		r.addGeneratedShadows(ctx, actual, entries)
	}
	if r.needsStrictShadows() {
		r.addStrictShadows(ctx, actual, entries)
	}
	return r.checkFieldNames(entries)
}

// usesGeneratedValues reports whether the templates were given a generated value or a looked-up secret.
func (r *release) usesGeneratedValues(actual *pass) bool {
	return len(actual.generator.Used) > 0 || r.Helmfile.Disguised != nil || len(r.view.secretData) > 0 ||
		r.view.gaveAny(distinctForms(r.generatedSecrets()))
}

func (r *release) generatedSecrets() []string {
	return append(r.store.Secrets(), r.Helmfile.Generated.Secrets()...)
}

func (r *release) addSecretShadows(ctx context.Context, actual *pass, entries []*entry) error {
	secrets := changedValues(nil, r.Values, r.Decoy)
	shadows, _ := pair(actual, r.execute(ctx, &variation{values: r.Decoy}), entries)
	for _, e := range entries {
		shadow, paired := shadows[e]
		if !paired {
			shadow, r.decoyRefused = shadowByValue(e.Object, secrets), true
		}
		if shadow != nil && !sameName(e.Object, shadow) {
			return fmt.Errorf("template %s puts a secret into the name or namespace of a %s, where it cannot be masked; "+
				"pass that value as an ordinary one", e.Source, e.Object.Kind())
		}
		e.SecretShadow = differing(e.Object, shadow)
	}
	return nil
}

func (r *release) addGeneratedShadows(ctx context.Context, actual *pass, entries []*entry) {
	trial := r.execute(ctx, &variation{values: r.Helmfile.Disguised, disguise: everyValue, lookupDecoy: secret.Decoy})
	values := slices.AppendSeq(r.store.Secrets(), maps.Keys(r.view.secretData))
	feeding := values
	if r.Helmfile.Disguised != nil {
		feeding = changedValues(slices.Clone(values), r.Values, r.Helmfile.Disguised)
	}
	shadows, reshaped := pair(actual, trial, entries)
	var names strings.Builder
	for _, e := range entries {
		shadow, paired := shadows[e]
		if !paired {
			shadow, r.decoyRefused = shadowByValue(e.Object, feeding), true
		}
		e.generatedName = shadow != nil && !sameName(e.Object, shadow)
		e.GeneratedShadow = differing(e.Object, withNameOf(e.Object, shadow))
		names.WriteString(e.Object.Name() + "\n")
	}
	r.addNewValueShadows(ctx, actual, entries, reshaped != "")
	// What the chart prints anyway, such as a user name that its Secret also holds, is no secret.
	public := names.String() + strings.Join(slices.Collect(maps.Values(trial.texts)), "\n")
	for _, value := range values {
		if len(value) >= secret.MinDistinctLength && !strings.Contains(public, value) && !onlyCertificates(value) {
			r.tellSecrets(func(t *secret.Tracker) { t.Add(value) })
		}
	}
}

// addNewValueShadows finds the fields that values of this render's own making feed.
// reshapes says that some generated value decides which objects there are.
func (r *release) addNewValueShadows(ctx context.Context, actual *pass, entries []*entry, reshapes bool) {
	used := actual.generator.Used
	if !slices.ContainsFunc(used, r.mayDiffer) && r.Helmfile.NewDisguised == nil {
		return
	}
	allNew := !slices.ContainsFunc(used, func(id string) bool { return !r.isNew(id) }) &&
		object.Equal(r.Helmfile.NewDisguised, r.Helmfile.Disguised) && len(r.view.secretData) == 0
	var shadows map[*entry]object.Object
	if !allNew || reshapes {
		var source string
		shadows, source = pair(actual, r.execute(ctx, &variation{values: r.Helmfile.NewDisguised, disguise: r.mayDiffer}), entries)
		if source != "" && r.out.Unsettled == "" {
			r.out.Unsettled = fmt.Sprintf("a value that is yet to be generated decides which objects template %s gives", source)
		}
	}
	for _, e := range entries {
		shadow, paired := shadows[e]
		if !paired && e.GeneratedShadow != nil {
			shadow = e.GeneratedShadow.Clone()
		}
		e.NewValueShadow = differing(e.Object, withNameOf(e.Object, shadow))
	}
}

// onlyCertificates picks out what must not be tracked although it is masked:
// certificates share lines, so one would mark others, and only by chance.
func onlyCertificates(text string) bool {
	blocks := strings.Count(text, "-----BEGIN CERTIFICATE-----")
	return strings.HasPrefix(text, "-----BEGIN ") && blocks == strings.Count(text, "-----BEGIN ") &&
		strings.HasSuffix(strings.TrimSpace(text), "-----")
}

// pair finds each object's counterpart in a trial: nil where the template gave
// the same text, and no entry where there is none. reshaped names a template
// in which the trial renames, drops or adds an object.
func pair(actual, trial *pass, entries []*entry) (shadows map[*entry]object.Object, reshaped string) {
	shadows = map[*entry]object.Object{}
	bySource := map[string][]*entry{}
	for _, e := range entries {
		bySource[e.Source] = append(bySource[e.Source], e)
	}
	for _, source := range slices.Sorted(maps.Keys(trial.texts)) {
		own := bySource[source]
		if text, ok := actual.texts[source]; ok && text == trial.texts[source] {
			for _, e := range own {
				shadows[e] = nil
			}
			continue
		}
		others, _, err := decodeTemplate(source, trial.texts[source], converter{})
		if err == nil && !slices.EqualFunc(own, others, func(a, b *entry) bool { return a.Object.Key() == b.Object.Key() }) {
			reshaped = source
		}
		sameKinds := slices.EqualFunc(own, others, func(a, b *entry) bool { return a.Object.Kind() == b.Object.Kind() })
		for i, e := range own {
			sameKey := func(other *entry) bool { return other.Object.Key() == e.Object.Key() }
			if sameKinds && (sameKey(others[i]) || !slices.ContainsFunc(others, sameKey)) {
				shadows[e] = others[i].Object
			} else if j := slices.IndexFunc(others, sameKey); j >= 0 {
				shadows[e] = others[j].Object.Clone()
			}
		}
	}
	return shadows, reshaped
}

var nameFields = []string{"name", "namespace"}

func sameName(a, b object.Object) bool { return a.Name() == b.Name() && a.Namespace() == b.Namespace() }

// withNameOf gives a shadow, which may be nil, the name and namespace of its object.
func withNameOf(o, shadow object.Object) object.Object {
	for _, field := range nameFields {
		if name := o.Text("metadata", field); shadow != nil && name != shadow.Text("metadata", field) {
			shadow.SetMeta(field, name)
		}
	}
	return shadow
}

// differing returns nil for a shadow that is the same as its object.
func differing(o, shadow object.Object) object.Object {
	if shadow == nil || object.Equal(o, shadow) {
		return nil
	}
	return shadow
}

// changedValues lists, as text, the leaves of values that have a decoy.
func changedValues(found []string, values, decoy any) []string {
	switch values := values.(type) {
	case map[string]any:
		decoy, _ := decoy.(map[string]any)
		for key, value := range values {
			found = changedValues(found, value, decoy[key])
		}
	case []any:
		decoy, _ := decoy.([]any)
		for i, value := range values {
			var other any
			if i < len(decoy) {
				other = decoy[i]
			}
			found = changedValues(found, value, other)
		}
	case nil, bool:
	default:
		if !object.Equal(values, decoy) {
			found = append(found, scalarText(values))
		}
	}
	return found
}

func scalarText(value any) string {
	if number, ok := value.(float64); ok && number == float64(int64(number)) {
		value = int64(number)
	}
	return fmt.Sprint(value)
}

var digestLike = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[0-9a-f]{32}|\$2[aby]\$\d\d\$|^[A-Za-z0-9+/]{42,}={0,2}$|-----BEGIN `)
})

// shadowByValue makes a shadow for an object that a trial did not give. It changes
// each field that holds one of the values or looks like a digest. That misses
// other transformations, which are left to the strict shadow.
func shadowByValue(o object.Object, values []string) object.Object {
	var known secret.Tracker
	whole := map[string]bool{}
	for _, value := range values {
		known.Add(value)
		whole[value], whole[toBase64(value)] = value != "", value != ""
	}
	shadow := object.Object(rewrite(map[string]any(o), func(leaf any) any {
		switch leaf.(type) {
		case nil, bool:
			return leaf
		}
		text := scalarText(leaf)
		holdsValue := whole[text] || known.Scrub(text) != text
		isDigest := digestLike().MatchString(text) && !strings.Contains(text, "@sha256:")
		if holdsValue || isDigest {
			return generated.Disguise(text)
		}
		return leaf
	}).(map[string]any))
	shadow["apiVersion"], shadow["kind"] = o["apiVersion"], o["kind"]
	for _, field := range nameFields {
		if name := o.Text("metadata", field); name != "" && !known.Contains(name) {
			shadow.SetMeta(field, name)
		}
	}
	return shadow
}
