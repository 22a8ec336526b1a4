package spec

import (
	"cmp"
	"errors"
	"net/url"
	"strings"
)

// GenesisSecret is the file of a genesissecret manifest.
type GenesisSecret struct {
	APIVersion string      `json:"apiVersion,omitempty" jsonschema_description:"By convention tazuna.pepabo.com/v1. It is not checked."`
	Kind       string      `json:"kind,omitempty" jsonschema_description:"By convention GenesisSecret. It is not checked."`
	Spec       GenesisSpec `json:"spec" jsonschema_description:"Where the values come from, and where they go."`
}

// GenesisSpec is the body of a GenesisSecret.
type GenesisSpec struct {
	// Provider is never empty after loading.
	Provider string            `json:"provider,omitempty" jsonschema_description:"A name from spec.providers of tazuna.yaml. The default is default-op."`
	Secrets  []SecretSource    `json:"secrets,omitempty" jsonschema_description:"Values to read from the provider. A later entry wins."`
	Static   map[string]string `json:"static,omitempty" jsonschema_description:"Literal Secret keys and values. They win over secrets."`
	Outputs  []SecretOutput    `json:"outputs,omitempty" jsonschema_description:"Where the values go. Each output gets all of them."`
}

// SecretSource takes keys from a provider.
type SecretSource struct {
	URI         string                `json:"uri,omitempty" jsonschema_description:"For 1Password: op://HOST/VAULT/ITEM."`
	PreferLabel bool                  `json:"preferLabel,omitempty" jsonschema_description:"For 1Password: the keys of items are field labels, not ids."`
	Items       map[string]SecretItem `json:"items,omitempty" jsonschema_description:"The values to take, by the provider's key."`

	At Position `json:"-"`
}

// SecretItem says where one value goes.
type SecretItem struct {
	MapTo string `json:"mapTo" jsonschema_description:"The key in the Secret."`
}

// SecretOutput has exactly one of its fields set.
type SecretOutput struct {
	Stdout           *struct{}         `json:"stdout,omitempty" jsonschema_description:"Prints nothing here: read the values with the ephemeral resource tazuna_secret."`
	KubernetesSecret *KubernetesSecret `json:"kubernetesSecret,omitempty" jsonschema_description:"A Secret in the cluster."`

	At Position `json:"-"`
}

// KubernetesSecret describes the Secret to make.
type KubernetesSecret struct {
	Name        string            `json:"name" jsonschema_description:"The Secret's name."`
	Namespace   string            `json:"namespace" jsonschema_description:"The Secret's namespace. It is not created."`
	Labels      map[string]string `json:"labels,omitempty" jsonschema_description:"Labels for the Secret."`
	Annotations map[string]string `json:"annotations,omitempty" jsonschema_description:"Annotations for the Secret."`
	Type        string            `json:"type,omitempty" jsonschema_description:"The Secret's type. The default is Opaque."`
	Context     string            `json:"context,omitempty" jsonschema_description:"Has no effect."`
}

const (
	opNameRule    = "a 1Password vault or item may hold only letters, digits, spaces, '_', '.' and '-'"
	secretKeyRule = "is not a valid Secret key: use at most 253 letters, digits, '-', '_' and '.'"
)

var (
	isOpName    = pattern(`^[\p{L}\p{N}_. -]+$`)
	isSecretKey = pattern(`^[-._a-zA-Z0-9]{1,253}$`)
	isSubdomain = pattern(`^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$`)
	isLabel     = pattern(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)
)

// LoadGenesisSecret reads and validates a GenesisSecret file. The error is
// Faults. Neither it nor a warning quotes a value of the file.
func LoadGenesisSecret(path string, lenient bool) (*GenesisSecret, []Fault, error) {
	r := &report{lenient: lenient}
	file, _ := readGenesisSecret(r, path)
	warnings, faults := r.result()
	if len(faults) > 0 {
		return nil, warnings, faults
	}
	return file, warnings, nil
}

// readUntemplated decodes a file without rendering it as a template. It returns nil when it cannot be read.
func readUntemplated(r *report, path string, target any, secret bool) *location {
	source, err := readText(path)
	if err != nil {
		r.fail(Position{File: path}, err.Error())
		return nil
	}
	return (&document{report: r, file: path, text: source}).decode(target, secret)
}

func readGenesisSecret(r *report, path string) (*GenesisSecret, *location) {
	file := &GenesisSecret{}
	root := readUntemplated(r, path, file, true)
	if root == nil {
		return nil, nil
	}
	s, at := &file.Spec, root.at("spec")
	s.Provider = cmp.Or(s.Provider, DefaultProvider)
	for i := range s.Secrets {
		s.Secrets[i].check(at.at("secrets").index(i))
	}
	if s.Provider == DefaultProvider && !at.at("provider").faulty {
		s.checkURIs(at)
	}
	for _, key := range sortedKeys(s.Static) {
		if !isSecretKey(key) {
			at.at("static", key).fail(secretKeyRule)
		} else if loc := at.at("static", key); !loc.isSet {
			// The usual cause is an unquoted value that starts with #, which makes it a comment, or that holds a comma inside {...}.
			loc.warn(`has no value, so the key is empty: put the value in quotes, or write ""`)
		}
	}
	s.checkOutputs(at.at("outputs"))
	return file, at
}

func (s *SecretSource) check(at *location) {
	s.At = at.position()
	taken := map[string]int{}
	for _, key := range sortedKeys(s.Items) {
		target, loc := s.Items[key].MapTo, at.at("items", key, "mapTo")
		if line, ok := taken[target]; ok {
			loc.fail("names the same Secret key as line %d", line)
		} else if !isSecretKey(target) {
			loc.fail(secretKeyRule)
		}
		taken[target] = loc.line
	}
}

func (s *GenesisSpec) checkURIs(at *location) {
	for i, source := range s.Secrets {
		if _, _, err := ParseOpURI(source.URI); err != nil {
			at.at("secrets").index(i).at("uri").fail("%v", err)
		}
	}
}

func (s *GenesisSpec) checkOutputs(at *location) {
	if len(s.Outputs) == 0 {
		at.warn("there are none, so no Secret is made")
	}
	taken := map[string]int{}
	for i := range s.Outputs {
		s.Outputs[i].At = at.index(i).position()
		secret, loc := s.Outputs[i].KubernetesSecret, at.index(i).at("kubernetesSecret")
		if secret == nil {
			continue
		}
		if !isSubdomain(secret.Name) {
			loc.at("name").fail("is not a valid name: use at most 253 lower-case letters, digits, and inner hyphens and dots")
		}
		if !isLabel(secret.Namespace) {
			loc.at("namespace").fail("is not a valid namespace: use at most 63 lower-case letters, digits and inner hyphens")
		}
		if secret.Context != "" {
			loc.at("context").warn("has no effect: the Secret goes to the stack's cluster")
		}
		if line, ok := taken[secret.Namespace+"/"+secret.Name]; ok {
			loc.at("name").fail("names the same Secret as line %d", line)
		}
		taken[secret.Namespace+"/"+secret.Name] = loc.at("name").line
	}
}

func (o SecretOutput) checkShape(at *location) {
	if (o.Stdout == nil) == (o.KubernetesSecret == nil) {
		at.onLine(at.line).fail("needs exactly one of kubernetesSecret and stdout: {}")
	}
}

// ParseOpURI splits op://HOST/VAULT/ITEM. Its errors do not quote the URI.
func ParseOpURI(uri string) (vault, item string, err error) {
	const form = "write op://HOST/VAULT/ITEM, such as op://my.1password.com/platform/database"
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme != "op" || parsed.Host == "" {
		return "", "", errors.New("not a 1Password URI: " + form)
	}
	segments := strings.Split(strings.TrimPrefix(parsed.Path, "/"), "/")
	if len(segments) != 2 || segments[0] == "" || segments[1] == "" {
		return "", "", errors.New("a 1Password URI has a host, a vault and an item, and no field: " + form)
	}
	if !isOpName(segments[0]) || !isOpName(segments[1]) {
		return "", "", errors.New(opNameRule)
	}
	return segments[0], segments[1], nil
}
