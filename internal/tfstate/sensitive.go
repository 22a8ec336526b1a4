package tfstate

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// isMarkedSensitive reports whether the value at path is, lies in or contains one of the instance's sensitive_attributes.
// If those cannot be parsed, every value counts as sensitive.
func (i instance) isMarkedSensitive(resourceType string, path []step) bool {
	if len(i.Sensitive) == 0 {
		return false
	}
	// terraform_data copies its input to its output, but not the marks.
	copiesInput := resourceType == "terraform_data" && path[0].name == "output"
	if copiesInput && i.isMarkedSensitive("", append([]step{{name: "input"}}, path[1:]...)) {
		return true
	}
	var marked [][]markStep
	if json.Unmarshal(i.Sensitive, &marked) != nil {
		return true
	}
	return slices.ContainsFunc(marked, func(mark []markStep) bool { return overlaps(mark, path) })
}

// markStep holds an attribute's name, or an index as {"value": ..., "type": ...}.
type markStep struct {
	Value any `json:"value"`
}

// overlaps reports whether either of a mark and a path is a prefix of the other. A step of an unknown form counts as a match.
func overlaps(mark []markStep, path []step) bool {
	for len(mark) > 0 && len(path) > 0 {
		key := mark[0].Value
		if index, ok := key.(map[string]any); ok {
			key = index["value"]
		}
		switch key.(type) {
		case string, float64:
		default:
			return true
		}
		index, err := strconv.Atoi(path[0].name)
		switch {
		case key == path[0].name, err == nil && key == float64(index):
			mark = mark[1:]
		case path[0].name != "value":
			// State wraps a dynamically typed attribute as {"value": ..., "type": ...}. A mark has no step for that, so it is skipped.
			return false
		}
		path = path[1:]
	}
	return true
}

// looksSecret guesses from the names of the resource type and its attributes. An attribute that is
// sensitive only in its provider's schema may not be listed in the state's sensitive_attributes.
func looksSecret(resourceType string, path []step, data any) bool {
	attribute := path[0].name
	holdsSecrets := isSecretName(resourceType) || strings.HasPrefix(resourceType, "vault_") ||
		slices.Contains([]string{"aws_ssm_parameter", "random_bytes", "terraform_remote_state"}, resourceType)
	isPublic := isIdentifier(attribute) || attribute == "metadata" || strings.HasPrefix(attribute, "public_")
	if holdsSecrets && !isPublic {
		return true
	}
	return slices.ContainsFunc(path, func(s step) bool { return isSecretName(s.name) }) || holdsSecretName(data)
}

func holdsSecretName(data any) bool {
	switch v := data.(type) {
	case map[string]any:
		for key, item := range v {
			if isSecretName(key) || holdsSecretName(item) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(v, holdsSecretName)
	}
	return false
}

func isSecretName(name string) bool {
	plain := strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(name))
	return !isIdentifier(name) && slices.ContainsFunc([]string{
		"password", "passphrase", "secret", "token", "credential", "sensitive", "privatekey", "accesskey",
		"apikey", "clientkey", "primarykey", "secondarykey", "kubeconfig", "adminconfig", "connectionstring",
	}, func(word string) bool { return strings.Contains(plain, word) })
}

// isIdentifier recognises names such as secret_id, whose value refers to a secret without holding it.
func isIdentifier(name string) bool {
	last := name[strings.LastIndexByte(name, '_')+1:]
	return last == "id" || last == "arn" || last == "name"
}
