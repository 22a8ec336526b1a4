package chart

import (
	"context"
	"fmt"
	"maps"
	"slices"

	helm "helm.sh/helm/v3/pkg/chart"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// AddPublicText adds the files and default values of the chart and its dependencies.
func (c *Chart) AddPublicText(public *secret.PublicText) { addChartText(public, c.root) }

func addChartText(public *secret.PublicText, c *helm.Chart) {
	for _, file := range slices.Concat(c.Templates, c.Files) {
		public.AddBytes(file.Data)
	}
	public.AddBytes(c.Schema)
	public.Add(c.Values, c.Metadata.Name, c.Metadata.Version, c.Metadata.AppVersion)
	for _, dependency := range c.Metadata.Dependencies {
		public.Add(dependency.Alias)
	}
	for _, sub := range c.Dependencies() {
		addChartText(public, sub)
	}
}

// publicText is the chart, the release's name and the values that no secret feeds.
func (r *release) publicText() *secret.PublicText {
	if r.public == nil {
		r.public = &secret.PublicText{}
		r.loaded.AddPublicText(r.public)
		var values any = r.Values
		for _, shadow := range r.shadowValues() {
			values = common(values, shadow)
		}
		r.public.Add(values, r.Name, r.Namespace, "Helm")
	}
	return r.public
}

// shadowValues lists the versions of the values in which secrets are replaced.
func (r *release) shadowValues() []map[string]any {
	all := []map[string]any{r.Decoy, r.Helmfile.Disguised, r.StrictDecoy}
	return slices.DeleteFunc(all, func(values map[string]any) bool { return values == nil })
}

// common returns the keys and leaves of a value that another has too.
func common(value, other any) any {
	switch value := value.(type) {
	case map[string]any:
		others, _ := other.(map[string]any)
		kept := map[string]any{}
		for key, item := range value {
			if otherItem, found := others[key]; found {
				kept[key] = common(item, otherItem)
			}
		}
		return kept
	case []any:
		others, _ := other.([]any)
		kept := make([]any, min(len(value), len(others)))
		for i := range kept {
			kept[i] = common(value[i], others[i])
		}
		return kept
	}
	if !object.Equal(value, other) {
		return nil
	}
	return value
}

func (r *release) strictDecoy(value any) any { return secret.StrictDecoy(value, r.publicText()) }

// strictTrial replaces every secret, of any origin, as thoroughly as can be done.
func (r *release) strictTrial() *variation {
	values := r.StrictDecoy
	if values == nil {
		values = r.Decoy
	}
	switch {
	case values == nil:
		values = r.Helmfile.Disguised
	case r.Helmfile.Disguised != nil:
		values, _ = withChanges(values, r.Values, r.Helmfile.Disguised).(map[string]any)
	}
	return &variation{values: values, disguise: everyValue, lookupDecoy: r.strictDecoy}
}

// withChanges returns a value in which each part that is still the original's is replaced with changed's.
func withChanges(value, original, changed any) any {
	if object.Equal(value, original) {
		return changed
	}
	switch value := value.(type) {
	case map[string]any:
		originals, _ := original.(map[string]any)
		changes, _ := changed.(map[string]any)
		fields := make(map[string]any, len(value))
		for key, field := range value {
			fields[key] = withChanges(field, originals[key], changes[key])
		}
		return fields
	case []any:
		originals, _ := original.([]any)
		changes, _ := changed.([]any)
		items := slices.Clone(value)
		for i := range min(len(items), len(originals), len(changes)) {
			items[i] = withChanges(items[i], originals[i], changes[i])
		}
		return items
	}
	return value
}

// needsStrictShadows reports whether the other shadows may have missed a field:
// a template refused a decoy, or a decoy kept a part of its secret.
func (r *release) needsStrictShadows() bool {
	if r.decoyRefused || r.StrictDecoy != nil {
		return true
	}
	for data := range r.view.secretData {
		if r.strictDecoy(data) != secret.Decoy(data) {
			return true
		}
	}
	return false
}

func (r *release) addStrictShadows(ctx context.Context, actual *pass, entries []*entry) {
	trial := r.strictTrial()
	trial.skipChecks = true
	shadows, _ := pair(actual, r.execute(ctx, trial), entries)
	secretsInValues := r.Decoy != nil || r.StrictDecoy != nil
	for _, e := range entries {
		shadow, paired := shadows[e]
		if !paired {
			shadow = r.shadowOfUnknown(e.Object)
			r.out.Warnings = append(r.out.Warnings, fmt.Sprintf("template %s fails, or gives other objects, with decoys for its secrets, "+
				"so what they feed cannot be told; the plan shows only the fields that the chart or its plain values spell out", e.Source))
		}
		// A name may come from a generated or looked-up value, but not from a secret that the user gave.
		if e.generatedName || !secretsInValues {
			shadow = withNameOf(e.Object, shadow)
		}
		e.StrictShadow = differing(e.Object, shadow)
	}
}

// shadowOfUnknown makes a shadow for an object in which any field may be fed
// by a secret. Only what is public anyway stays as it is.
func (r *release) shadowOfUnknown(o object.Object) object.Object {
	public := r.publicText()
	shadow, metadata := publicFields(o, public), publicFields(o.Map("metadata"), public)
	for _, field := range nameFields {
		if name := o.Text("metadata", field); name != "" && public.HasWords(name) {
			metadata[field] = name
		}
	}
	shadow["metadata"] = metadata
	return shadow
}

func publicFields(fields map[string]any, public *secret.PublicText) map[string]any {
	kept := map[string]any{}
	for key, value := range fields {
		if public.Has(key) {
			kept[key] = publicPart(value, public)
		}
	}
	return kept
}

func publicPart(value any, public *secret.PublicText) any {
	switch value := value.(type) {
	case map[string]any:
		return publicFields(value, public)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = publicPart(item, public)
		}
		return items
	case nil, bool:
		return value
	}
	if public.Has(scalarText(value)) {
		return value
	}
	// It is valid base64, as a Secret's data has to be.
	return "aGlkZGVu"
}

// checkFieldNames refuses a secret in the name of a top-level or metadata field, which no mask can cover.
func (r *release) checkFieldNames(entries []*entry) error {
	for _, e := range entries {
		for _, shadow := range []object.Object{e.SecretShadow, e.GeneratedShadow, e.StrictShadow} {
			if shadow == nil {
				continue
			}
			if len(r.secretKeys(e.Object, shadow))+len(r.secretKeys(e.Object.Map("metadata"), shadow.Map("metadata"))) > 0 {
				return fmt.Errorf("template %s turns a part of a secret into the name of a field, where it cannot be masked; %s", e.Source, quoteAdvice)
			}
			r.hideFromMessages(e.Object, shadow)
		}
	}
	return nil
}

// hideFromMessages covers what the caller's own record of masked values cannot: the keys
// that a secret has become, and a name, which is quoted before it is known to be masked.
func (r *release) hideFromMessages(o, shadow object.Object) {
	for _, at := range object.Differences(o, shadow) {
		hidden := []any{slices.DeleteFunc(secret.Keys(o.Value(at)), r.publicText().Has)}
		if slices.Contains(object.IdentityFields(), at) {
			hidden = append(hidden, o.Value(at))
		}
		r.tellSecrets(func(t *secret.Tracker) { t.Hide(hidden...) })
	}
}

// secretKeys returns the keys of a map that its shadow lacks, and that are not public.
func (r *release) secretKeys(fields, shadow map[string]any) []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(fields)), func(key string) bool {
		_, shared := shadow[key]
		return shared || r.publicText().Has(key)
	})
}
