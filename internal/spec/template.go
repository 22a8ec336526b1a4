package spec

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/tazuna/terraform-provider-tazuna/internal/limit"
)

// stepFunction is called before each node of a template. It is defined after
// parsing, so a file cannot call it.
const stepFunction = "step"

const withheld = "the reason is withheld, since it may quote a sensitive state value"

// lookup gives the text of a state value, and whether it is sensitive.
type lookup func(source, address string, asJSON bool) (text string, sensitive bool, err error)

// rendering runs one template, and records the source line of each line that it writes.
type rendering struct {
	doc         *document
	environment string
	// lookup is nil in the first pass, which has no states yet.
	lookup lookup

	nodes      []parse.Node
	lineStarts []int
	budget     *limit.Budget

	current origin
	// literal is true while the current node is plain text. constant is true while it is a call with only string literals
	// as arguments, so that an error of it cannot quote a sensitive value.
	literal, constant bool
	// lineHasContent is true once the output's last line has more than indentation, which fixes that line's origin.
	lineHasContent bool
	out            bytes.Buffer

	// What the template has done so far.
	calledState, readSensitive, printedEmptyEnvironment bool
}

// render replaces the document's text by its output. It returns false after a fault.
func (r *rendering) render(ctx context.Context) bool {
	source := r.doc.text
	if !bytes.Contains(source, []byte("{{")) {
		return true
	}
	r.budget = limit.NewBudget(ctx,
		limit.Limits{Steps: maxTemplateSteps, Depth: maxDepth, Bytes: maxTemplateBytes, TotalBytes: maxTemplateBytes})
	r.lineStarts = []int{0}
	for line := range bytes.Lines(source) {
		r.lineStarts = append(r.lineStarts, r.lineStarts[len(r.lineStarts)-1]+len(line))
	}
	parsed, err := template.New("file").Option("missingkey=error").Funcs(r.functions()).Parse(string(source))
	if err == nil {
		for _, defined := range parsed.Templates() {
			r.instrument(defined.Root, 0)
		}
		err = r.budget.Err()
	}
	if err == nil {
		r.doc.origins = []origin{{line: 1}}
		parsed.Funcs(template.FuncMap{stepFunction: func(node int) (string, error) { return "", r.step(node) }})
		err = parsed.Execute(r, map[string]string{"Environment": r.environment})
	}
	if err != nil {
		r.fail(err)
		return false
	}
	r.doc.text = r.out.Bytes()
	return true
}

// instrument puts a step before each node, and in each empty body, so that no loop runs uncounted.
func (r *rendering) instrument(list *parse.ListNode, depth int) {
	if list == nil || r.budget.CheckDepth(depth) != nil {
		return
	}
	var nodes []parse.Node
	if len(list.Nodes) == 0 {
		nodes = append(nodes, r.stepBefore(list))
	}
	for _, node := range list.Nodes {
		nodes = append(nodes, r.stepBefore(node), node)
		var branch parse.BranchNode
		switch typed := node.(type) {
		case *parse.IfNode:
			branch = typed.BranchNode
		case *parse.RangeNode:
			branch = typed.BranchNode
		case *parse.WithNode:
			branch = typed.BranchNode
		}
		r.instrument(branch.List, depth+1)
		r.instrument(branch.ElseList, depth+1)
	}
	list.Nodes = nodes
}

func (r *rendering) stepBefore(node parse.Node) parse.Node {
	number := &parse.NumberNode{NodeType: parse.NodeNumber, IsInt: true, Int64: int64(len(r.nodes))}
	r.nodes = append(r.nodes, node)
	call := &parse.CommandNode{NodeType: parse.NodeCommand, Args: []parse.Node{parse.NewIdentifier(stepFunction), number}}
	pipe := &parse.PipeNode{NodeType: parse.NodePipe, Cmds: []*parse.CommandNode{call}}
	return &parse.ActionNode{NodeType: parse.NodeAction, Pipe: pipe}
}

func (r *rendering) step(index int) error {
	node := r.nodes[index]
	r.current = origin{line: sort.SearchInts(r.lineStarts, int(node.Position())+1)}
	r.literal = node.Type() == parse.NodeText
	action, ok := node.(*parse.ActionNode)
	r.constant = ok && isConstantCall(action.Pipe)
	if ok && r.environment == "" && printsEnvironment(action.Pipe) {
		r.printedEmptyEnvironment = true
	}
	return r.budget.Step()
}

func isConstantCall(pipe *parse.PipeNode) bool {
	notLiteral := func(arg parse.Node) bool { return arg.Type() != parse.NodeString }
	return len(pipe.Cmds) == 1 && !slices.ContainsFunc(pipe.Cmds[0].Args[1:], notLiteral)
}

// printsEnvironment recognises .Environment printed bare or through printf, with no fallback.
func printsEnvironment(pipe *parse.PipeNode) bool {
	args := pipe.Cmds[0].Args
	isName := func(node parse.Node) bool { return strings.TrimPrefix(node.String(), "$") == ".Environment" }
	if len(pipe.Decl) > 0 {
		return false
	}
	return isName(args[0]) || strings.HasPrefix(args[0].String(), "print") && slices.ContainsFunc(args, isName)
}

// Write collects the template's output, and records the origin of each line.
func (r *rendering) Write(output []byte) (int, error) {
	if r.out.Len()+len(output) > MaxFileBytes {
		return 0, limit.Exceeded("the template's output", MaxFileBytes, "bytes")
	}
	// A variable can carry a sensitive value into any later action.
	sensitive := r.readSensitive && !r.literal && string(output) != r.environment
	for line := range bytes.Lines(output) {
		last := &r.doc.origins[len(r.doc.origins)-1]
		last.sensitive = last.sensitive || sensitive
		if !r.lineHasContent {
			last.line = r.current.line
			r.lineHasContent = len(bytes.TrimSpace(line)) > 0
		}
		if line[len(line)-1] == '\n' {
			if r.literal {
				r.current.line++
			}
			r.doc.origins = append(r.doc.origins, origin{line: r.current.line})
			r.lineHasContent = false
		}
	}
	return r.out.Write(output)
}

func (r *rendering) state(source, address string, asJSON bool) string {
	r.calledState = true
	if r.lookup != nil {
		text, sensitive, err := r.lookup(source, address, asJSON)
		if err == nil {
			r.readSensitive = r.readSensitive || sensitive
			return text
		}
		if r.readSensitive && !r.constant {
			err = errors.New("the look-up failed; " + withheld)
		}
		r.doc.fail(Position{File: r.doc.file, Line: r.current.line}, "template: "+err.Error())
		r.doc.origins[len(r.doc.origins)-1].lookupFailed = true
	}
	if asJSON {
		return "null"
	}
	return ""
}

func (r *rendering) fail(err error) {
	line, message := r.current.line, err.Error()
	parts := regexp.MustCompile(`(?s)^template: file:(\d+)(?::\d+)?: (?:executing "[^"]*" )?(.*)`).FindStringSubmatch(message)
	stop := r.budget.Err()
	switch {
	case stop != nil:
		message = stop.Error()
	case parts != nil:
		line, _ = strconv.Atoi(parts[1])
		message = "template: " + strings.ReplaceAll(parts[2], "at file:", "on line ")
	}
	_, running := errors.AsType[template.ExecError](err)
	switch {
	case stop != nil:
	case strings.Contains(message, "map has no entry for key"):
		message, _, _ = strings.Cut(message, "map has no entry")
		message += `the only variable is .Environment; for literal braces write {{ "{{" }}`
	case running && r.readSensitive:
		message = "template: the action failed; " + withheld
	case strings.Contains(message, "not defined"):
		message += `; there are only Go's built-ins, tfstate and tfstateJSON, and comments are rendered too; ` +
			`for literal braces write {{ "{{" }}`
	}
	r.doc.fail(Position{File: r.doc.file, Line: line}, message)
}
