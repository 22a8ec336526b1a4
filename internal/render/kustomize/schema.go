package kustomize

import (
	"errors"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/openapi"
)

var errNeedsOwnSchema = errors.New("the build sets its own OpenAPI schema")

// schemaGate guards kyaml's OpenAPI schema, a process global that kyaml loads
// on first use and then reads with no lock. Builds that share the gate only
// read it; every change happens with the gate held alone.
type schemaGate struct {
	lock   sync.RWMutex
	loaded bool
}

var schema schemaGate

// enter takes the gate, and returns the function that releases it. A build that holds
// it alone starts with no schema loaded, as a new process does, and leaves none behind.
func (g *schemaGate) enter(alone bool) (leave func()) {
	if !alone {
		g.lock.RLock()
		return g.lock.RUnlock
	}
	g.lock.Lock()
	openapi.ResetOpenAPI()
	g.loaded = false
	return func() {
		openapi.ResetOpenAPI()
		g.lock.Unlock()
	}
}

// load parses the built-in schema for a caller that shares the gate. It is
// slow, and only strategic merges need it.
func (g *schemaGate) load() {
	for !g.loaded {
		g.lock.RUnlock()
		g.lock.Lock()
		openapi.Schema()
		g.loaded = true
		g.lock.Unlock()
		g.lock.RLock()
	}
}
