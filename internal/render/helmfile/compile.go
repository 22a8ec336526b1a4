package helmfile

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// siteMark, with a number, ends the name of a function that serves one call site.
const siteMark = "__site"

// program is a parsed template, instrumented with calls of our own: text/template
// has no limits, and does not say when a name is undefined.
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
	p.functions = template.FuncMap{
		"_step": e.step, "_enter": e.enterDefinition, "_leave": e.leaveDefinition, "_print": e.printable,
		"_read":     func(index int, value any) bool { e.noteRead(index, value); return false },
		"_readFrom": func(index int, value any) any { e.noteRead(index, value); return value },
	}
	w := instrumenter{evaluation: e, program: p, file: s.at.File, text: text}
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

// instrumenter walks a parse tree once: it adds our calls, binds the functions and
// notes the vars that are read.
type instrumenter struct {
	*evaluation
	program    *program
	file, text string
	breaks     []int
	err        error
}

func (w *instrumenter) position(n parse.Node) spec.Position {
	before, _ := slices.BinarySearch(w.breaks, int(n.Position()))
	return spec.Position{File: w.file, Line: before + 1}
}

// list instruments a list of nodes. rooted says that dot may still be the template's data.
func (w *instrumenter) list(list *parse.ListNode, rooted bool) {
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
			// Passing on the dot reads nothing, as the definition's own reads are noted.
			if n.Pipe != nil && !isOnlyDot(n.Pipe) {
				w.pipe(n.Pipe, rooted)
			}
		}
	}
}

func (w *instrumenter) branch(n *parse.BranchNode, rooted, rootedInside bool) {
	w.pipe(n.Pipe, rooted)
	w.list(n.List, rootedInside)
	w.list(n.ElseList, rooted)
}

func (w *instrumenter) action(n *parse.ActionNode, rooted bool) {
	site := printSite{at: w.position(n), expression: n.Pipe.String(), yaml: printsYAML(n.Pipe)}
	w.pipe(n.Pipe, rooted)
	if len(n.Pipe.Decl) > 0 {
		return
	}
	n.Pipe.Cmds = append(n.Pipe.Cmds, command("_print", n.Pos, number(len(w.prints), n.Pos)))
	w.prints = append(w.prints, site)
}

func isOnlyDot(pipe *parse.PipeNode) bool {
	return len(pipe.Cmds) == 1 && isRoot(pipe.Cmds[0].Args[0], true)
}

func (w *instrumenter) pipe(pipe *parse.PipeNode, rooted bool) {
	w.reads.note(pipe, w.position(pipe), rooted)
	for i, c := range pipe.Cmds {
		for j, argument := range c.Args {
			inner := argument
			if chain, ok := argument.(*parse.ChainNode); ok {
				inner = chain.Node
			}
			switch inner := inner.(type) {
			case *parse.PipeNode:
				w.pipe(inner, rooted)
			case *parse.IdentifierNode:
				w.bind(inner)
			}
			if isMethodCall := j == 0 && (i > 0 || len(c.Args) > 1); !isMethodCall {
				c.Args[j] = w.watchRead(argument, defaultFor(pipe, i, j))
			}
		}
	}
	w.watchKeyReads(pipe)
}

// watchRead has noteRead called before an argument selects fields. .a.b becomes
// (or (_read N .) .a.b), which leaves the selection and its errors to text/template.
func (w *instrumenter) watchRead(argument parse.Node, fallback *string) parse.Node {
	at := argument.Position()
	register := func(fields []string) parse.Node {
		w.fieldReads = append(w.fieldReads, fieldRead{at: w.position(argument), fields: fields, fallback: fallback})
		return number(len(w.fieldReads)-1, at)
	}
	watched := func(receiver parse.Node, fields []string) parse.Node {
		return pipeline(command("or", at, pipeline(command("_read", at, register(fields), receiver)), argument))
	}
	switch n := argument.(type) {
	case *parse.FieldNode:
		return watched(&parse.DotNode{NodeType: parse.NodeDot, Pos: at}, n.Ident)
	case *parse.VariableNode:
		if len(n.Ident) > 1 {
			return watched(&parse.VariableNode{NodeType: parse.NodeVariable, Pos: at, Ident: n.Ident[:1]}, n.Ident[1:])
		}
	case *parse.ChainNode:
		if inner, ok := n.Node.(*parse.PipeNode); ok && len(inner.Decl) == 0 {
			inner.Cmds = append(inner.Cmds, command("_readFrom", at, register(n.Field)))
		}
	}
	return argument
}

// withoutInstrumentation takes our calls out of a message that quotes a template.
func withoutInstrumentation(message string) string {
	message = regexp.MustCompile(`\(or \(_read \d+ \S+\) ([^\s()]+)\)|or \(_read \d+ \S+\) `).ReplaceAllString(message, "$1")
	return regexp.MustCompile(siteMark+`\d+| \| _readFrom \d+`).ReplaceAllString(message, "")
}

// defaultFor returns the literal in `X | default LITERAL` or `default LITERAL X`,
// where X is argument j of command i.
func defaultFor(pipe *parse.PipeNode, i, j int) *string {
	user := pipe.Cmds[i]
	if isPiped := len(user.Args) == 1 && i+1 < len(pipe.Cmds); isPiped {
		user, j = pipe.Cmds[i+1], 2
	}
	if calledBy(user) != "default" || j != 2 || len(user.Args) < 2 {
		return nil
	}
	return literalOf(user.Args[1])
}

// literalOf returns the text of a string, a number or a boolean, and nil for any other argument.
func literalOf(argument parse.Node) *string {
	switch literal := argument.(type) {
	case *parse.StringNode:
		return &literal.Text
	case *parse.NumberNode, *parse.BoolNode:
		return new(literal.String())
	}
	return nil
}

func (w *instrumenter) bind(call *parse.IdentifierNode) {
	name, at := call.Ident, w.position(call)
	function, known := w.library[name]
	forLine, needsLine := function.(lineFunction)
	siteSuffix := siteMark + strconv.Itoa(len(w.programs)) + siteMark + strconv.Itoa(int(call.Pos))
	switch {
	case isBuiltIn(name):
	case !known:
		if w.err == nil {
			f := failAt(at, "there is no function %q%s", name, suggestion(name, slices.Sorted(maps.Keys(w.library))))
			f.literal, w.err = true, f
		}
	case needsLine:
		call.Ident += siteSuffix
		w.program.callsOthers = w.program.callsOthers || name == "tpl"
		w.program.functions[call.Ident] = w.guarded(name, forLine(at))
	case isGenerator(name):
		call.Ident += siteSuffix
		w.program.functions[call.Ident] = w.guarded(name, w.generatorAt(name, w.file+"\n"+w.lineAround(call)))
	case w.program.functions[name] == nil:
		w.program.callsOthers = w.program.callsOthers || name == "include"
		w.program.functions[name] = w.guarded(name, function)
	}
}

func (w *instrumenter) lineAround(n parse.Node) string {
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

func pipeline(c *parse.CommandNode) *parse.PipeNode {
	return &parse.PipeNode{NodeType: parse.NodePipe, Pos: c.Pos, Cmds: []*parse.CommandNode{c}}
}

func number(n int, at parse.Pos) parse.Node {
	return &parse.NumberNode{NodeType: parse.NodeNumber, Pos: at, IsInt: true, Int64: int64(n), Text: strconv.Itoa(n)}
}

func guard(function string, at parse.Pos) parse.Node {
	return &parse.ActionNode{NodeType: parse.NodeAction, Pos: at, Pipe: pipeline(command(function, at))}
}
