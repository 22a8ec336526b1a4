package helmfile

import (
	"regexp"
	"slices"
	"strings"
	"text/template/parse"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// In helmfile 1, get, hasKey, index and dig may ask for a value that is not defined
// yet. Under helmfile 0.x they would have found it, so in a document that only
// helmfile 0.x accepts they count as reads too.

// isForHelmfileZero reports whether helmfile 1 would refuse a document that defines values beside its releases.
func isForHelmfileZero(document source) bool {
	has := func(keys string) bool { return regexp.MustCompile(`(?m)^(` + keys + `):`).MatchString(document.text) }
	if strings.HasSuffix(document.at.File, templateSuffix) {
		return has("releases") && has("environments")
	}
	return has("releases") && has("environments|bases|values")
}

// keyRead is a call that picks literal keys from a map.
type keyRead struct {
	keys []string
	// mapAt is the index of the argument that is the map. One past the last means that the map is piped in.
	mapAt    int
	fallback parse.Node
}

// keyReadIn returns what a command picks from which argument, or no keys for any other command.
func keyReadIn(c *parse.CommandNode, isPiped bool) (read keyRead) {
	last := len(c.Args) - 1
	if isPiped {
		last++
	}
	switch function := calledBy(c); {
	case last < 2:
	case function == "dig":
		return keyRead{keys: literalTexts(c.Args[1 : last-1]), mapAt: last, fallback: c.Args[last-1]}
	case (function == "get" || function == "getOrNil") && c.Args[1].Type() == parse.NodeString:
		read = keyRead{keys: strings.Split(literalTexts(c.Args[1:2])[0], "."), mapAt: last}
		if last == 3 {
			read.fallback = c.Args[2]
		}
	case slices.Contains([]string{"get", "sprigGet", "hasKey", "index"}, function):
		return keyRead{keys: literalTexts(c.Args[2:]), mapAt: 1}
	}
	return read
}

// literalTexts returns the leading arguments that are quoted text.
func literalTexts(arguments []parse.Node) (texts []string) {
	for _, argument := range arguments {
		text, isText := argument.(*parse.StringNode)
		if !isText {
			break
		}
		texts = append(texts, text.Text)
	}
	return texts
}

// watchKeyReads has noteRead called on each map that a command of a pipeline picks keys from.
func (w *instrumenter) watchKeyReads(pipe *parse.PipeNode) {
	for i, c := range slices.Backward(slices.Clone(pipe.Cmds)) {
		read := keyReadIn(c, i > 0)
		if len(read.keys) == 0 {
			continue
		}
		w.fieldReads = append(w.fieldReads, fieldRead{at: w.position(c), fields: read.keys, fallback: literalOf(read.fallback), byKey: true})
		watch := command("_readFrom", c.Pos, number(len(w.fieldReads)-1, c.Pos))
		if read.mapAt == len(c.Args) {
			pipe.Cmds = slices.Insert(pipe.Cmds, i, watch)
		} else if argument := c.Args[read.mapAt]; argument.Type() != parse.NodeNil {
			watched := pipeline(&parse.CommandNode{NodeType: parse.NodeCommand, Pos: c.Pos, Args: []parse.Node{argument}})
			watched.Cmds = append(watched.Cmds, watch)
			c.Args[read.mapAt] = watched
		}
	}
}

// warnOfWholeReads points out a template that takes all the values at once in the document that defines some.
func (e *evaluation) warnOfWholeReads(document source, own layer) {
	if len(own.defaults)+len(own.environment) == 0 {
		return
	}
	lastLine := document.at.Line + strings.Count(document.text, "\n")
	for _, at := range e.reads.wholeMapLines {
		if isInDocument(at, document.at, lastLine) {
			e.warn(at, "the values that are read here lack those that this document defines: end their definition with a line of ---")
		}
	}
}

func isInDocument(at, start spec.Position, lastLine int) bool {
	return at.File == start.File && start.Line <= at.Line && at.Line <= lastLine
}
