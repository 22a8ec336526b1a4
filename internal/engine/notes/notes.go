// Package notes carries what one of Terraform's plans knows to its apply, which runs in another process.
// Terraform offers no channel for that, so the notes are files in the cache. An apply on another machine
// finds none, so the engine warns wherever a plan counts on one.
//
// Several plans of one stack can be waiting to be applied, so none of them removes another's notes. Instead
// each stack has a log that only grows. A refresh marks its end, and Terraform hands that Mark to the apply.
// What the log held before the Mark belongs to earlier plans.
package notes

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Mark is a place in a stack's log: the time of an entry, in nanoseconds. Zero is the start.
type Mark int64

// Plan identifies the notes of one plan of one stack.
type Plan struct {
	// Stack is the ID of the stack's receipt.
	Stack string
	Mark  Mark
}

// Notes is one process's access to the notes. It is safe for concurrent use.
type Notes struct {
	// dir is "" for a user who has no cache.
	dir     string
	started Mark
	// refreshed has the stacks that this process has read.
	refreshed sync.Map
}

var errNoCache = errors.New("there is no cache directory: set the provider's cache_dir")

// New reads no file.
func New(cacheDir string) *Notes {
	notes := &Notes{started: now()}
	if cacheDir != "" {
		notes.dir = filepath.Join(cacheDir, "notes")
	}
	return notes
}

// WarnIfLost turns the error from writing a note into a warning: no plan fails for want of a cache.
func WarnIfLost(err error, out *report.Report) {
	if err != nil {
		out.Warn(report.CacheNeeded, "A note for the apply could not be written, so the apply will act as it does with no cache: %v", err)
	}
}

func now() Mark { return Mark(time.Now().UnixNano()) }

func (m Mark) String() string { return strconv.FormatInt(int64(m), 10) }

// BeginPlan records that this process makes a stack's first plan, and returns that plan's Mark. An apply does
// not refresh, so it never calls this. The Mark moves only when the log has grown, so it causes no new state version.
func (n *Notes) BeginPlan(stack string) Mark {
	n.refreshed.Store(stack, true)
	return n.End(stack)
}

// End returns the Mark of a stack's log as it was when this process started.
func (n *Notes) End(stack string) (mark Mark) {
	for _, entry := range n.log(stack) {
		if entry.at < n.started {
			mark = max(mark, entry.at)
		}
	}
	return mark
}

// WasRefreshed reports whether this process has refreshed a stack.
func (n *Notes) WasRefreshed(stack string) bool {
	_, refreshed := n.refreshed.Load(stack)
	return refreshed
}

func (p Plan) undecidedNote() string { return "undecided-" + p.Mark.String() }

// SetUndecided notes the manifests that a plan could not show, or clears the note. Nothing may be pruned
// from them, but Terraform plans again at apply, when they are known. If that plan finds no note, its
// deletions differ from the first plan's, and Terraform stops before the first write.
func (n *Notes) SetUndecided(plan Plan, manifests []string) error {
	text := strings.Join(slices.Compact(slices.Sorted(slices.Values(manifests))), " ")
	if n.read(plan.Stack, plan.undecidedNote()) == text {
		return nil
	}
	return n.write(plan.Stack, plan.undecidedNote(), text)
}

// Undecided returns the manifests that the first plan could not show, unless this process is making a first plan.
func (n *Notes) Undecided(plan Plan) []string {
	if n.WasRefreshed(plan.Stack) {
		return nil
	}
	return strings.Fields(n.read(plan.Stack, plan.undecidedNote()))
}

// Reserve makes later plans of a stack get a later Mark, so that they leave the notes of this process's plan alone.
func (n *Notes) Reserve(stack string) error {
	if !n.WasRefreshed(stack) {
		return nil
	}
	return n.append(stack, logEntry{})
}

const replaceNote = "replace"

// SetReplace notes whether a replace of a stack is planned. Under create_before_destroy, the plan that Terraform
// makes just before the create looks like any new stack's. If that plan fails, Terraform leaves the old
// stack deposed, to be destroyed by the next apply. The note lets it pass, and the create itself refuses.
func (n *Notes) SetReplace(stack string, planned bool) error {
	return n.write(stack, replaceNote, strconv.FormatBool(planned))
}

// ReplacePlanned reads the note of SetReplace.
func (n *Notes) ReplacePlanned(stack string) bool { return n.read(stack, replaceNote) == "true" }

// stackDir is named by a digest, because a receipt's ID comes from the cluster and could be any text.
func (n *Notes) stackDir(stack string) string { return filepath.Join(n.dir, object.Digest(stack)) }

// read returns "" for a note that is not there.
func (n *Notes) read(stack, name string) string {
	if n.dir == "" {
		return ""
	}
	text, _ := os.ReadFile(filepath.Join(n.stackDir(stack), name))
	return string(text)
}

func (n *Notes) write(stack, name, text string) error {
	if n.dir == "" {
		return errNoCache
	}
	if err := os.MkdirAll(n.stackDir(stack), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(n.stackDir(stack), name), []byte(text), 0o600)
}
