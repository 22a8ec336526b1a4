package tfstate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/textfile"
)

const (
	stateVersion = 4
	// maxCandidates is how many names an error lists.
	maxCandidates = 20
)

type state struct {
	Version   int               `json:"version"`
	Outputs   map[string]output `json:"outputs"`
	Resources []resource        `json:"resources"`
	// Encryption is set in a state that OpenTofu encrypted.
	Encryption string `json:"encryption_version"`
}

type output struct {
	Value     json.RawMessage `json:"value"`
	Sensitive bool            `json:"sensitive"`
}

type resource struct {
	Module    string     `json:"module"`
	Mode      string     `json:"mode"`
	Type      string     `json:"type"`
	Name      string     `json:"name"`
	Instances []instance `json:"instances"`
}

type instance struct {
	IndexKey   any             `json:"index_key"`
	Deposed    string          `json:"deposed"`
	Attributes json.RawMessage `json:"attributes"`
	Sensitive  json.RawMessage `json:"sensitive_attributes"`
}

func parseState(data []byte) (*state, error) {
	var s state
	// In Windows PowerShell, `terraform state pull > FILE` writes UTF-16.
	text, err := textfile.DecodeUnchecked(data)
	if err != nil {
		return nil, err
	}
	// The decoder's error is dropped because it quotes the state.
	err = json.Unmarshal(text, &s)
	switch {
	case s.Encryption != "":
		return nil, errors.New("the state is encrypted; pass its values in vars or sensitive_vars_wo instead")
	case s.Version != 0 && s.Version != stateVersion:
		return nil, fmt.Errorf("the state has format version %d; only version %d can be read", s.Version, stateVersion)
	case err != nil || s.Version == 0:
		return nil, errors.New("the file is not a Terraform state in JSON, as `terraform state pull` writes it")
	}
	return &s, nil
}

func (r resource) address() string {
	address := r.Type + "." + r.Name
	if r.Mode == "data" {
		address = "data." + address
	}
	if r.Module != "" {
		address = r.Module + "." + address
	}
	return address
}

func (i instance) index() string {
	switch key := i.IndexKey.(type) {
	case string:
		return step{name: key, bracketed: true}.String()
	case float64:
		return step{name: strconv.FormatFloat(key, 'f', -1, 64), number: true}.String()
	}
	return ""
}

func (s *state) lookup(address Address) (Value, error) {
	if address.output != "" {
		found, ok := s.Outputs[address.output]
		if !ok {
			return Value{}, fmt.Errorf("no such output; the state has %s", listed(slices.Collect(maps.Keys(s.Outputs))))
		}
		data, err := valueAt(found.Value, address.path)
		return Value{Data: data, Sensitive: found.Sensitive}, err
	}
	var others []string
	for _, r := range s.Resources {
		if r.address() == address.resource {
			return r.lookup(address)
		}
		others = append(others, r.address())
	}
	return Value{}, fmt.Errorf("no such resource; the state has %s", listed(others))
}

func (r resource) lookup(address Address) (Value, error) {
	var others []string
	for _, i := range r.Instances {
		// A deposed instance is an old one that waits to be destroyed.
		if i.Deposed != "" {
			continue
		}
		if i.index() == address.index {
			data, err := valueAt(i.Attributes, address.path)
			return Value{Data: data, Sensitive: i.isMarkedSensitive(r.Type, address.path) || looksSecret(r.Type, address.path, data)}, err
		}
		others = append(others, r.address()+i.index())
	}
	return Value{}, fmt.Errorf("no such instance; the state has %s", listed(others))
}

func valueAt(raw json.RawMessage, path []step) (any, error) {
	var value any
	if len(raw) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.UseNumber()
		if decoder.Decode(&value) != nil {
			return nil, errors.New("the value is not valid JSON")
		}
	}
	for _, s := range path {
		switch parent := value.(type) {
		case map[string]any:
			child, ok := parent[s.name]
			if !ok || s.number {
				return nil, fmt.Errorf("%s is not there; the keys are %s", s, listed(slices.Collect(maps.Keys(parent))))
			}
			value = child
		case []any:
			n, err := strconv.Atoi(s.name)
			isIndex := err == nil && (s.number || !s.bracketed)
			if !isIndex || n < 0 || n >= len(parent) {
				return nil, fmt.Errorf("%s is not an index of a list of %d", s, len(parent))
			}
			value = parent[n]
		case nil:
			return nil, fmt.Errorf("%s leads into null", s)
		default:
			return nil, fmt.Errorf("%s leads into a value that is neither a map nor a list", s)
		}
	}
	return withGoNumbers(value), nil
}

func withGoNumbers(value any) any {
	switch v := value.(type) {
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return n
		}
		f, _ := v.Float64() // out of range gives an infinity, which Value.JSON refuses
		return f
	case map[string]any:
		for key, item := range v {
			v[key] = withGoNumbers(item)
		}
	case []any:
		for i, item := range v {
			v[i] = withGoNumbers(item)
		}
	}
	return value
}

func listed(names []string) string {
	slices.Sort(names)
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > maxCandidates:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxCandidates], ", "), len(names)-maxCandidates)
	}
	return strings.Join(names, ", ")
}
