package model

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// IgnoredFields returns the user's ignored fields, and the CA bundles that an injector fills.
func IgnoredFields(o *desired.Object, rules []Ignore) (ignored []object.Pointer) {
	for _, rule := range rules {
		if !object.Match(rule.Target, o.Key.String()) {
			continue
		}
		for _, path := range rule.Paths {
			if strings.Contains(path, "/*") {
				ignored = append(ignored, o.Body.Expand(object.Pointer(path))...)
			} else {
				ignored = append(ignored, object.Pointer(path))
			}
		}
	}
	for _, path := range kinds.Of(o.Key.Type).CABundles {
		ignored = append(ignored, slices.DeleteFunc(o.Body.Expand(path), func(p object.Pointer) bool { return !isInjected(o.Body, p) })...)
	}
	return object.Outermost(ignored)
}

// isInjected reports whether a CA bundle is only a placeholder for an injector's.
func isInjected(o object.Object, bundle object.Pointer) bool {
	for name := range o.Map("metadata", "annotations") {
		if strings.Contains(name, "/inject-") {
			return true
		}
	}
	text, _ := o.Value(bundle).(string)
	plain, _ := base64.StdEncoding.DecodeString(text)
	return !strings.Contains(string(plain), "-----BEGIN")
}
