package review

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	udiff "github.com/aymanbagabas/go-udiff"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/review/fielddiff"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

const (
	contextLines = 2
	// notShown stands for an old value that is, or may be, a secret.
	notShown = "(not shown)"
)

// Secrets knows the secret values that a run has seen.
type Secrets interface {
	// ContainsBeyond reports whether text holds a secret value that public does not hold too.
	ContainsBeyond(text, public string) bool
}

// revealer turns the values of one object's changes into what may be shown of them.
type revealer struct {
	secrets Secrets
	// texts has the long values by their folded form. An old one is from the cluster, and is used only through
	// the digest that a plan has shown: text that was masked when it was applied has none.
	texts map[string]string
}

// reveal unfolds long values, compares text line by line, and hides an old value that has since become a secret.
func (r revealer) reveal(change fielddiff.FieldChange) fielddiff.FieldChange {
	change.Folded = object.IsFolded(change.Before) || object.IsFolded(change.After)
	before, hasBefore := r.text(change.Before)
	after, hasAfter := r.text(change.After)
	switch {
	case object.SensitiveVersion(change.After) > 0 && change.Before != nil && !fielddiff.IsPlaceholder(change.Before):
		change.Before = notShown
	case object.IsFolded(before):
		change.Before, change.Note = notShown, "the old text could not be read from the cluster"
	case hasBefore && hasAfter && (isLong(before) || isLong(after)):
		change.Before, change.After, change.Diff = nil, nil, r.diffLines(before, after)
	case change.Before != nil && r.secrets.ContainsBeyond(object.Encode(change.Before), object.Encode(change.After)):
		change.Before = notShown
	}
	if change.Diff == nil && object.IsFolded(change.After) {
		change.After = fmt.Sprintf("(%s)", plural(strings.Count(strings.TrimSuffix(after, "\n"), "\n")+1, "line"))
	}
	if change.Diff != nil && len(change.Diff) == 0 {
		change.Note = "only its white space changes"
	}
	return change
}

// text returns a value as text, unfolded if that can be done. An absent value is empty text, and a mask is none.
func (r revealer) text(value any) (_ string, isText bool) {
	text, isText := value.(string)
	if unfolded, known := r.texts[text]; known {
		return unfolded, true
	}
	return text, value == nil || isText && !fielddiff.IsPlaceholder(text)
}

func isLong(text string) bool { return len(text) > object.FoldBytes || fielddiff.IsLongText(text) }

// diffLines returns a unified diff without its file header.
func (r revealer) diffLines(before, after string) []string {
	before, after = asLines(before), asLines(after)
	// The edits were made from this text, so they fit it.
	diff, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), contextLines)
	lines := []string{}
	for _, hunk := range diff.Hunks {
		lines = append(lines, fmt.Sprintf("@@ line %d", hunk.FromLine))
		for _, line := range hunk.Lines {
			text := strings.TrimSuffix(line.Content, "\n")
			switch {
			case line.Kind == udiff.Insert:
				lines = append(lines, "+"+text)
			case line.Kind == udiff.Equal:
				lines = append(lines, " "+text)
			case r.secrets.ContainsBeyond(text, after):
				lines = append(lines, "-"+notShown)
			default:
				lines = append(lines, "-"+text)
			}
		}
	}
	return lines
}

// asLines spreads JSON that is on one line, as dashboards are, over many.
func asLines(text string) string {
	var indented bytes.Buffer
	if !fielddiff.IsLongText(text) && json.Indent(&indented, []byte(text), "", " ") == nil {
		text = indented.String()
	}
	if text == "" {
		return ""
	}
	return strings.TrimSuffix(text, "\n") + "\n"
}
