package helmfile

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// renderYAMLVariable, when "true", makes helmfile 1 render every helmfile and base, whatever its name.
const renderYAMLVariable = "HELMFILE_RENDER_YAML"

// useSecret takes note of a secret that the evaluation has come across. It
// returns the secret, or a decoy in the evaluation that finds what secrets feed.
func useSecret[T any](e *evaluation, value T) T {
	if e.useDecoys {
		value, _ = e.decoyOf(value).(T) // A decoy has the type of its secret.
	}
	e.usedSecrets = true
	e.taint.addSecrets([]any{value})
	return value
}

// lookupEnv reads a variable that the stack passes. The runner's own
// environment is looked at only to point out a name that was not passed.
func (e *evaluation) lookupEnv(at spec.Position, name string) (value string, passed bool) {
	if slices.Contains(e.unknownEnv, name) {
		e.readUnknownEnv = true
		return standIn, true
	}
	if value, passed = e.sensitiveEnv[name]; passed {
		return useSecret(e, value), true
	}
	if value, passed = e.env[name]; !passed {
		e.unsetVariables[at] = name
	}
	if !passed && os.Getenv(name) != "" {
		e.warn(at, "the environment variable %s is set on this machine, but a helmfile sees only what the stack passes: %s",
			name, passEnv(name))
	}
	return value, passed
}

func passEnv(name string) string {
	return fmt.Sprintf("write env = { %s = ... }, or sensitive_env_wo for a secret", hclKey(name))
}

func (e *evaluation) getEnv(at spec.Position, name string) string {
	value, _ := e.lookupEnv(at, name)
	return value
}

// requiredEnv goes on with a stand-in, so that one run names every variable that is missing.
func (e *evaluation) requiredEnv(at spec.Position, name string) string {
	if e.env[name] == "" && e.sensitiveEnv[name] == "" && !slices.Contains(e.unknownEnv, name) {
		return e.refuseAndStandIn(at, "requiredEnv needs %s, which the stack does not pass, or passes empty: %s", name, passEnv(name))
	}
	return e.getEnv(at, name)
}

func (e *evaluation) expandEnv(at spec.Position, text string) string {
	return os.Expand(text, func(name string) string { return e.getEnv(at, name) })
}

// envSets turns a release's env, in which each value names a variable, into assignments for --set.
func (e *evaluation) envSets(entries *node) (sets []*node) {
	for _, entry := range entries.list() {
		name := entry.get("value").text()
		value, passed := e.lookupEnv(entry.at, name)
		if !passed {
			e.refuse(entry.at, "this entry of env needs %s, which the stack does not pass: %s", name, passEnv(name))
			continue
		}
		sets = append(sets, &node{at: entry.at, fields: map[string]*node{"name": entry.get("name"), "value": textNode(entry.at, value)}})
	}
	return sets
}

// credential returns a repository's username or password. Where the helmfile
// gives none, it is the variable NAME_USERNAME or NAME_PASSWORD.
func (e *evaluation) credential(repository *node, key string) string {
	if written := repository.get(key).text(); written != "" {
		return written
	}
	name := strings.ToUpper(strings.ReplaceAll(repository.get("name").text(), "-", "_") + "_" + key)
	if value, passed := e.sensitiveEnv[name]; passed {
		// A login reaches no object, so it needs no decoy.
		return value
	}
	return e.getEnv(repository.at, name)
}
