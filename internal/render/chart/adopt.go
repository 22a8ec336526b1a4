package chart

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/generated"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// adopt replaces each draw at a new call site with the value that the cluster
// holds in its place, and reports whether it replaced any. A release that has
// a memory takes only its own earlier draws: their call has moved.
func (r *release) adopt(ctx context.Context, actual *pass, entries []*entry) (changed bool, err error) {
	if r.Cluster == nil {
		return false, nil
	}
	for _, id := range actual.generator.Used {
		_, known := r.recalled[id]
		_, tried := r.adopted[id]
		made := r.store[id]
		if known || tried || made.Func == "now" || made.Func == "randInt" {
			continue
		}
		r.adopted[id] = generated.Value{}
		live := generated.Value{Func: made.Func}
		if live.Value, err = r.liveValue(ctx, entries, made.Value); err != nil {
			return false, err
		}
		if live.Key, err = r.liveValue(ctx, entries, made.Key); err != nil {
			return false, err
		}
		if len(r.recalled) > 0 {
			live = r.moved(live, made)
		}
		if live.Value != "" {
			live.Key = cmp.Or(live.Key, made.Key)
			r.store[id], r.adopted[id], changed = live, live, true
		}
	}
	return changed, nil
}

// moved returns the remembered draw that a live value came from, unless the
// chart now asks for another length.
func (r *release) moved(live, made generated.Value) generated.Value {
	for _, id := range slices.Sorted(maps.Keys(r.recalled)) {
		old := r.recalled[id]
		if old.Func == made.Func && old.Value == live.Value && (len(old.Value) == len(made.Value) || !strings.HasPrefix(old.Func, "rand")) {
			return old
		}
	}
	return generated.Value{}
}

// liveValue returns what the cluster has where a value was rendered, or "".
// Secrets are asked first: other objects tend to hold copies.
func (r *release) liveValue(ctx context.Context, entries []*entry, value string) (string, error) {
	if value == "" {
		return "", nil
	}
	for _, secrets := range []bool{true, false} {
		for _, e := range entries {
			o := e.Object
			if (o.Kind() == "Secret") != secrets || o.Name() == "" {
				continue
			}
			for _, at := range o.Strings(func(text string) bool { return holds(text, value) || holds(fromBase64(text), value) }) {
				live, err := r.view.get(ctx, address{o.APIVersion(), o.Kind(), cmp.Or(o.Namespace(), r.Namespace), o.Name()})
				if err != nil {
					return "", err
				}
				if found := inPlaceOf(value, o, at, live); found != "" && utf8.ValidString(found) && !at.Within("/metadata/name") {
					return found, nil
				}
			}
		}
	}
	return "", nil
}

func holds(text, value string) bool {
	return text == value || len(value) >= secret.MinDistinctLength && strings.Contains(text, value)
}

// inPlaceOf returns the part of a live field that stands where value does in
// the rendered one, if all that surrounds it is the same.
func inPlaceOf(value string, rendered object.Object, at object.Pointer, live object.Object) string {
	field, _ := rendered.At(at)
	want, _ := field.(string)
	field, _ = rendered.Counterpart(at, live)
	have, _ := field.(string)
	if key, ok := strings.CutPrefix(string(at), "/stringData/"); ok && rendered.Kind() == "Secret" {
		have = fromBase64(live.Text("data", key))
	}
	if !holds(want, value) {
		want, have = fromBase64(want), fromBase64(have)
	}
	before, after, _ := strings.Cut(want, value)
	have, starts := strings.CutPrefix(have, before)
	have, ends := strings.CutSuffix(have, after)
	if !starts || !ends {
		return ""
	}
	return have
}
