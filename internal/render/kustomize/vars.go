package kustomize

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	k8sschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// substituteAnnotation, set to "disabled", is how Flux is told to leave an object's ${NAME} alone.
const substituteAnnotation = "kustomize.toolkit.fluxcd.io/substitute"

// varReference matches ${NAME} and its escaped form, $${NAME}.
var varReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$?\$\{([^${}]+)\}`) })

// filler replaces references to its vars, and leaves all others as they are.
type filler struct {
	vars map[string]any
	// read collects the names that were replaced.
	read map[string]bool
}

// fillVars fills the request's vars into the built objects. It comes after the build, so that no
// value can change the YAML's structure or reach the cache.
func fillVars(result *render.Result, request render.Request) {
	if len(request.Vars)+len(request.SensitiveVars) == 0 {
		return
	}
	request.Secrets.Add(request.SensitiveVars)
	read := map[string]bool{}
	with := func(sensitive func(any) any) filler {
		f := filler{vars: map[string]any{}, read: read}
		maps.Copy(f.vars, request.Vars)
		for name, value := range request.SensitiveVars {
			f.vars[name] = sensitive(value)
		}
		return f
	}
	all := with(func(value any) any { return value })
	decoys := map[variant]filler{
		withDecoys:       with(secret.Decoy),
		withStrictDecoys: with(func(value any) any { return secret.StrictDecoy(value, nil) }),
	}
	rename := with(func(any) any { return secret.Placeholder }).rehash(result.Groups)
	for _, group := range result.Groups {
		for i := range group.Items {
			it := &group.Items[i]
			for _, o := range Forms(*it) {
				replaceStrings(o, rename)
			}
			if it.RefersToVars() {
				fillItem(it, all, decoys)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(all.vars)) {
		if !read[name] {
			result.UnreadVars = append(result.UnreadVars, name)
		}
	}
}

// fillItem fills an item's object and its shadows, and gives it the shadows that the decoys call for.
func fillItem(it *render.Item, all filler, decoys map[variant]filler) {
	unfilled := it.Object.Clone()
	all.fillObject(it.Object)
	for _, v := range shadowVariants {
		shadow := v.in(it)
		f, takesDecoys := decoys[v]
		switch {
		case !takesDecoys:
			f = all
		case *shadow == nil:
			*shadow = unfilled.Clone()
		}
		if f.fillObject(*shadow); object.Equal(*shadow, it.Object) {
			*shadow = nil
		}
	}
}

// BlankVarFields makes null each field outside metadata that refers to a var, for a check that has no vars.
func BlankVarFields(result *render.Result) {
	for _, group := range result.Groups {
		for _, it := range group.Items {
			for _, at := range it.Object.Strings(render.HasVarReference) {
				if !at.Within("/metadata") {
					it.Object.Set(at, nil)
				}
			}
		}
	}
}

// rehash returns the new names of the generated ConfigMaps and Secrets that hold a var. Their suffix
// must follow the var, or Pods would not restart for a new value. It must not follow a sensitive one,
// which could be guessed from it.
func (f filler) rehash(groups []render.Group) *strings.Replacer {
	var renames []string
	for _, group := range groups {
		for _, it := range group.Items {
			if key, hashed := keyWithoutHash(it.Object); hashed {
				filled := it.Object.Clone()
				f.fillObject(filled)
				renames = append(renames, it.Object.Name(), key.Name+nameSuffix(filled))
			}
		}
	}
	return strings.NewReplacer(renames...)
}

func (f filler) fillObject(o object.Object) {
	if o == nil || o.Annotation(substituteAnnotation) == "disabled" {
		return
	}
	referring := o.Strings(render.HasVarReference)
	// A secretGenerator has put its literals and files into base64 by now.
	if o.Key().Type == object.Secret {
		for _, at := range o.Expand("/data/*") {
			text := string(fromBase64(textAt(o, at)))
			if filled := f.fill(text); filled != text {
				o.Set(at, base64.StdEncoding.EncodeToString([]byte(filled)))
			}
		}
	}
	for _, at := range referring {
		text := textAt(o, at)
		if filled := f.fill(text); filled != text {
			o.Set(at, asFieldType(o, at, filled))
		}
	}
}

func (f filler) fill(text string) string {
	return varReference().ReplaceAllStringFunc(text, func(reference string) string {
		name := reference[strings.IndexByte(reference, '{')+1 : len(reference)-1]
		value, declared := f.vars[name]
		switch {
		case !declared:
			return reference
		case strings.HasPrefix(reference, "$$"):
			return reference[1:]
		}
		f.read[name] = true
		return varText(value)
	})
}

// varText returns text as it is, and any other value as JSON.
func varText(value any) string {
	if text, isText := value.(string); isText {
		return text
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // A var is a JSON value.
	return strings.TrimSuffix(text.String(), "\n")
}

// asFieldType returns text as a number or a boolean if the field of a built-in kind takes one, as replicas does.
// The field decides and not the value, so that "8080" in an env var stays text.
func asFieldType(o object.Object, at object.Pointer, text string) any {
	number, notNumber := strconv.ParseInt(text, 10, 64)
	if notNumber != nil && text != "true" && text != "false" {
		return text
	}
	switch field := fieldType(o, at); {
	case field == nil:
	case notNumber != nil && field.Kind() == reflect.Bool:
		return text == "true"
	case notNumber == nil && (reflect.Zero(field).CanInt() || field == reflect.TypeFor[intstr.IntOrString]()):
		return number
	}
	return text
}

// fieldType returns the Go type of a field of a built-in kind, or nil.
func fieldType(o object.Object, at object.Pointer) reflect.Type {
	current := scheme.Scheme.AllKnownTypes()[k8sschema.FromAPIVersionAndKind(o.APIVersion(), o.Kind())]
	for _, step := range strings.Split(string(at), "/")[1:] {
		if current == nil {
			return nil
		}
		if current = childType(current, step); current != nil && current.Kind() == reflect.Pointer {
			current = current.Elem()
		}
	}
	return current
}

func childType(parent reflect.Type, step string) reflect.Type {
	switch parent.Kind() {
	case reflect.Map, reflect.Slice:
		return parent.Elem()
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(parent) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == step {
				return field.Type
			}
		}
	}
	return nil
}
