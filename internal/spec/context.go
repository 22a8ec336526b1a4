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
		return errors.New("the configuration has context_matches, but the connection has no context name to check: set the provider's `context_name`")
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
		if wider := widened(expression); wider != "" {
			if whole, err := compileWhole(wider); err == nil && whole.MatchString(contextName) {
				hints = append(hints, fmt.Sprintf("; if %q is meant to allow it, write %q", expression, wider))
			}
		}
	}
	if len(missed) == 0 || !r.All && len(missed) < len(r.Patterns) {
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
	// Alone first: a)|(b would compile inside the group, and escape the anchors.
	if _, err := regexp.Compile(expression); err != nil {
		return nil, err
	}
	return regexp.Compile("^(?:" + expression + ")$")
}

// widened rewrites a pattern that was plainly meant as a prefix, a suffix or a
// glob. A bare word stays: prod must not be advised into matching preprod.
func widened(expression string) string {
	body, first := strings.CutPrefix(expression, "^")
	body, last := strings.CutSuffix(body, "$")
	switch {
	case strings.HasSuffix(body, "-*"):
		return strings.TrimSuffix(body, "*") + ".*"
	case first && !last, !last && strings.HasSuffix(body, "-"):
		return body + ".*"
	case last && !first, !first && strings.HasPrefix(body, "-"):
		return ".*" + body
	}
	return ""
}
