package kustomize

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

var (
	secretKind = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`kind["']?\s*:\s*["']?(?i:Secret(s|List|Generator)?)\b`)
	})
	variableName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`) })
)

const keyRule = `a key holds only letters, digits, "-", "_" and "."`

// secrets is what a build has read that its errors and the disk must not see.
type secrets struct {
	found, hasStrictDecoys bool
	// values are those of generators and of carried objects, and decrypted those that SOPS gave.
	values, decrypted []any
	// texts are the files that may hold a Secret.
	texts [][]byte
}

// scan notes a file that names the kind Secret, or has stringData under a misspelled kind. The file may
// only refer to a Secret, but one can also be patched, or be copied from and then dropped.
func (s *secrets) scan(content []byte) {
	namesSecret := bytes.Contains(content, []byte("ecret")) || bytes.Contains(content, []byte("SECRET"))
	if namesSecret && secretKind().Match(content) || bytes.Contains(content, []byte("stringData")) {
		s.found = true
		s.texts = append(s.texts, content)
	}
}

// notePair records a generator's key=value text.
func (s *secrets) notePair(pair string) (key string, hasValue bool) {
	key, value, hasValue := strings.Cut(pair, "=")
	s.values = append(s.values, value, strings.Trim(value, `"'`))
	// Text with no value may be the rest of the value above it.
	if strings.Trim(value, "=") == "" {
		s.values = append(s.values, key)
	}
	return key, hasValue
}

// noteEnvLine records a line of a secretGenerator's env file. kustomize makes a key of any line,
// and keys are not masked, so this refuses what looks like the rest of a value of several lines.
func (s *secrets) noteEnvLine(line string) error {
	const advice = "write KEY=VALUE on one line, and put a value of several lines in a file that is listed under files"
	if line = strings.TrimLeft(line, " \t"); line == "" || line[0] == '#' {
		return nil
	}
	switch key, hasValue := s.notePair(line); {
	case !hasValue && !variableName().MatchString(key):
		return errors.New(`has no "=": ` + advice)
	case key != "" && !isDataKey(key):
		return fmt.Errorf(`has no valid key before its "=" (%s): %s`, keyRule, advice)
	}
	return nil
}

// noteDifferences records the values in which an object differs from its shadows.
func (s *secrets) noteDifferences(o object.Object, shadows []object.Object) {
	for _, shadow := range shadows {
		s.found = true
		for _, at := range object.Differences(o, shadow) {
			value, _ := o.At(at)
			s.values = append(s.values, value)
		}
	}
}

// tracker returns one that knows every secret value of the build.
func (s *secrets) tracker() *secret.Tracker {
	tracker := &secret.Tracker{}
	tracker.Add(s.values, s.decrypted)
	for _, text := range s.texts {
		for _, document := range parse(text) {
			addSecretData(tracker, document.YNode(), false)
		}
	}
	return tracker
}

func addSecretData(tracker *secret.Tracker, node *yaml.Node, inData bool) {
	if inData {
		tracker.Add(node.Value)
	}
	for i, child := range node.Content {
		switch {
		case node.Kind != yaml.MappingNode:
			addSecretData(tracker, child, inData)
		case i%2 == 1:
			key := node.Content[i-1]
			if inData && isStrayValue(node, key, child) {
				tracker.Add(key.Value)
			}
			addSecretData(tracker, child, inData || key.Value == "data" || key.Value == "stringData")
		}
	}
}

func isDataKey(key string) bool { return len(validation.IsConfigMapKey(key)) == 0 }

// isStrayValue reports whether YAML has read a secret value as a key, as it does in {a:b} and in {a: b,c}.
func isStrayValue(mapping, key, value *yaml.Node) bool {
	hasNoValue := value.ShortTag() == yaml.NodeTagNull && value.Value == ""
	return !isDataKey(key.Value) || mapping.Style&yaml.FlowStyle != 0 && hasNoValue
}

// mayHoldSecretData reports whether an object has the fields of a Secret, and is not plainly a ConfigMap.
// Whether its kind exists is known only later, when the build would be in the cache already.
func mayHoldSecretData(o object.Object) bool {
	return o.Kind() == "Secret" || o["stringData"] != nil || o["data"] != nil && o.Key().Type != object.ConfigMap
}

// isMisspelledSecret reports whether an object has a Secret's fields under a type that cannot exist.
// A custom resource's group has a dot, and of the other kinds only these have data.
func isMisspelledSecret(o object.Object) bool {
	switch kind := o.Key().Type; {
	case kind == object.Secret, kind == object.ConfigMap, kind.Kind == "ControllerRevision", strings.Contains(kind.Group, "."):
		return false
	default:
		return o["data"] != nil || o["stringData"] != nil
	}
}

// checkObject refuses an object that would show a secret or apply ciphertext, and decrypts the files in a Secret.
// On an error it may return some text of the line at fault, which must not be shown.
func (f *files) checkObject(o object.Object, node *yaml.RNode) (line string, err error) {
	if isMisspelledSecret(o) {
		return "", fmt.Errorf("%q has no such kind; for a Secret or a ConfigMap, write apiVersion: v1 and the kind in just that spelling",
			o.APIVersion())
	}
	isSecret := o.Key().Type == object.Secret
	if isSecret {
		if line, err := checkSecretKeys(node); err != nil {
			return line, err
		}
	}
	if staysEncrypted(o.Kind(), map[string]string{decryptAnnotation: o.Annotation(decryptAnnotation)}) {
		return "", nil
	}
	if isSecret {
		if err := f.decryptSecretData(o); err != nil {
			return "", err
		}
	}
	return "", refuseCiphertext(o)
}

// checkSecretKeys keeps a value out of a Secret's keys, which plans and the API server's errors show.
func checkSecretKeys(node *yaml.RNode) (line string, err error) {
	for _, name := range []string{"data", "stringData"} {
		field := node.Field(name)
		if field.IsNilOrEmpty() {
			continue
		}
		data := field.Value.YNode()
		if data.Kind != yaml.MappingNode {
			return name + ":", fmt.Errorf("%s is not a map: write KEY: VALUE, with a space after the colon", name)
		}
		for i := 0; i+1 < len(data.Content); i += 2 {
			key, value := data.Content[i], data.Content[i+1]
			switch {
			case isStrayValue(data, key, value):
				return key.Value, fmt.Errorf("an entry of %s is not KEY: VALUE: put a space after the colon, "+
					"and quote a value that has a comma; %s", name, keyRule)
			case value.Kind != yaml.ScalarNode:
				return key.Value + ":", fmt.Errorf("%s.%s is a map or a list: put the value in quotes", name, key.Value)
			}
		}
	}
	return "", nil
}
