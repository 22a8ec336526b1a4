package helmfile

import (
	"slices"
	"strings"
	"text/template/parse"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// reads records which vars the templates can read, whichever branches run.
// When in doubt a var counts as read, so that no warning about an unread var is false.
type reads struct {
	names map[string]bool
	// all says that some template takes the whole map.
	all bool
	// wholeMapLines are where .Values is taken as a whole, or with a key that is not a literal.
	wholeMapLines []spec.Position
	// byLine holds the paths under .Values that each line spells out.
	byLine map[spec.Position][][]string
}

func (r *reads) has(name string) bool { return r.all || r.names[name] }

// path notes a dotted path, which may also be one flat name.
func (r *reads) path(path string) {
	for i := range len(path) + 1 {
		if i == len(path) || path[i] == '.' {
			r.names[path[:i]] = true
		}
	}
}

// note looks at one pipeline, but not at the pipelines inside it.
func (r *reads) note(pipe *parse.PipeNode, at spec.Position, rooted bool) {
	for i, c := range pipe.Cmds {
		for j, argument := range c.Args {
			user, place := c, j
			if len(c.Args) == 1 && i+1 < len(pipe.Cmds) {
				user = pipe.Cmds[i+1]
				place = len(user.Args)
			}
			r.noteArgument(argument, user, place, at, rooted)
		}
	}
}

// noteArgument looks at a value that the command user gets as its argument number place.
func (r *reads) noteArgument(argument parse.Node, user *parse.CommandNode, place int, at spec.Position, rooted bool) {
	var fields []string
	switch n := argument.(type) {
	case *parse.FieldNode:
		fields = n.Ident
	case *parse.VariableNode:
		fields = n.Ident[1:]
	case *parse.ChainNode:
		fields = n.Field
	}
	function := calledBy(user)
	start := slices.IndexFunc(fields, func(field string) bool { return field == "Values" || field == "StateValues" })
	switch {
	case start >= 0 && start+1 < len(fields):
		r.names[fields[start+1]] = true
		r.byLine[at] = append(r.byLine[at], fields[start+1:])
	case start >= 0:
		key, ok := literalKey(user, place)
		r.path(key)
		if !ok {
			r.all, r.wholeMapLines = true, append(r.wholeMapLines, at)
		}
	case slices.Equal(fields, []string{"Environment"}):
		r.all = true
	case isRoot(argument, rooted):
		// The reads of what tpl and include run are noted when that is compiled.
		passesItOn := function == "tpl" || function == "include"
		r.all = r.all || !passesItOn
	}
}

func isRoot(n parse.Node, rooted bool) bool {
	if variable, ok := n.(*parse.VariableNode); ok {
		return slices.Equal(variable.Ident, []string{"$"})
	}
	return rooted && n.Type() == parse.NodeDot
}

// literalKey returns the key that a command picks from the map at place.
func literalKey(c *parse.CommandNode, place int) (string, bool) {
	index := 1
	if place == 1 {
		index = 2
	}
	if index >= len(c.Args) || !slices.Contains(strings.Fields("get getOrNil sprigGet index hasKey dig"), calledBy(c)) {
		return "", false
	}
	// Anywhere else but first or last, the map is a default, and is passed on whole.
	if place != 1 && place < len(c.Args)-1 {
		return "", false
	}
	key, ok := c.Args[index].(*parse.StringNode)
	if !ok {
		return "", false
	}
	return key.Text, key.Text != ""
}

// readsLaterData reports whether a template reads, outside any branch, what only a release or a hook is given.
func readsLaterData(tree *parse.Tree) bool {
	return tree != nil && slices.ContainsFunc(tree.Root.Nodes, func(n parse.Node) bool {
		switch n := n.(type) {
		case *parse.ActionNode:
			return pipeReadsLaterData(n.Pipe)
		case *parse.IfNode:
			return pipeReadsLaterData(n.Pipe)
		}
		return false
	})
}

func pipeReadsLaterData(pipe *parse.PipeNode) bool {
	for _, c := range pipe.Cmds {
		for _, argument := range c.Args {
			field, isField := argument.(*parse.FieldNode)
			if isField && slices.Contains([]string{"Release", "Event", "HelmfileCommand"}, field.Ident[0]) {
				return true
			}
			if inner, ok := argument.(*parse.PipeNode); ok && pipeReadsLaterData(inner) {
				return true
			}
		}
	}
	return false
}
