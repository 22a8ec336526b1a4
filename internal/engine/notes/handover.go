package notes

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// An object can move between stacks in one apply: one takes it over while the
// other drops it or is destroyed. Terraform may run the giver first, and nothing
// in the cluster tells it to leave the object, since a plan writes nothing there.
// So the taker's plan adds an entry to the giver's log.

const logPrefix = "log-"

// logEntry is another stack's planned claim on objects of the log's stack. Reserve adds an empty one.
type logEntry struct {
	Taker   string       `json:"taker,omitempty"`
	Objects []object.Key `json:"objects,omitempty"`
}

// logFile is where a logEntry is kept.
type logFile struct {
	name string
	at   Mark
}

// AddHandover tells a stack which of its objects another has planned to take.
func (n *Notes) AddHandover(giver, taker string, objects []object.Key) error {
	return n.append(giver, logEntry{Taker: taker, Objects: objects})
}

// Handovers returns the objects that other stacks have planned to take since a plan began, each with its taker.
// A later plan's claims count too, because a claim does not say which plan it is part of. That can only spare an object.
func (n *Notes) Handovers(plan Plan) map[object.Key]string {
	takers := map[object.Key]string{}
	for _, file := range n.log(plan.Stack) {
		var entry logEntry
		if file.at <= plan.Mark || json.Unmarshal([]byte(n.read(plan.Stack, file.name)), &entry) != nil {
			continue
		}
		for _, key := range entry.Objects {
			takers[key] = entry.Taker
		}
	}
	return takers
}

// append gives each entry a file of its own, so that processes need no lock.
func (n *Notes) append(stack string, entry logEntry) error {
	text, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	return n.write(stack, fmt.Sprintf("%s%s-%.8s", logPrefix, now(), rand.Text()), string(text))
}

// log lists a stack's entries. A directory that cannot be read has none.
func (n *Notes) log(stack string) (files []logFile) {
	if n.dir == "" {
		return nil
	}
	listed, _ := os.ReadDir(n.stackDir(stack))
	for _, file := range listed {
		rest, isEntry := strings.CutPrefix(file.Name(), logPrefix)
		digits, _, _ := strings.Cut(rest, "-")
		if at, err := strconv.ParseInt(digits, 10, 64); isEntry && err == nil {
			files = append(files, logFile{name: file.Name(), at: Mark(at)})
		}
	}
	return files
}
