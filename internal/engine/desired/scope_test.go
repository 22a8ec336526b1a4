package desired

import "testing"

func TestAnObjectNeedsAnIdentityThatCanBeFoundAgain(t *testing.T) {
	for fields, want := range map[string]string{
		"apiVersion: v1, metadata: {name: 'system:a'}":      "",
		"metadata: {name: a}":                               "has no apiVersion",
		"apiVersion: v1, metadata: {generateName: a-}":      "only generateName",
		"apiVersion: v1, metadata: {name: 1}":               "has no name",
		"apiVersion: v1, metadata: {name: a, namespace: 1}": "put it in quotes",
		"apiVersion: v1, metadata: {name: a/b}":             "not a valid kind, namespace and name",
		"apiVersion: v1, metadata: {name: ..}":              "not a valid kind, namespace and name",
	} {
		wantRefusal(t, fields, checkIdentity(decodeOne(t, "{kind: Pod, "+fields+"}")), want)
	}
}
