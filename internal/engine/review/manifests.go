package review

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/review/fielddiff"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

const (
	// valueWidth is how much of a value, or of a line of a diff, is shown.
	valueWidth = 140
	// sharedFrom is the number of objects from which a change is said once for all of them.
	sharedFrom = 3
)

// statement is one change, in words that do not name its object, so that objects can share it.
type statement struct {
	text string
	diff []line
	// identity tells statements apart even where their shown text is cut short.
	identity string
	// isMetadata is true for a label or an annotation.
	isMetadata bool
}

func (s *section) addStatements(depth int, statements []statement, limit int) {
	shown, left := first(statements, limit)
	for _, one := range shown {
		s.addf(depth, "%s", one.text)
		s.addDiff(depth+1, one.diff)
	}
	s.addMore(depth, left, "change")
}

func (s *section) addDiff(depth int, diff []line) {
	for _, l := range diff {
		l.depth = depth
		s.lines = append(s.lines, l)
	}
}

// podPaths are how a path starts that leads into a workload's Pods. "pod." stands for them.
var podPaths = regexp.MustCompile(`^spec\.(jobTemplate\.spec\.)?template\.(spec\.)?`)

func (w writer) fieldStatement(f fielddiff.FieldChange) statement {
	name := podPaths.ReplaceAllString(f.Path, "pod.")
	s := statement{}
	switch holder := f.Steps.Last(1); {
	case holder == "labels" && f.Steps.Last(2) == "metadata":
		// A chart puts its labels on an object and on the templates inside it, which is one change to a reader.
		name, s.isMetadata = "label "+f.Steps.Last(0), true
	case holder == "annotations" && f.Steps.Last(2) == "metadata":
		name, s.isMetadata = "annotation "+f.Steps.Last(0), true
	}
	s.identity = object.Encode([]any{name, f.Before, f.After, f.Diff, f.Note})
	before, after := focus(showValue(f.Before), showValue(f.After), valueWidth)
	switch {
	case len(f.Diff) > 0:
		s.text, s.diff = name+": "+countLines(f.Diff), w.diffOf(f.Diff)
	case f.Before == nil && f.After == nil:
		s.text = name + ": " + f.Note
	case f.Before == nil:
		s.text = "add " + name + ": " + after
	case f.After == nil:
		s.text = "remove " + name + ": " + before
	case isDigest(f.Before) && isDigest(f.After):
		s.text = name + ": another digest"
	default:
		s.text = name + ": " + before + " -> " + after
	}
	if f.Note != "" && f.Before != nil {
		s.text += "; " + f.Note
	}
	return s
}

var digest = regexp.MustCompile(`^(sha256:)?[0-9a-f]{64}$`)

func isDigest(value any) bool {
	text, _ := value.(string)
	return digest.MatchString(text)
}

// showValue is JSON, apart from the placeholders, which are no values.
func showValue(value any) string {
	if text, ok := value.(string); ok && (fielddiff.IsPlaceholder(text) || text == notShown) {
		return text
	}
	return object.Encode(value)
}

func countLines(diff []string) string {
	added, removed := 0, 0
	for _, text := range diff {
		switch text[0] {
		case '+':
			added++
		case '-':
			removed++
		}
	}
	return fmt.Sprintf("%s added, %d removed", plural(added, "line"), removed)
}

// diffOf returns the first lines of a diff. Where there is no room for all of it, the lines that do not change go first.
func (w writer) diffOf(diff []string) (lines []line) {
	if len(diff) > w.limits.diffLines {
		diff = slices.DeleteFunc(slices.Clone(diff), func(text string) bool { return text[0] == ' ' })
	}
	shown, _ := first(diff, w.limits.diffLines)
	for i, text := range shown {
		own, _ := focus(text[1:], counterpart(diff, i), valueWidth)
		lines = append(lines, line{mark: text[0], text: own})
	}
	left := slices.DeleteFunc(slices.Clone(diff[len(shown):]), func(text string) bool { return text[0] == '@' })
	if len(left) > 0 && len(shown) > 0 {
		lines = append(lines, line{text: "... and " + plural(len(left), "more changed line")})
	}
	return lines
}

// counterpart returns the added line that takes the place of a removed one, or the reverse, or "".
func counterpart(diff []string, i int) string {
	start := i
	for start > 0 && strings.ContainsRune("+-", rune(diff[start-1][0])) {
		start--
	}
	removed := 0
	for start+removed < len(diff) && diff[start+removed][0] == '-' {
		removed++
	}
	switch other := i + removed; {
	case diff[i][0] == '-' && other < len(diff) && diff[other][0] == '+':
		return diff[other][1:]
	case diff[i][0] == '+' && i-removed >= start && diff[i-removed][0] == '-':
		return diff[i-removed][1:]
	}
	return ""
}

// changedObject is an object with the statements that no other section has.
type changedObject struct {
	ObjectChange
	manifest   string
	statements []statement
}

func (w writer) changedObjects() (objects []*changedObject) {
	for _, m := range w.Manifests {
		for _, o := range m.Objects {
			changed := &changedObject{ObjectChange: o, manifest: m.Name}
			for _, note := range o.Notes {
				changed.statements = append(changed.statements, statement{text: note, identity: note})
			}
			for _, field := range o.Fields {
				s := w.fieldStatement(field)
				isRepeat := s.isMetadata && slices.ContainsFunc(changed.statements, func(other statement) bool { return other.identity == s.identity })
				if !field.Drift && !isRepeat {
					changed.statements = append(changed.statements, s)
				}
			}
			// What an object does comes before how it is labelled.
			slices.SortStableFunc(changed.statements, func(a, b statement) int { return rank(a.isMetadata) - rank(b.isMetadata) })
			objects = append(objects, changed)
		}
	}
	return objects
}

func rank(isLater bool) int {
	if isLater {
		return 1
	}
	return 0
}

// sharedStatement is a change that several objects have in common.
type sharedStatement struct {
	statement
	objects []object.Key
	// manifest is "" if they are of several.
	manifest string
}

// takeShared takes out of the objects the statements that are said once for all of them.
func takeShared(objects []*changedObject) (shared []sharedStatement) {
	type use struct {
		statement
		by *changedObject
	}
	var uses []use
	for _, o := range objects {
		// These point to another section, which names each object.
		o.statements = slices.DeleteFunc(o.statements, func(s statement) bool { return s.identity == schemaNote || s.identity == gainsNote })
		for _, s := range o.statements {
			uses = append(uses, use{s, o})
		}
	}
	taken := map[string]bool{}
	for _, group := range groupBy(uses, func(u use) string { return u.identity }) {
		if len(group) < sharedFrom && (len(group) < 2 || !group[0].isMetadata) {
			continue
		}
		one := sharedStatement{statement: group[0].statement, manifest: group[0].by.manifest}
		for _, u := range group {
			one.objects = append(one.objects, u.by.Object)
			if u.by.manifest != one.manifest {
				one.manifest = ""
			}
		}
		shared, taken[one.identity] = append(shared, one), true
	}
	for _, o := range objects {
		o.statements = slices.DeleteFunc(o.statements, func(s statement) bool { return taken[s.identity] })
	}
	slices.SortStableFunc(shared, func(a, b sharedStatement) int { return rank(a.isMetadata) - rank(b.isMetadata) })
	return shared
}

func (w writer) addShared(s *section, shared []sharedStatement, manifest string) {
	shared = slices.DeleteFunc(slices.Clone(shared), func(one sharedStatement) bool { return one.manifest != manifest })
	shown, left := first(shared, max(w.limits.objects, 3*w.limits.names))
	for _, one := range shown {
		if one.isMetadata {
			s.addf(0, "%s (%s)", one.text, plural(len(one.objects), "object"))
		} else {
			s.addf(0, "%s: %s", plural(len(one.objects), "object"), list(shortAll(one.objects), w.limits.names))
			s.addf(1, "%s", one.text)
		}
		s.addDiff(2, one.diff)
	}
	s.addMore(0, left, "shared change")
}

// manifests returns a section for each manifest that changes, and one for the changes that span several.
func (w writer) manifests() (sections []section) {
	objects := w.changedObjects()
	shared := takeShared(objects)
	byManifest := map[string][]*changedObject{}
	for _, o := range objects {
		byManifest[o.manifest] = append(byManifest[o.manifest], o)
	}
	shown, left := first(w.Manifests, max(w.limits.entries, 20))
	for _, m := range shown {
		s := section{heading: fmt.Sprintf("Manifest %s%s", m.Name, countObjects(m.Objects)), folded: true}
		for _, source := range m.Sources {
			s.addf(0, "%s", describeSource(source))
		}
		w.addEntries(&s, m.Notes, "note")
		w.addImages(&s, m.Objects)
		w.addNames(&s, "restart", m.Objects, func(o ObjectChange) bool { return o.Restart })
		w.addNames(&s, "create", m.Objects, func(o ObjectChange) bool { return o.Action == Create && !o.Hook })
		w.addNames(&s, "add the hooks", m.Objects, func(o ObjectChange) bool { return o.Action == Create && o.Hook && !w.brief })
		w.addObjects(&s, byManifest[m.Name])
		w.addShared(&s, shared, m.Name)
		sections = append(sections, s)
	}
	rest := section{heading: "Across manifests", folded: true}
	w.addShared(&rest, shared, "")
	rest.addMore(0, left, "manifest")
	return append(sections, rest)
}

func countObjects(objects []ObjectChange) string {
	count := 0
	for _, o := range objects {
		count += rank(!o.Hook)
	}
	if count == 0 {
		return ""
	}
	return " (" + plural(count, "object") + " written)"
}

// describeSource reads a chart's source, which is "NAME VERSION DIGEST", and a manifest's, which is "[ARTIFACT, ]SETTINGS".
func describeSource(source SourceChange) string {
	if source.Release == "" {
		artifact := func(text string) string { return text[:max(strings.LastIndex(text, ", "), 0)] }
		switch before, after := artifact(source.Before), artifact(source.After); before {
		case after:
			return "its settings or tests in tazuna.yaml change"
		case "":
			return "artifact " + after
		default:
			return "artifact " + before + " -> " + cmp.Or(after, "none")
		}
	}
	chart := func(text string) string { return text[:max(strings.LastIndex(text, " "), 0)] }
	before, after := chart(source.Before), chart(source.After)
	name, _, _ := strings.Cut(before, " ")
	switch before {
	case "":
		return fmt.Sprintf("release %s: chart %s", source.Release, after)
	case after:
		return fmt.Sprintf("release %s: chart %s has other files under the same version", source.Release, after)
	}
	return fmt.Sprintf("release %s: chart %s -> %s", source.Release, before, strings.TrimPrefix(after, name+" "))
}

// addImages says each change of image once, however many containers have it.
func (w writer) addImages(s *section, objects []ObjectChange) {
	type use struct {
		ImageChange
		by object.Key
	}
	var uses []use
	for _, o := range objects {
		for _, image := range o.Images {
			uses = append(uses, use{image, o.Object})
		}
	}
	shown, left := first(groupBy(uses, func(u use) [2]string { return [2]string{u.Before, u.After} }), w.limits.entries)
	for _, group := range shown {
		var keys []object.Key
		for _, u := range group {
			keys = append(keys, u.by)
		}
		text := "image " + strings.TrimPrefix(group[0].Before+" -> ", " -> ") + group[0].After
		if !w.brief {
			text += ", in " + list(shortAll(slices.Compact(keys)), min(w.limits.names, 2))
		}
		s.addf(0, "%s", text)
	}
	s.addMore(0, left, "image")
}

// addNames names the chosen objects, or counts them by kind if there are too many.
func (w writer) addNames(s *section, verb string, objects []ObjectChange, isChosen func(ObjectChange) bool) {
	var keys []object.Key
	for _, o := range objects {
		if isChosen(o) {
			keys = append(keys, o.Object)
		}
	}
	switch {
	case len(keys) == 0:
	case len(keys) > 2*w.limits.names || w.brief && len(keys) > 10:
		s.addf(0, "%s %s", verb, byKind(keys))
	default:
		for line := range slices.Chunk(shortAll(keys), 3) {
			s.addf(0, "%s %s", verb, strings.Join(line, ", "))
		}
	}
}

// addObjects lists what is particular to each object. Those with only labels and annotations come last.
func (w writer) addObjects(s *section, objects []*changedObject) {
	objects = slices.DeleteFunc(slices.Clone(objects), func(o *changedObject) bool { return len(o.statements) == 0 })
	slices.SortStableFunc(objects, func(a, b *changedObject) int {
		return rank(a.statements[0].isMetadata) - rank(b.statements[0].isMetadata)
	})
	shown, left := first(objects, w.limits.objects)
	for _, o := range shown {
		name := short(o.Object)
		if o.Hook {
			name += " (hook)"
		}
		s.addf(0, "%s", name)
		s.addStatements(1, o.statements, w.limits.statements)
	}
	if left > 0 {
		changes := 0
		for _, o := range objects[len(shown):] {
			changes += len(o.statements)
		}
		s.addf(0, "... and %s in %s", plural(changes, "change"), plural(left, moreIf(len(shown) > 0)+"object"))
	}
}
