package chart

import (
	"helm.sh/helm/v3/pkg/strvals"
	"sigs.k8s.io/yaml"
)

// Set applies the argument of Helm's --set, such as "a.b[0]=1,c=x", to values.
// An error may quote the argument.
func Set(values map[string]any, argument string) error {
	return strvals.ParseInto(argument, values)
}

// SetString is Set for --set-string: every value stays a string.
func SetString(values map[string]any, argument string) error {
	return strvals.ParseIntoString(argument, values)
}

// SetLiteral is Set for --set-literal and --set-file: text is stored under key
// as it is, commas and braces included.
func SetLiteral(values map[string]any, key, text string) error {
	return strvals.ParseIntoFile(key+"=-", values, func([]rune) (any, error) { return text, nil })
}

// ParseValues reads a values file as Helm does: YAML 1.1, with every number a
// float64. The result is never nil. An error may quote the text.
func ParseValues(text []byte) (map[string]any, error) {
	var values map[string]any
	if err := yaml.Unmarshal(text, &values); err != nil {
		return nil, err
	}
	if values == nil {
		values = map[string]any{}
	}
	return values, nil
}
