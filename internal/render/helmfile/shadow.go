package helmfile

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"text/template"

	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// hasSecrets reports whether the evaluation was given, or came across, a secret that it did not generate.
func (e *evaluation) hasSecrets() bool { return len(e.secrets) > 0 || e.usedSecrets }

// decoyOf returns what takes a secret's place in an evaluation with decoys.
func (in inputs) decoyOf(value any) any {
	if in.strict != nil {
		return secret.StrictDecoy(value, in.strict)
	}
	return secret.Decoy(value)
}

// stricter puts a strict decoy wherever decoys has an ordinary one for a leaf of values.
func (in inputs) stricter(values, decoys any) any {
	switch values := values.(type) {
	case map[string]any:
		others, _ := decoys.(map[string]any)
		fields := make(map[string]any, len(values))
		for key, field := range values {
			fields[key] = in.stricter(field, others[key])
		}
		return fields
	case []any:
		others, _ := decoys.([]any)
		items := slices.Clone(values)
		for i := range min(len(items), len(others)) {
			items[i] = in.stricter(items[i], others[i])
		}
		return items
	}
	if reflect.DeepEqual(values, decoys) {
		return values
	}
	return in.decoyOf(values)
}

// skipChecksIn makes a library's fail and required let every value pass.
func skipChecksIn(library template.FuncMap) {
	library["fail"] = func(string) string { return "" }
	library["required"] = func(_ string, value any) any { return value }
}

// addShadowValues gives each release its values as they are with other secrets, and with other generated values.
func (p passes) addShadowValues(ctx context.Context, b *batch) {
	if b.actual.hasSecrets() {
		decoy := p.evaluate(ctx, variation{generator: replaying(b.actual, noCall), decoys: true})
		b.eachShadow(decoy, func(j *job, values map[string]any) { j.decoy = values })
	}
	isNew, hasNew := map[string]bool{}, map[*job]bool{}
	disguised := p.evaluate(ctx, variation{generator: replaying(b.actual, everyCall)})
	b.eachShadow(disguised, func(j *job, values map[string]any) {
		j.generated = chart.HelmfileValues{Generated: j.toRecord(), Disguised: values}
		if j.state.Regenerate {
			j.generated.Replaced = j.history.recorded().Secrets()
		}
		for _, key := range j.newCalls() {
			isNew[key], hasNew[j] = true, true
		}
	})
	if len(isNew) == 0 {
		return
	}
	if len(isNew) < len(b.store) {
		disguised = p.evaluate(ctx, variation{generator: replaying(b.actual, func(key string) bool { return isNew[key] })})
	}
	b.eachShadow(disguised, func(j *job, values map[string]any) {
		if hasNew[j] {
			j.generated.NewDisguised = values
		}
	})
}

// eachShadow visits each release with its values in another evaluation, or with nil if they are the same.
func (b *batch) eachShadow(other *evaluation, visit func(*job, map[string]any)) {
	releases := other.releasesByID()
	for _, j := range b.jobs {
		var shadow map[string]any
		if r := releases[j.id]; r != nil && other.err == nil {
			shadow = r.values
		}
		blended, _ := asMap(blend(j.values, shadow, shadow != nil, j.taint))
		visit(j, unlessEqual(blended, j.values))
	}
}

func unlessEqual(values, other map[string]any) map[string]any {
	if len(values)+len(other) == 0 || reflect.DeepEqual(values, other) {
		return nil
	}
	return values
}

// blend keeps the shape of value, so that a chart takes the same branches with
// it. Scalars come from shadow where it has them, and are otherwise replaced if tainted.
func blend(value, shadow any, paired bool, t *taint) any {
	switch value := value.(type) {
	case map[string]any:
		others, _ := asMap(shadow)
		fields := make(map[string]any, len(value))
		for key, field := range value {
			other, found := others[key]
			if !found && t.holds(key) {
				key, _ = secret.Decoy(key).(string)
			}
			fields[key] = blend(field, other, found, t)
		}
		return fields
	case []any:
		others, _ := shadow.([]any)
		items := make([]any, len(value))
		for i, item := range value {
			if len(others) == len(value) {
				items[i] = blend(item, others[i], true, t)
			} else {
				items[i] = blend(item, nil, false, t)
			}
		}
		return items
	case nil:
		return nil
	}
	if paired && reflect.TypeOf(value) == reflect.TypeOf(shadow) {
		return shadow
	}
	if paired || slices.ContainsFunc(scalarTexts(value), t.holds) {
		return secret.Decoy(value)
	}
	return value
}

// scalarTexts gives a number without an exponent too.
func scalarTexts(value any) []string {
	if number, ok := value.(float64); ok {
		return append(leaves(value), strconv.FormatFloat(number, 'f', -1, 64))
	}
	return leaves(value)
}

// publicText returns the files that an evaluation read, and the vars that are no secret.
func (p passes) publicText(e *evaluation) *secret.PublicText {
	plainVars := maps.Clone(p.vars.supplied)
	for _, name := range p.vars.secret {
		plainVars[name] = nil
	}
	public := &secret.PublicText{}
	public.Add(e.files.sources, plainVars, e.fallbacks, e.env, e.environment, e.options.DefaultNamespace, documentsKey)
	return public
}

// addStrictDecoys finds what the ordinary decoys miss: a secret's keys, and all
// that it feeds in a helmfile that refuses them. The charts must be loaded.
func (p passes) addStrictDecoys(ctx context.Context, b *batch) error {
	if !b.actual.hasSecrets() {
		return nil
	}
	public, added := p.publicText(b.actual), map[string]bool{}
	for _, j := range b.jobs {
		if source := j.loaded.Source(); !added[source] {
			added[source] = true
			j.loaded.AddPublicText(public)
		}
	}
	strict := p.evaluate(ctx, variation{generator: replaying(b.actual, noCall), decoys: true, strict: public, skipChecks: true})
	releases := strict.releasesByID()
	for _, j := range b.jobs {
		j.strictDecoy, j.secretsUntraced = nil, false
		var values map[string]any
		switch r := releases[j.id]; {
		case r != nil && strict.err == nil:
			values = r.values
		case j.isFirstInstall() && !j.hasPublicName(public):
			// A release that was applied before is in the state under that name already.
			return failAt(j.at, "the name or namespace of this release may come from a secret or from its keys, and would show "+
				"in plans and state; list the names in a plain var").Fault
		default:
			values, _ = asMap(withoutUnknown(j.values, public, j.taint))
			j.secretsUntraced = unlessEqual(values, j.values) != nil
		}
		if unlessEqual(values, j.values) != nil && !reflect.DeepEqual(values, j.decoy) {
			j.strictDecoy = values
		}
	}
	return ctx.Err()
}

func (j *job) isFirstInstall() bool { return j.state.Revision <= 1 && !j.state.Replay }

func (j *job) hasPublicName(public *secret.PublicText) bool {
	return public.HasWords(j.id.Name) && (j.id.Namespace == "" || public.HasWords(j.id.Namespace))
}

// untracedWarning is for a release whose secretsUntraced is set.
const untracedWarning = "the helmfile fails, or leaves this release out, with decoys for its secrets, so what they feed cannot be told; " +
	"every value that the helmfile or its plain vars do not spell out is masked"

// withoutUnknown replaces each key and scalar that is not public anyway.
func withoutUnknown(value any, public *secret.PublicText, t *taint) any {
	isPublic := func(text string) bool { return !t.holds(text) && (public.Has(text) || public.HasWords(text)) }
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, field := range value {
			if !public.Has(key) {
				key, _ = secret.StrictDecoy(key, nil).(string)
			}
			fields[key] = withoutUnknown(field, public, t)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = withoutUnknown(item, public, t)
		}
		return items
	}
	if slices.ContainsFunc(scalarTexts(value), isPublic) {
		return value
	}
	return secret.StrictDecoy(value, public)
}
