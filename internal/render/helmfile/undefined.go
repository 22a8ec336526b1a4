package helmfile

import (
	"encoding/base64"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// helmfile stops at a name that is not defined, and the Tazuna CLI takes it as
// empty. Files of both kinds must render, so such a name is empty here, with two
// exceptions: the helmfile defines it later, or its "<no value>" would be used.

// noValue is what text/template prints for nil, and noValueInFormat what printf does.
const (
	noValue         = "<no value>"
	noValueInFormat = "%!s(<nil>)"
)

// undefinedNames is what an evaluation has seen of names that are undefined or null.
type undefinedNames struct {
	// mapPaths and readUndefined are about the template that is running.
	mapPaths      mapPaths
	readUndefined bool
	// watchesKeyReads is set while a document for helmfile 0.x is rendered.
	watchesKeyReads bool
	// failedReads are those of the helmfile that is loading, by line and path.
	failedReads map[string]failedRead
	// earlyReads are the lines that have been refused for such a read.
	earlyReads      []spec.Position
	undefinedPrints []undefinedPrint
	printedNulls    []printSite
	// undefinedVars are the faults that one more var would mend.
	undefinedVars []*failure
}

// fieldRead is a place where a template selects fields, such as .Values.tls.enabled.
type fieldRead struct {
	at     spec.Position
	fields []string
	// fallback is the literal that default gives in its place, if any.
	fallback *string
	// byKey marks a read through a function such as get, which may ask for what is undefined.
	byKey bool
}

// valuePath is a place in the values of a template.
type valuePath struct {
	keys []string
	// inEnvironment means under .Environment.Values, rather than .Values.
	inEnvironment bool
}

func (p valuePath) child(key string) valuePath {
	return valuePath{keys: append(slices.Clone(p.keys), key), inEnvironment: p.inEnvironment}
}

// failedRead is a fieldRead that found nothing at a path.
type failedRead struct {
	fieldRead
	path valuePath
	// rest are the fields that follow the one that is missing.
	rest []string
}

// mapPaths knows each map of a template's values by its address. A read can then
// be traced back to .Values through any variable, with block or definition.
type mapPaths map[any]valuePath

func (m mapPaths) add(values map[string]any, path valuePath) {
	m[reflect.ValueOf(values).UnsafePointer()] = path
	for key, value := range values {
		if inner, isMap := value.(map[string]any); isMap {
			m.add(inner, path.child(key))
		}
	}
}

// noteRead runs just before a template selects fields of a value.
func (e *evaluation) noteRead(index int, value any) {
	read := e.fieldReads[index]
	if read.byKey && !e.watchesKeyReads {
		return
	}
	for i, field := range read.fields {
		next, found := lookup(value, []string{field})
		if fields, isMap := value.(map[string]any); isMap && !found {
			e.readUndefined = e.readUndefined || !read.byKey
			if path, known := e.mapPaths[reflect.ValueOf(fields).UnsafePointer()]; known {
				read.at = e.locate(read.at)
				path = path.child(field)
				e.failedReads[read.at.String()+" "+strings.Join(path.keys, ".")] = failedRead{fieldRead: read, path: path, rest: read.fields[i+1:]}
			}
		}
		if value = next; !found {
			return
		}
	}
}

// readsAnsweredBy returns the failed reads that would have found something else in other values.
func (e *evaluation) readsAnsweredBy(other templateData) (answered []failedRead) {
	for _, key := range slices.Sorted(maps.Keys(e.failedReads)) {
		read, values := e.failedReads[key], other.Values
		if read.path.inEnvironment {
			values = other.Environment.Values
		}
		value, _ := lookup(values, read.path.keys)
		if read.byKey {
			value, _ = lookup(value, read.rest)
		}
		defaultIsRight := read.fallback != nil && *read.fallback == fmt.Sprint(value)
		if value != nil && !defaultIsRight {
			answered = append(answered, read)
		}
	}
	return answered
}

func (r failedRead) name() string { return strings.Join(r.path.keys, ".") }

// refuseEarlyReads reports the values that were read while a helmfile was
// loading, before it defined them. It says whether there was one.
func (e *evaluation) refuseEarlyReads(final templateData, path string, isRoot bool) (found bool) {
	otherWay := ""
	if isRoot && !strings.HasSuffix(path, templateSuffix) {
		otherWay = "; or, to render it as helmfile 0.x did, point the manifest at a new file that holds helmfiles: [" + filepath.Base(path) + "]"
	}
	for _, read := range e.readsAnsweredBy(final) {
		found, e.earlyReads = true, append(e.earlyReads, read.at)
		e.refuse(read.at, "%q is read here before it is defined: a template sees only the values of earlier documents, "+
			"so define it in a document of its own, and end that with a line of ---%s", read.name(), otherWay)
	}
	return found
}

func (e *evaluation) isUndefinedVar(fault spec.Fault) bool {
	return slices.ContainsFunc(e.undefinedVars, func(f *failure) bool { return f.Fault == fault })
}

// printSite is an action that prints.
type printSite struct {
	at         spec.Position
	expression string
	yaml       bool
}

// printable runs on whatever an action is about to print.
func (e *evaluation) printable(index int, value any) any {
	site := e.prints[index]
	e.frame.out.line, e.frame.out.blockNext = site.at.Line, site.yaml && e.wroteBlock
	if text, _ := value.(string); value != nil && !strings.Contains(text, noValueInFormat) {
		return value
	}
	if !e.readUndefined {
		// A null prints as it does in helmfile, and checkPrintedNulls follows it to the objects.
		if site.at = e.locate(site.at); !slices.Contains(e.printedNulls, site) {
			e.printedNulls = append(e.printedNulls, site)
		}
		return value
	}
	e.undefinedPrints = append(e.undefinedPrints, undefinedPrint{site: site, at: e.locate(site.at), values: e.frame.data.Values})
	marker := fmt.Sprintf("<no value %d>", len(e.undefinedPrints)-1)
	if !e.frame.checksMarkers {
		e.refuseMarkers(marker)
	}
	return marker
}

// undefinedPrint is an undefined name that a template printed. The output holds
// a marker with its index, so that it is an error only where it would be used.
type undefinedPrint struct {
	site printSite
	// at is the line in a file, which differs from the site's in the text of tpl.
	at     spec.Position
	values map[string]any
}

var undefinedMarker = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<no value (\d+)>`) })

// refuseMarkers reports each undefined name whose marker is in a text, and says whether there was one.
func (e *evaluation) refuseMarkers(text string) (found bool) {
	if len(e.undefinedPrints) == 0 {
		return false
	}
	for _, match := range undefinedMarker().FindAllStringSubmatch(text, -1) {
		if index, err := strconv.Atoi(match[1]); err == nil && index < len(e.undefinedPrints) {
			e.refuseUndefinedPrint(e.undefinedPrints[index])
			found = true
		}
	}
	return found
}

func (e *evaluation) refuseMarkersIn(value any) {
	if len(e.undefinedPrints) == 0 {
		return
	}
	for _, text := range textsIn(value) {
		e.refuseMarkers(text)
	}
}

// nameUndefinedCauses reports the undefined name behind each fault that quotes a marker or is on a marker's line.
func (e *evaluation) nameUndefinedCauses() {
	for _, fault := range slices.Clone(e.faults) {
		e.refuseMarkers(fault.Message)
	}
	for _, printed := range e.undefinedPrints {
		if slices.ContainsFunc(e.faults, func(fault spec.Fault) bool { return fault.At == printed.at }) {
			e.refuseUndefinedPrint(printed)
		}
	}
	if len(e.undefinedPrints) > 0 {
		e.faults = slices.DeleteFunc(e.faults, func(fault spec.Fault) bool {
			saidAlready := e.isUndefinedVar(fault) && slices.Contains(e.earlyReads, fault.At)
			return saidAlready || undefinedMarker().MatchString(fault.Message)
		})
	}
}

func (e *evaluation) refuseUndefinedPrint(printed undefinedPrint) {
	paths, hint := e.undefinedOnLine(printed.site.at, printed.values)
	f := failAt(printed.at, "{{ %s }} would print %s: define the var, or give it a default%s",
		printed.site.expression, noValue, hint)
	f.undefined = paths
	if !slices.ContainsFunc(e.undefinedVars, func(other *failure) bool { return other.Fault == f.Fault }) {
		e.undefinedVars = append(e.undefinedVars, f)
	}
	e.refuse(f.At, "%s", f.Message)
}

// undefinedOnLine lists the paths that a line reads and values lacks, with words for the end of a message.
func (e *evaluation) undefinedOnLine(at spec.Position, values map[string]any) (paths [][]string, hint string) {
	for _, path := range e.reads.byLine[at] {
		if _, found := lookup(values, path); !found {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return nil, ""
	}
	return paths, fmt.Sprintf(" (%q is not among the vars or the helmfile's values%s)",
		strings.Join(paths[0], "."), suggestion(paths[0][0], slices.Sorted(maps.Keys(values))))
}

func holdsNoValue(text string) bool {
	return strings.Contains(text, noValue) || strings.Contains(text, noValueInFormat)
}

// printedNullsIn says which of a release's values hold a printed null, or returns "" if none does.
func (e *evaluation) printedNullsIn(values map[string]any) string {
	if len(e.printedNulls) == 0 {
		return ""
	}
	var paths, sites []string
	for path, text := range textsIn(values) {
		if holdsNoValue(text) {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return ""
	}
	const maxSites = 3
	for _, site := range e.printedNulls[max(len(e.printedNulls)-maxSites, 0):] {
		sites = append(sites, fmt.Sprintf("{{ %s }} at %s", site.expression, site.at))
	}
	return fmt.Sprintf("the value %s holds %s, as a null is printed by %s; give it a default, or print it with toYaml",
		strings.Join(paths, ", "), noValue, strings.Join(sites, " or "))
}

// checkPrintedNulls refuses an object that a printed null has reached. Helm removes
// the plain text, and a chart may test or escape it, so anything else is a warning.
func (j *job) checkPrintedNulls() error {
	if j.printedNulls == "" {
		return nil
	}
	for _, item := range j.output.Items {
		for path, text := range textsIn(map[string]any(item.Object)) {
			decoded, _ := base64.StdEncoding.DecodeString(text) // Most text is not base64.
			if holdsNoValue(text) || holdsNoValue(string(decoded)) {
				return fmt.Errorf("%s of %s would hold the text %s: %s", path, item.Object.Key(), noValue, j.printedNulls)
			}
		}
	}
	j.output.Warnings = append(j.output.Warnings, j.printedNulls)
	return nil
}
