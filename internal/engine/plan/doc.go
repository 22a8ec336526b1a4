// Package plan makes every decision about a stack: what is written, restarted,
// recreated, adopted, deleted and released, and what is refused. It is pure. It
// sends no request, reads no file or clock, and edits none of its inputs.
//
// Planning is two calls around one fetch. NewDraft compares the desired objects
// with the stack's records, and Draft.Needs says what has to be read from the
// cluster. Draft.Decide takes the answers, and returns the ChangeSet.
package plan
