// Package gotpl executes chart templates with Helm's functions and semantics.
// Helm's own engine cannot be given functions, stopped or bounded, and parses
// every template again for each render; this one can, and parses once.
package gotpl

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"github.com/tazuna/terraform-provider-tazuna/internal/limit"
)

// Functions that only rewritten templates call.
const (
	markFunc  = "_mark"
	enterFunc = "_enter"
	loopFunc  = "_loop"
	itemFunc  = "_item"
	leaveFunc = "_leave"
	showFunc  = "_show"
	askedFunc = "_asked"
)

// Source is a parsed template file. It is safe for concurrent use.
type Source struct {
	name  string
	trees map[string]*parse.Tree
}

// Parse reads a template file, and rewrites it to report its progress.
func Parse(name, text string) (*Source, error) {
	if nesting(text) > maxNesting {
		return nil, limit.Exceeded("the nesting of template "+name, maxNesting, "levels")
	}
	source := &Source{name: name, trees: map[string]*parse.Tree{}}
	root := parse.New(name)
	root.Mode = parse.SkipFuncCheck
	if _, err := root.Parse(text, "", "", source.trees); err != nil {
		return nil, err
	}
	for _, tree := range source.trees {
		r := rewriter{tree: tree, documents: documents(text, int(tree.Root.Pos), tree.Name != name), seen: map[string]int{}}
		r.list(tree.Root)
		if r.err != nil {
			return nil, r.err
		}
		tree.Root.Nodes = slices.Insert(tree.Root.Nodes, 0, step())
	}
	return source, nil
}

// nesting estimates how deep blocks go, before the recursive parser sees them.
func nesting(text string) (deepest int) {
	depth := 0
	for action := range strings.SplitSeq(text, "{{") {
		action = strings.TrimLeft(action, "- \t\r\n")
		switch action[:len(action)-len(strings.TrimLeft(action, "abcdefghijklmnopqrstuvwxyz"))] {
		case "if", "range", "with", "define", "block":
			depth++
		case "end":
			depth = max(depth-1, 0)
		}
		deepest = max(deepest, depth)
	}
	return deepest
}

// step is an empty write. Writes are counted, so a loop that prints nothing is bounded too.
func step() parse.Node { return &parse.TextNode{NodeType: parse.NodeText} }

type rewriter struct {
	tree *parse.Tree
	// label is the last YAML key or other text seen before the current action.
	label string
	// calls counts the actions so far that may lead to a generated value.
	calls int
	// callees and digest describe the pipeline being walked.
	callees   string
	digest    bool
	documents []document
	seen      map[string]int
	err       error
}

func (r *rewriter) list(list *parse.ListNode) {
	if list == nil {
		return
	}
	out := make([]parse.Node, 0, len(list.Nodes))
	for _, node := range list.Nodes {
		var after parse.Node
		switch node := node.(type) {
		case *parse.TextNode:
			r.see(string(node.Text))
		case *parse.ActionNode:
			out = r.mark(out, node.Pipe)
			if len(node.Pipe.Decl) == 0 && !givesText(node.Pipe) {
				node.Pipe.Cmds = append(node.Pipe.Cmds, call(node.Pos, showFunc).Pipe.Cmds[0])
			}
		case *parse.IfNode:
			out = r.branch(out, &node.BranchNode)
		case *parse.WithNode:
			out = r.branch(out, &node.BranchNode)
		case *parse.RangeNode:
			before := r.calls
			out = r.branch(out, &node.BranchNode)
			head := step()
			if r.calls > before {
				node.Pipe.Cmds = append(node.Pipe.Cmds, call(node.Pos, loopFunc).Pipe.Cmds[0])
				head, after = call(node.Pos, itemFunc), call(node.Pos, leaveFunc)
			}
			node.List.Nodes = slices.Insert(node.List.Nodes, 0, head)
		case *parse.TemplateNode:
			r.calls++
			out = append(r.mark(out, node.Pipe), call(node.Pos, enterFunc, text(r.qualify(node.Pos, r.label, node.Name)+separator+node.Name)))
			after = call(node.Pos, leaveFunc)
		}
		if out = append(out, node); after != nil {
			out = append(out, after)
		}
	}
	list.Nodes = out
}

func (r *rewriter) see(text string) {
	text = strings.TrimSpace(text)
	line := strings.Trim(text[strings.LastIndexByte(text, '\n')+1:], " \t\"'|>-")
	if line != "" && line[0] != '#' {
		r.label = line
	}
}

func (r *rewriter) branch(out []parse.Node, node *parse.BranchNode) []parse.Node {
	out = r.mark(out, node.Pipe)
	// What a branch holds must not rename the calls that follow it.
	label := r.label
	r.list(node.List)
	r.label = label
	r.list(node.ElseList)
	r.label = label
	return out
}

// mark puts a label before a pipeline that may lead to a generated value. The label
// names what receives the value: a variable, the key of a set, or the text before it.
func (r *rewriter) mark(out []parse.Node, pipe *parse.PipeNode) []parse.Node {
	r.callees, r.digest = "", false
	if r.pipe(pipe); r.callees == "" {
		return out
	}
	r.calls++
	label := r.label
	if len(pipe.Decl) > 0 {
		label = pipe.Decl[0].Ident[0]
	}
	if args := pipe.Cmds[0].Args; len(args) > 2 && isFunc(args[0], "set") {
		label = args[2].String()
	}
	// A hash under any other name may be a password in its own right.
	lower := strings.ToLower(label)
	r.digest = r.digest && (strings.Contains(lower, "sum") || strings.Contains(lower, "hash"))
	return append(out, call(pipe.Pos, markFunc, text(r.qualify(pipe.Pos, label, r.callees)), &parse.BoolNode{NodeType: parse.NodeBool, True: r.digest}))
}

// qualify tells equal labels apart by their YAML document, and then by their
// order in the text, which no change of values can move.
func (r *rewriter) qualify(pos parse.Pos, label, callees string) string {
	label = documentAt(r.documents, int(pos)) + "/" + label
	r.seen[label+callees]++
	return label + "/" + strconv.Itoa(r.seen[label+callees])
}

// givesText recognises the commonest actions that print a string, whose size needs no check.
func givesText(pipe *parse.PipeNode) bool {
	last := pipe.Cmds[len(pipe.Cmds)-1].Args[0]
	return isFunc(last, "nindent") || isFunc(last, "indent") || isFunc(last, "quote") || isFunc(last, "include")
}

func isFunc(node parse.Node, name string) bool {
	identifier, ok := node.(*parse.IdentifierNode)
	return ok && identifier.Ident == name
}

func (r *rewriter) pipe(pipe *parse.PipeNode) {
	if pipe == nil {
		return
	}
	for i := 0; i < len(pipe.Cmds); i++ {
		command := pipe.Cmds[i]
		for _, arg := range command.Args {
			r.argument(arg)
		}
		if len(command.Args) > 1 && isFunc(command.Args[0], "include") && command.Args[1].Type() == parse.NodeString {
			r.callees += command.Args[1].String()
		}
		switch {
		case !callsHas(command.Args[0]):
		case len(command.Args) == 2:
			command.Args[1] = call(command.Pos, askedFunc, command.Args[1]).Pipe
		case len(command.Args) == 1 && i > 0:
			pipe.Cmds = slices.Insert(pipe.Cmds, i, call(command.Pos, askedFunc).Pipe.Cmds[0])
			i++
		}
	}
}

func (r *rewriter) argument(node parse.Node) {
	switch node := node.(type) {
	case *parse.PipeNode:
		r.pipe(node)
	case *parse.ChainNode:
		r.argument(node.Node)
	case *parse.IdentifierNode:
		name := node.Ident
		if unrepeatable(name) || name == "include" || name == "tpl" {
			r.callees += name
		}
		r.digest = r.digest || strings.HasSuffix(name, "sum")
		if !defined(name) && r.err == nil {
			where, _ := r.tree.ErrorContext(node)
			r.err = fmt.Errorf("template: %s: function %q not defined", where, name)
		}
	}
}

func unrepeatable(name string) bool {
	return strings.HasPrefix(name, "rand") || strings.HasPrefix(name, "gen") ||
		slices.Contains([]string{"uuidv4", "htpasswd", "bcrypt", "encryptAES", "shuffle"}, name)
}

func callsHas(node parse.Node) bool {
	var names []string
	switch node := node.(type) {
	case *parse.FieldNode:
		names = node.Ident
	case *parse.VariableNode:
		names = node.Ident
	case *parse.ChainNode:
		names = node.Field
	}
	return len(names) > 0 && names[len(names)-1] == "Has"
}

func text(value string) parse.Node {
	return &parse.StringNode{NodeType: parse.NodeString, Quoted: strconv.Quote(value), Text: value}
}

func call(pos parse.Pos, name string, args ...parse.Node) *parse.ActionNode {
	command := &parse.CommandNode{NodeType: parse.NodeCommand, Pos: pos, Args: append([]parse.Node{parse.NewIdentifier(name).SetPos(pos)}, args...)}
	return &parse.ActionNode{NodeType: parse.NodeAction, Pos: pos, Pipe: &parse.PipeNode{NodeType: parse.NodePipe, Pos: pos, Cmds: []*parse.CommandNode{command}}}
}
