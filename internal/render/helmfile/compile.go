package helmfile

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// siteMark, with a number, ends the name of a function that serves one call site.
const siteMark = "__site"

// program is a parsed template with guards woven in: text/template has no
// limits of its own, and prints "<no value>" rather than fail.
type program struct {
	name      string
	trees     map[string]*parse.Tree
	functions template.FuncMap
	// callsOthers says that it may need definitions from other files.
	callsOthers bool
}

// parseSource pads the text with a comment, so that its lines are the file's.
func parseSource(s source, name string) (trees map[string]*parse.Tree, text string, err error) {
	text = "{{/*" + strings.Repeat("\n", max(s.at.Line-1, 0)) + "*/}}" + s.text
	tree := parse.New(name)
	tree.Mode = parse.SkipFuncCheck
	trees = map[string]*parse.Tree{}
	if _, err := tree.Parse(text, "", "", trees); err != nil {
		f := templateFailure(err, s.at)
		f.At.File, f.literal = s.at.File, true
		f.Message = strings.ReplaceAll(f.Message, name+":", "line ")
		return nil, "", f
	}
	return trees, text, nil
}

func (e *evaluation) compile(s source) (*program, error) {
	if p := e.programs[s]; p != nil {
		return p, nil
	}
	if err := e.charge(len(s.text) + s.at.Line); err != nil {
		return nil, err
	}
	p := &program{name: "template" + siteMark + strconv.Itoa(len(e.programs))}
	trees, text, err := parseSource(s, p.name)
	if err != nil {
		return nil, err
	}
	p.trees = trees
	p.functions = template.FuncMap{"_step": e.step, "_enter": e.enter, "_leave": e.leave, "_print": e.printable}
	w := weaver{evaluation: e, program: p, file: s.at.File, text: text}
	for i := range len(text) {
		if text[i] == '\n' {
			w.breaks = append(w.breaks, i)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(trees)) {
		tree := trees[name]
		tree.ParseName = s.at.File
		w.list(tree.Root, true)
		at := tree.Root.Pos
		tree.Root.Nodes = slices.Concat([]parse.Node{guard("_enter", at)}, tree.Root.Nodes, []parse.Node{guard("_leave", at)})
	}
	if w.err != nil {
		return nil, w.err
	}
	e.programs[s] = p
	return p, nil
}

// weaver walks a parse tree once: it adds the guards, binds the functions and
// notes the vars that are read.
type weaver struct {
	*evaluation
	program    *program
	file, text string
	breaks     []int
	err        error
}

func (w *weaver) position(n parse.Node) spec.Position {
	before, _ := slices.BinarySearch(w.breaks, int(n.Position()))
	return spec.Position{File: w.file, Line: before + 1}
}

// list weaves a list of nodes. In a rooted one, dot may be the template's data.
func (w *weaver) list(list *parse.ListNode, rooted bool) {
	if list == nil {
		return
	}
	for _, n := range list.Nodes {
		switch n := n.(type) {
		case *parse.TextNode:
			if len(n.Text) > 0 {
				w.textLines[&n.Text[0]] = w.position(n).Line
			}
		case *parse.ActionNode:
			w.action(n, rooted)
		case *parse.IfNode:
			w.branch(&n.BranchNode, rooted, rooted)
		case *parse.WithNode:
			w.branch(&n.BranchNode, rooted, false)
		case *parse.RangeNode:
			w.branch(&n.BranchNode, rooted, false)
			n.List.Nodes = slices.Insert(n.List.Nodes, 0, guard("_step", n.Pos))
		case *parse.TemplateNode:
			w.program.callsOthers = true
			// Handing on the dot reads nothing: the definition is woven too.
			if n.Pipe != nil && (len(n.Pipe.Cmds) > 1 || !isRoot(n.Pipe.Cmds[0].Args[0], true)) {
				w.pipe(n.Pipe, rooted)
			}
		}
	}
}

func (w *weaver) branch(n *parse.BranchNode, rooted, rootedInside bool) {
	w.pipe(n.Pipe, rooted)
	w.list(n.List, rootedInside)
	w.list(n.ElseList, rooted)
}

func (w *weaver) action(n *parse.ActionNode, rooted bool) {
	site := printSite{at: w.position(n), expression: n.Pipe.String(), yaml: printsYAML(n.Pipe)}
	w.pipe(n.Pipe, rooted)
	if len(n.Pipe.Decl) > 0 {
		return
	}
	index := len(w.prints)
	w.prints = append(w.prints, site)
	number := &parse.NumberNode{NodeType: parse.NodeNumber, Pos: n.Pos, IsInt: true, Int64: int64(index), Text: strconv.Itoa(index)}
	n.Pipe.Cmds = append(n.Pipe.Cmds, command("_print", n.Pos, number))
}

func (w *weaver) pipe(pipe *parse.PipeNode, rooted bool) {
	w.reads.note(pipe, w.position(pipe), rooted)
	for _, c := range pipe.Cmds {
		for _, argument := range c.Args {
			if chain, ok := argument.(*parse.ChainNode); ok {
				argument = chain.Node
			}
			switch argument := argument.(type) {
			case *parse.PipeNode:
				w.pipe(argument, rooted)
			case *parse.IdentifierNode:
				w.bind(argument)
			}
		}
	}
}

func (w *weaver) bind(call *parse.IdentifierNode) {
	name, at := call.Ident, w.position(call)
	function, known := w.library[name]
	switch {
	case isBuiltIn(name):
	case !known:
		if w.err == nil {
			f := failAt(at, "there is no function %q%s", name, suggestion(name, slices.Sorted(maps.Keys(w.library))))
			f.literal, w.err = true, f
		}
	case isGenerator(name):
		call.Ident += siteMark + strconv.Itoa(len(w.programs)) + siteMark + strconv.Itoa(int(call.Pos))
		w.program.functions[call.Ident] = w.guarded(name, w.recorded(name, w.file+"\n"+w.lineAround(call), function))
	case w.program.functions[name] == nil:
		w.program.callsOthers = w.program.callsOthers || name == "include" || name == "tpl"
		w.program.functions[name] = w.guarded(name, function)
	}
}

func (w *weaver) lineAround(n parse.Node) string {
	start := strings.LastIndexByte(w.text[:n.Position()], '\n') + 1
	line, _, _ := strings.Cut(w.text[start:], "\n")
	return strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(line, "{{/*"), "*/}}"))
}

func calledBy(c *parse.CommandNode) string {
	if call, ok := c.Args[0].(*parse.IdentifierNode); ok {
		return call.Ident
	}
	return ""
}

// printsYAML reports whether a pipeline gives toYaml's result, at most indented.
func printsYAML(pipe *parse.PipeNode) bool {
	for _, c := range slices.Backward(pipe.Cmds) {
		if name := calledBy(c); name != "indent" && name != "nindent" {
			return name == "toYaml"
		}
	}
	return false
}

func command(function string, at parse.Pos, arguments ...parse.Node) *parse.CommandNode {
	call := parse.NewIdentifier(function).SetPos(at)
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: at, Args: append([]parse.Node{call}, arguments...)}
}

func guard(function string, at parse.Pos) parse.Node {
	pipe := &parse.PipeNode{NodeType: parse.NodePipe, Pos: at, Cmds: []*parse.CommandNode{command(function, at)}}
	return &parse.ActionNode{NodeType: parse.NodeAction, Pos: at, Pipe: pipe}
}

// printSite is an action that prints.
type printSite struct {
	at         spec.Position
	expression string
	yaml       bool
}

func (e *evaluation) printable(index int, value any) (any, error) {
	site := e.prints[index]
	if text, _ := value.(string); value == nil || strings.Contains(text, "%!s(<nil>)") {
		message := fmt.Sprintf("{{ %s }} would print <no value>: define the var, or give it a default", site.expression)
		return nil, &failure{Fault: spec.Fault{At: site.at, Message: message}, literal: true}
	}
	e.frame.out.line, e.frame.out.blockNext = site.at.Line, site.yaml && e.wroteBlock
	return value, nil
}
