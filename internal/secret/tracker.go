// Package secret reads secret values and keeps them out of text.
package secret

// Tracker remembers the secret values that a run has seen.
type Tracker struct{}
