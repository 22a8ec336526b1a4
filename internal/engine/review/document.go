package review

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"math"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
)

// The most characters of each form. A pull request's comment on GitHub holds 65,536. The plan's text
// leaves room for Terraform's own, and that of a create or a destroy is shorter.
const (
	markdownBudget = 64_000
	textBudget     = 48_000
	shortBudget    = 12_000
)

// limits say how much of each thing is spelled out. The rest is counted.
type limits struct {
	// statements is for one object, and diffLines for one value.
	statements, diffLines int
	// objects is for one manifest, and names for a list on one line.
	objects, names int
	// schemaPaths is for one CRD's changes that break nothing.
	schemaPaths int
	// ordinaryRules is for one grant. Those with a risk are all shown.
	ordinaryRules int
	// entries is for a section of dangerous things, and for the list of manifests.
	entries int
}

const all = math.MaxInt

// levels are tried in turn until the result fits. What is dangerous is the last to be cut.
var levels = []limits{
	{statements: 60, diffLines: 120, objects: all, names: 30, schemaPaths: 12, ordinaryRules: all, entries: all},
	{statements: 30, diffLines: 40, objects: 200, names: 10, schemaPaths: 4, ordinaryRules: all, entries: all},
	{statements: 20, diffLines: 20, objects: 100, names: 6, ordinaryRules: all, entries: all},
	{statements: 12, diffLines: 12, objects: 50, names: 5, ordinaryRules: all, entries: all},
	{statements: 8, diffLines: 8, objects: 30, names: 4, ordinaryRules: all, entries: all},
	{statements: 4, diffLines: 6, objects: 20, names: 3, ordinaryRules: all, entries: all},
	{statements: 4, diffLines: 4, objects: 10, names: 2, ordinaryRules: all, entries: all},
	{statements: 3, diffLines: 2, objects: 5, names: 3, ordinaryRules: all, entries: all},
	{names: 3, ordinaryRules: all, entries: all},
	{names: 3, entries: all},
	{names: 2, entries: 200},
	{names: 2, entries: 50},
	{names: 1, entries: 20},
	{names: 1, entries: 8},
}

// fit returns the fullest text that is within the budget, or else the shortest.
func fit(budget int, write func(limits) string) (text string) {
	for _, level := range levels {
		if text = write(level); utf8.RuneCountInString(text) <= budget {
			break
		}
	}
	return text
}

// section is a heading and its lines. Only a manifest's has text from outside in its heading.
type section struct {
	heading string
	lines   []line
	// folded sections start closed in Markdown.
	folded bool
}

// line is a statement, or a line of a diff.
type line struct {
	depth int
	// mark is '+', '-', ' ' or '@' in a diff, and otherwise 0.
	mark byte
	text string
}

func (s *section) addf(depth int, format string, arguments ...any) {
	s.lines = append(s.lines, line{depth: depth, text: fmt.Sprintf(format, arguments...)})
}

// addMore says how many were left out, if any were.
func (s *section) addMore(depth, count int, noun string) {
	if count > 0 {
		s.addf(depth, "... and %s", plural(count, "more "+noun))
	}
}

// oneLine keeps text from manifests from starting a line of its own, or sending anything to a terminal.
func oneLine(text string) string { return strings.ReplaceAll(report.Printable(text), "\n", `\n`) }

// maxLine keeps one huge name or message from using up the budget.
const maxLine = 1000

func (l line) printable() string { return oneLine(clip(l.text, maxLine)) }

// writeText indents every line but the headings, because Terraform wraps those that start at the margin.
func writeText(opening string, sections []section) string {
	var out strings.Builder
	out.WriteString(opening)
	for _, s := range sections {
		if len(s.lines) == 0 {
			continue
		}
		out.WriteString("\n\n" + oneLine(s.heading) + ":")
		for _, l := range s.lines {
			out.WriteString("\n" + strings.Repeat("  ", l.depth+1))
			if l.mark != 0 {
				// The bar keeps a CI runner from taking a line of a manifest for one of its commands.
				out.WriteString("| " + string(l.mark))
			}
			out.WriteString(l.printable())
		}
	}
	return strings.TrimLeft(out.String(), "\n")
}

// text is the whole account, for a terminal. It is "" if there is nothing to say.
func (a *Account) text() string {
	if a.Action == None {
		return ""
	}
	return fit(a.textBudget(), func(l limits) string {
		w := writer{Account: a, limits: l, brief: a.Action != Update}
		return writeText(a.summary(), append([]section{w.gaps(a.ownGaps)}, w.whole()...))
	})
}

// buriedText is what Terraform's diff of the attributes hides or buries, or "".
func (a *Account) buriedText() string {
	return fit(a.textBudget(), func(l limits) string {
		w := writer{Account: a, limits: l, brief: a.Action != Update}
		sections := append(w.dangers(), w.longValues(), w.otherSchemas())
		// A new stack's attributes show all of it, whatever could not be read.
		if a.Action == Update {
			sections = append([]section{w.gaps(a.ownGaps)}, sections...)
		}
		return writeText("", sections)
	})
}

func (a *Account) textBudget() int {
	if a.Action == Update {
		return textBudget
	}
	return shortBudget
}

// Markdown is the account for a pull request's comment or a job's summary.
// Whatever comes from a manifest is in a code block, or is escaped inside an HTML element.
func (a *Account) Markdown() string {
	return fit(markdownBudget, func(l limits) string {
		var out strings.Builder
		fmt.Fprintf(&out, "<h3>Stack <code>%s</code></h3>\n\n%s\n", html.EscapeString(oneLine(a.Stack)), a.summary())
		w := writer{Account: a, limits: l}
		for _, s := range append(append([]section{w.gaps(a.Gaps)}, w.whole()...), w.notices()) {
			switch {
			case len(s.lines) == 0:
			case s.folded:
				fmt.Fprintf(&out, "\n<details><summary>%s</summary>\n\n%s\n</details>\n", html.EscapeString(oneLine(s.heading)), codeBlock(s.lines))
			default:
				fmt.Fprintf(&out, "\n#### %s\n\n%s", s.heading, codeBlock(s.lines))
			}
		}
		return out.String()
	})
}

// codeBlock has a fence that is longer than any run of backticks in its lines, so that none can close it.
func codeBlock(lines []line) string {
	var body strings.Builder
	for _, l := range lines {
		// A diff is coloured by its first column.
		mark := max(l.mark, ' ')
		body.WriteString(string(mark) + " " + strings.Repeat("  ", l.depth) + l.printable() + "\n")
	}
	fence := "```"
	for strings.Contains(body.String(), fence) {
		fence += "`"
	}
	return fence + "diff\n" + body.String() + fence + "\n"
}

// JSON is the account with nothing left out, for policies.
func (a *Account) JSON() ([]byte, error) {
	var encoded, out bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(a); err != nil {
		return nil, err
	}
	// The encoder escapes only the controls of ASCII, and people print this file too.
	for _, r := range encoded.String() {
		if !report.IsInvisible(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.Bytes(), nil
}

// summary has the counts. It holds no text from outside.
func (a *Account) summary() string {
	if a.Action == None {
		return "No object changes."
	}
	c := a.Counts
	var parts []string
	for _, count := range []struct {
		n    int
		verb string
	}{{c.Delete, "delete"}, {c.Release, "release"}, {c.Recreate, "recreate"}, {c.Adopt, "adopt"}, {c.Create, "create"}, {c.Update, "update"}} {
		if count.n > 0 {
			parts = append(parts, fmt.Sprintf("%d to %s", count.n, count.verb))
		}
	}
	if c.Unchanged > 0 || len(parts) == 0 && a.Complete {
		parts = append(parts, fmt.Sprintf("%d unchanged", c.Unchanged))
	}
	if len(parts) == 0 {
		return "The change is not known until apply."
	}
	text := "Objects: " + strings.Join(parts, ", ") + "."
	if c.Restart+len(a.Hooks) > 0 {
		text += fmt.Sprintf("\nRestarts: %d. Hooks: %d.", c.Restart, len(a.Hooks))
	}
	if a.Action == Destroy {
		return "The stack is destroyed. " + text
	}
	return text
}

func plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// first returns at most limit items, and how many it left out.
func first[T any](items []T, limit int) (_ []T, left int) {
	if len(items) <= limit {
		return items, 0
	}
	return items[:limit], len(items) - limit
}

// list joins at most limit names, and counts the rest.
func list(names []string, limit int) string {
	shown, left := first(names, limit)
	if left > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), left)
	}
	return strings.Join(shown, ", ")
}

// clip shortens text to about width characters, and says how many it left out.
func clip(text string, width int) string {
	const worthCutting = 24
	if len(text) <= width {
		return text
	}
	runes := []rune(text)
	if len(runes) <= width+worthCutting {
		return text
	}
	return fmt.Sprintf("%s... (%d more characters)", string(runes[:width]), len(runes)-width)
}

// focus clips two long texts so that the place where they first differ stays in view.
func focus(before, after string, width int) (_, _ string) {
	const lead = 30
	a, b := []rune(before), []rune(after)
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if same > width/2 && max(len(a), len(b)) > width {
		before, after = "..."+string(a[same-lead:]), "..."+string(b[same-lead:])
	}
	return clip(before, width), clip(after, width)
}
