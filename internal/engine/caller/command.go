package caller

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// `terraform apply` plans a stack, plans it again in a new process, and then applies it, and each step finds much the
// same to warn of. Terraform prints them all, and of warnings with one heading it shows only the first.

// Command is what the processes of one Terraform command share, through the cache. Without that, they only repeat themselves.
type Command struct {
	// id is "" if the command cannot be identified.
	id       string
	cache    *render.Cache
	cacheDir string

	mu sync.Mutex
	// histories is by stack and cluster.
	histories map[string]*history
}

// history is what a command has printed of one stack, and done for it.
type history struct {
	Command string `json:"command"`
	// Steps counts how often each step has run, and Lines has the digest of each line.
	Steps map[string]int  `json:"steps"`
	Lines map[string]bool `json:"lines"`
	// Done has the digests in the stack's Checklist.
	Done map[string]bool `json:"done"`
}

// NewCommand reads no file.
func NewCommand(cache *render.Cache, cacheDir string) *Command {
	return &Command{id: ID(), cache: cache, cacheDir: cacheDir, histories: map[string]*history{}}
}

// DropRepeats takes out of a report the lines that this command has printed of a stack, and numbers a step that it has run before.
func (c *Command) DropRepeats(stack, step string, out *report.Report) {
	c.mu.Lock()
	defer c.mu.Unlock()
	earlier := c.historyOf(stack)
	out.Drop(func(line report.Line) bool {
		digest := object.Digest(line)
		isRepeat := earlier.Lines[digest]
		earlier.Lines[digest] = true
		return isRepeat
	})
	if earlier.Steps[step]++; earlier.Steps[step] > 1 {
		out.Qualifier += fmt.Sprintf(", pass %d", earlier.Steps[step])
	}
	if encoded, err := json.Marshal(earlier); err == nil && c.id != "" {
		c.cache.SetRecord(recordOf(stack), encoded)
	}
}

func recordOf(stack string) string { return "history/" + stack }

// historyOf needs c.mu to be held.
func (c *Command) historyOf(stack string) *history {
	if c.histories[stack] == nil {
		c.histories[stack] = c.load(stack)
	}
	return c.histories[stack]
}

func (c *Command) load(stack string) *history {
	var stored history
	encoded, _ := c.cache.Record(recordOf(stack))
	isWhole := json.Unmarshal(encoded, &stored) == nil && stored.Steps != nil && stored.Lines != nil && stored.Done != nil
	if isWhole && stored.Command == c.id && c.id != "" {
		return &stored
	}
	return &history{Command: c.id, Steps: map[string]int{}, Lines: map[string]bool{}, Done: map[string]bool{}}
}

// Checklist has the digests of the work that this command has done for a stack, and need not repeat.
// DropRepeats, which ends each step, passes it on to the next process. It stays empty for a command that cannot be identified.
type Checklist struct {
	command *Command
	stack   string
}

// Checklist reads no file.
func (c *Command) Checklist(stack string) Checklist { return Checklist{c, stack} }

// Has reports whether the work is done.
func (l Checklist) Has(digest string) bool {
	l.command.mu.Lock()
	defer l.command.mu.Unlock()
	return l.command.id != "" && l.command.historyOf(l.stack).Done[digest]
}

// Add marks the work as done.
func (l Checklist) Add(digest string) {
	l.command.mu.Lock()
	defer l.command.mu.Unlock()
	l.command.historyOf(l.stack).Done[digest] = true
}

// Claim reports whether a server is the first in this command to ask for a path.
// Two provider blocks can each have a stack of one name, and share a report_dir.
func (c *Command) Claim(path, server string) bool {
	absolute, err := filepath.Abs(path)
	if err != nil || c.id == "" {
		return true
	}
	dir, name := filepath.Join(c.cacheDir, "reports", object.Digest(absolute)), object.Digest(c.id)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() != name {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // It is an earlier command's.
		}
	}
	_ = os.MkdirAll(dir, 0o700) // If the claim cannot be made, it cannot be read either.
	if file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_, _ = file.WriteString(object.Digest(server))
		_ = file.Close()
		return true
	}
	// A claim that is still empty is being written by another process, and so for another provider block.
	claimant, err := os.ReadFile(filepath.Join(dir, name))
	return err != nil || string(claimant) == object.Digest(server)
}
