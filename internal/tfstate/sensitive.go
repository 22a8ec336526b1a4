package tfstate

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// marks reports whether path is at, inside or around one of the instance's
// sensitive_attributes. Marks that cannot be read cover everything.
func (i instance) marks(resourceType string, path []step) bool {
	if len(i.Sensitive) == 0 {
		return false
	}
	// terraform_data copies its input to its output, but not the marks.
	if resourceType == "terraform_data" && path[0].name == "output" && i.marks("", append([]step{{name: "input"}}, path[1:]...)) {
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
			// "value" is the wrapper of a dynamically typed attribute, which marks leave out.
			return false
		}
		path = path[1:]
	}
	return true
}

// looksSecret goes by names, because a state need not mark the attributes that
// only the provider's schema calls sensitive.
func looksSecret(resourceType string, path []step, data any) bool {
	attribute := path[0].name
	holdsSecrets := secretName(resourceType) || strings.HasPrefix(resourceType, "vault_") ||
		slices.Contains([]string{"aws_ssm_parameter", "random_bytes", "terraform_remote_state"}, resourceType)
	if holdsSecrets && !identifier(attribute) && attribute != "metadata" && !strings.HasPrefix(attribute, "public_") {
		return true
	}
	return slices.ContainsFunc(path, func(s step) bool { return secretName(s.name) }) || holdsSecretName(data)
}

func holdsSecretName(data any) bool {
	switch v := data.(type) {
	case map[string]any:
		for key, item := range v {
			if secretName(key) || holdsSecretName(item) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(v, holdsSecretName)
	}
	return false
}

func secretName(name string) bool {
	plain := strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(name))
	return !identifier(name) && slices.ContainsFunc([]string{
		"password", "passphrase", "secret", "token", "credential", "sensitive", "privatekey", "accesskey",
		"apikey", "clientkey", "primarykey", "secondarykey", "kubeconfig", "adminconfig", "connectionstring",
	}, func(word string) bool { return strings.Contains(plain, word) })
}

func identifier(name string) bool {
	last := name[strings.LastIndexByte(name, '_')+1:]
	return last == "id" || last == "arn" || last == "name"
}
