package spec

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// ContextRules says which contexts a configuration may be applied to.
type ContextRules struct {
	Patterns []string
	// All is true when every pattern must match, not just one.
	All bool
}

// Check returns an error unless the rules allow the context. Patterns match the whole name.
func (r ContextRules) Check(contextName string) error {
	if len(r.Patterns) == 0 {
		return nil
	}
	if contextName == "" {
		return errors.New("the configuration has context_matches, but the connection has no context name to check: " +
			"set the provider's `context_name`")
	}
	var missed, hints []string
	for _, expression := range r.Patterns {
		whole, err := compileWhole(expression)
		if err != nil {
			return fmt.Errorf("context_matches: %w", err)
		}
		if whole.MatchString(contextName) {
			continue
		}
		missed = append(missed, strconv.Quote(expression))
		if wider := widerPattern(expression); wider != "" {
			if whole, err := compileWhole(wider); err == nil && whole.MatchString(contextName) {
				hints = append(hints, fmt.Sprintf("; if %q is meant to allow it, write %q", expression, wider))
			}
		}
	}
	allMatch, anyMatches := len(missed) == 0, len(missed) < len(r.Patterns)
	if allMatch || anyMatches && !r.All {
		return nil
	}
	reason := "it matches none of " + listed(missed)
	if r.All {
		reason = "every pattern must match, and it does not match " + listed(missed)
	}
	return fmt.Errorf("context %q is refused by context_matches: %s. Patterns match the whole name%s. "+
		"Choose another context or environment, or add a pattern to tazuna.yaml", contextName, reason, strings.Join(hints, ""))
}

func compileWhole(expression string) (*regexp.Regexp, error) {
	// The expression is checked by itself first. Inside the group, a)|(b would compile and escape the anchors.
	if _, err := regexp.Compile(expression); err != nil {
		return nil, err
	}
	return regexp.Compile("^(?:" + expression + ")$")
}

// widerPattern suggests a replacement for a pattern that was plainly meant as a prefix, a suffix or a glob.
// It gives "" for a bare word, because advice that made prod match preprod would be dangerous.
func widerPattern(expression string) string {
	body, anchoredStart := strings.CutPrefix(expression, "^")
	body, anchoredEnd := strings.CutSuffix(body, "$")
	switch {
	case strings.HasSuffix(body, "-*"):
		return strings.TrimSuffix(body, "*") + ".*"
	case !anchoredEnd && (anchoredStart || strings.HasSuffix(body, "-")):
		return body + ".*"
	case !anchoredStart && (anchoredEnd || strings.HasPrefix(body, "-")):
		return ".*" + body
	}
	return ""
}
