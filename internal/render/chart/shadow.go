package chart

import (
	"context"
	"errors"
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

func (r *release) addShadows(ctx context.Context, actual *pass, entries []*entry) error {
	if r.Decoy != nil {
		if err := r.addSecretShadows(ctx, actual, entries); err != nil {
			return err
		}
	}
	if len(actual.generator.Used) > 0 || len(r.view.secretData) > 0 || r.view.gaveAny(distinctForms(r.store.Values())) {
		r.addGeneratedShadows(ctx, actual, entries)
	}
	return nil
}

func (r *release) addSecretShadows(ctx context.Context, actual *pass, entries []*entry) error {
	trial := &pass{}
	if chart, err := r.loaded.prepare(r.Decoy); err == nil {
		trial = r.execute(ctx, &variation{chart: chart})
	}
	secrets := changedValues(nil, r.Values, r.Decoy)
	shadows, _ := pair(actual, trial, entries)
	for _, e := range entries {
		shadow, paired := shadows[e]
		if !paired {
			shadow = byValue(e.Object, secrets)
		}
		if shadow != nil && !sameName(e.Object, shadow) {
			return fmt.Errorf("template %s puts a secret into the name or namespace of a %s, where it cannot be masked; pass that value as an ordinary one",
				e.Source, e.Object.Kind())
		}
		e.SecretShadow = differing(e.Object, shadow)
	}
	return nil
}

func (r *release) addGeneratedShadows(ctx context.Context, actual *pass, entries []*entry) {
	trial := r.execute(ctx, &variation{disguise: func(string) bool { return true }, decoyLookups: true})
	values := slices.AppendSeq(r.store.Values(), maps.Keys(r.view.secretData))
	shadows, reshaped := pair(actual, trial, entries)
	if reshaped != "" && slices.ContainsFunc(actual.generator.Used, r.fresh) {
		trial := r.execute(ctx, &variation{disguise: r.fresh})
		if _, source := pair(actual, trial, entries); source != "" && r.out.Unsettled == "" {
			r.out.Unsettled = fmt.Sprintf("a value that is yet to be generated decides which objects template %s gives", source)
		}
	}
	var names strings.Builder
	for _, e := range entries {
		shadow, paired := shadows[e]
		if !paired {
			shadow = byValue(e.Object, values)
		}
		for _, field := range []string{"name", "namespace"} {
			if name := e.Object.Text("metadata", field); shadow != nil && name != shadow.Text("metadata", field) {
				shadow.SetMeta(field, name)
			}
		}
		e.GeneratedShadow = differing(e.Object, shadow)
		names.WriteString(e.Object.Name() + "\n")
	}
	// What the chart prints anyway, such as a user name that its Secret also holds, is no secret.
	public := names.String() + strings.Join(slices.Collect(maps.Values(trial.texts)), "\n")
	for _, value := range values {
		if len(value) >= secret.MinDistinctLength && r.Secrets != nil && !strings.Contains(public, value) && !onlyCertificates(value) {
			r.Secrets.Add(value)
		}
	}
}

// withoutDerived words a failed pass's error with nothing in it that a template
// made from a secret, such as its hash: a word goes if it differs with decoys.
func (r *release) withoutDerived(ctx context.Context, actual *pass) error {
	if ctx.Err() != nil || r.Decoy == nil && len(actual.generator.Used)+len(r.view.secretData) == 0 {
		return actual.err
	}
	decoys := &variation{disguise: func(string) bool { return true }, decoyLookups: true}
	if r.Decoy != nil {
		decoys.chart, _ = r.loaded.prepare(r.Decoy) // If the decoys are refused, digests still go.
	}
	var shadows []string
	if trial := r.execute(ctx, decoys); trial.err != nil {
		shadows = word().FindAllString(trial.err.Error(), -1)
	}
	message := actual.err.Error()
	// The same failure has the same place, which a message starts with.
	words := word().FindAllString(message, -1)
	const placeWords = 2
	same := min(len(words), len(shadows)) >= placeWords && slices.Equal(words[:placeWords], shadows[:placeWords])
	cleaned := word().ReplaceAllStringFunc(message, func(text string) string {
		if !slices.Contains(shadows, text) && (same || digestLike().MatchString(text)) {
			return secret.Placeholder
		}
		return text
	})
	if cleaned == message {
		return actual.err
	}
	return errors.New(cleaned)
}

var word = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^\s"']+`) })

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
		others, _, err := decodeTemplate(source, trial.texts[source])
		if err == nil && !slices.EqualFunc(own, others, func(a, b *entry) bool { return a.Object.Key() == b.Object.Key() }) {
			reshaped = source
		}
		aligned := slices.EqualFunc(own, others, func(a, b *entry) bool { return a.Object.Kind() == b.Object.Kind() })
		for i, e := range own {
			same := func(other *entry) bool { return other.Object.Key() == e.Object.Key() }
			if aligned && (same(others[i]) || !slices.ContainsFunc(others, same)) {
				shadows[e] = others[i].Object
			} else if j := slices.IndexFunc(others, same); j >= 0 {
				shadows[e] = others[j].Object.Clone()
			}
		}
	}
	return shadows, reshaped
}

func sameName(a, b object.Object) bool { return a.Name() == b.Name() && a.Namespace() == b.Namespace() }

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

// byValue makes a shadow for an object that no trial gave. It changes each field
// that holds one of the values or looks like a digest.
func byValue(o object.Object, values []string) object.Object {
	var known secret.Tracker
	whole := map[string]bool{}
	for _, value := range values {
		known.Add(value)
		whole[value], whole[toBase64(value)] = value != "", value != ""
	}
	holdsValue := func(text string) bool { return whole[text] || known.Contains(text) }
	shadow := object.Object(rewrite(map[string]any(o), func(leaf any) any {
		switch leaf.(type) {
		case nil, bool:
			return leaf
		}
		text := scalarText(leaf)
		if holdsValue(text) || known.Scrub(text) != text || digestLike().MatchString(text) && !strings.Contains(text, "@sha256:") {
			return generated.Disguise(text)
		}
		return leaf
	}).(map[string]any))
	shadow["apiVersion"], shadow["kind"] = o["apiVersion"], o["kind"]
	for _, field := range []string{"name", "namespace"} {
		if name := o.Text("metadata", field); name != "" && !known.Contains(name) {
			shadow.SetMeta(field, name)
		}
	}
	return shadow
}
