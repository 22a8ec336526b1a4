package helmfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// authorError is a message that a template passes to fail or required.
type authorError string

func (e authorError) Error() string { return string(e) }

// isBuiltIn lists the functions of text/template that need no guard.
func isBuiltIn(name string) bool {
	return slices.Contains(strings.Fields("and or not len index eq ne lt le gt ge"), name)
}

// newLibrary returns sprig's functions, with those of helmfile and the Tazuna CLI.
func (e *evaluation) newLibrary() template.FuncMap {
	library := sprig.TxtFuncMap()
	library["sprigGet"] = library["get"]
	if derive, ok := library["derivePassword"].(passwordDeriver); ok && e.derived != nil {
		library["derivePassword"] = e.rememberingPasswords(derive)
	}
	maps.Copy(library, template.FuncMap{
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,

		"get": get, "getOrNil": getOrNil, "setValueAtPath": setValueAtPath,
		"keys": sortedKeys, "values": sortedValues,
		"required": required, "fail": func(message string) (string, error) { return "", authorError(message) },
		"toYaml": e.toYAML, "fromYaml": fromYAML, "fromJson": fromJSON,
		"include":  e.include,
		"readFile": e.readFile, "readDir": e.readDir, "readDirEntries": e.readDirEntries,
		"isFile": e.isFile, "isDir": e.isDir,
	})
	maps.Copy(library, template.FuncMap{
		"env": withLine(e, e.getEnv), "requiredEnv": withLine(e, e.requiredEnv), "expandenv": withLine(e, e.expandEnv),
		"fetchSecretValue": withLine(e, e.fetchSecretValue), "expandSecretRefs": withLine(e, e.expandSecretRefs),
		"getHostByName": withLine(e, e.getHostByName),
		"exec":          lineFunction(func(at spec.Position) any { return e.exec(at, "exec") }),
		"envExec":       lineFunction(func(at spec.Position) any { return e.exec(at, "envExec") }),
		"tpl": lineFunction(func(at spec.Position) any {
			return func(text string, data any) (string, error) { return e.tpl(at, text, data) }
		}),
	})
	return library
}

type passwordDeriver = func(counter uint32, kind, password, user, site string) string

// derivation holds the arguments of a call of derivePassword.
type derivation struct {
	counter                    uint32
	kind, password, user, site string
}

// rememberingPasswords derives each password once for all evaluations, as scrypt takes a tenth of a second.
func (e *evaluation) rememberingPasswords(derive passwordDeriver) any {
	return func(counter uint32, kind, password, user, site string) (string, error) {
		return e.derived.Get(e.ctx, derivation{counter, kind, password, user, site}, func() (string, error) {
			return derive(counter, kind, password, user, site), nil
		})
	}
}

// lineFunction makes a template function for the line that calls it, so that the function can name that line.
type lineFunction func(at spec.Position) any

func withLine[In, Out any](e *evaluation, function func(spec.Position, In) Out) lineFunction {
	return func(at spec.Position) any {
		return func(argument In) Out { return function(e.locate(at), argument) }
	}
}

// tplText stands for the file of the text that tpl renders.
const tplText = "the text"

// locate turns a line of tpl's text into the line that calls tpl.
func (e *evaluation) locate(at spec.Position) spec.Position {
	if at.File == tplText {
		return e.tplCall
	}
	return at
}

// get is helmfile's `get PATH [DEFAULT] MAP`, and also sprig's `get MAP KEY`.
func get(first any, rest ...any) (any, error) {
	if fields, ok := asMap(first); ok && len(rest) == 1 {
		if value, found := fields[fmt.Sprint(rest[0])]; found {
			return value, nil
		}
		return "", nil
	}
	path, ok := first.(string)
	if !ok || len(rest) < 1 || len(rest) > 2 {
		return nil, errors.New("write get PATH [DEFAULT] MAP")
	}
	if value, found := lookupPath(rest[len(rest)-1], path); found {
		return value, nil
	}
	if len(rest) == 2 {
		return rest[0], nil
	}
	return nil, fmt.Errorf("%q is not defined, and there is no default", path)
}

func getOrNil(path string, from any) any {
	value, _ := lookupPath(from, path)
	return value
}

// lookupPath tries the path as one key first, because a var's name may hold dots.
func lookupPath(from any, path string) (any, bool) {
	if path == "" {
		return from, true
	}
	if value, found := lookup(from, []string{path}); found {
		return value, true
	}
	return lookup(from, strings.Split(path, "."))
}

func lookup(value any, path []string) (any, bool) {
	for _, key := range path {
		var found bool
		if fields, ok := asMap(value); ok {
			value, found = fields[key]
		} else if data, ok := value.(templateData); ok && key == "Release" && data.release != nil {
			value, found = *data.release, true
		} else if object := reflect.ValueOf(value); object.Kind() == reflect.Struct {
			if field := object.FieldByName(key); field.IsValid() && field.CanInterface() {
				value, found = field.Interface(), true
			}
		}
		if !found {
			return nil, false
		}
	}
	return value, true
}

func setValueAtPath(path string, value any, values map[string]any) (map[string]any, error) {
	keys := strings.Split(path, ".")
	parent, _ := lookup(values, keys[:len(keys)-1])
	fields, ok := parent.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("there is no map to hold %q", path)
	}
	fields[keys[len(keys)-1]] = value
	return values, nil
}

// sortedKeys and sortedValues replace sprig's, whose order changes from run to run.
func sortedKeys(all ...map[string]any) []string {
	keys := []string{}
	for _, fields := range all {
		keys = append(keys, slices.Sorted(maps.Keys(fields))...)
	}
	return keys
}

func sortedValues(fields map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(fields) {
		values = append(values, fields[key])
	}
	return values
}

func required(message string, value any) (any, error) {
	if value == nil || value == "" {
		return nil, authorError(message)
	}
	return value, nil
}

func (e *evaluation) toYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	collection := reflect.ValueOf(value)
	isCollection := collection.Kind() == reflect.Map || collection.Kind() == reflect.Slice
	e.wroteBlock = isCollection && collection.Len() > 0
	return strings.TrimSuffix(string(text), "\n"), err
}

// fromYAML and fromJSON report bad text under the key Error, as Helm's do.
func fromYAML(text string) any {
	documents, err := output{text: []byte(text), start: spec.Position{Line: 1}}.documents(ignoreWarning)
	if err != nil {
		return map[string]any{"Error": faultsOf(err)[0].Message}
	}
	if len(documents) == 0 {
		return map[string]any{}
	}
	return documents[0].value()
}

func fromJSON(text string) any {
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return map[string]any{"Error": err.Error()}
	}
	return value
}

// tpl reports a failure at its own call, since the text has no file.
func (e *evaluation) tpl(call spec.Position, text string, data any) (string, error) {
	outer := e.tplCall
	defer func() { e.tplCall = outer }()
	e.tplCall = e.locate(call)
	at := spec.Position{File: tplText, Line: 1}
	out, err := e.run(source{text: text, at: at}, e.frame.scope, data)
	if err != nil {
		if limit, ok := errors.AsType[limitError](err); ok {
			return "", limit
		}
		return "", errors.New(templateFailure(err, at).Error())
	}
	return string(out.text), nil
}

func (e *evaluation) include(name string, data any) (string, error) {
	if e.frame.set.Lookup(name) == nil {
		return "", fmt.Errorf("neither this file nor a _*.tpl file beside it defines %q", name)
	}
	out, err := e.call(*e.frame, name, data)
	if err != nil {
		return "", templateFailure(err, spec.Position{File: name})
	}
	return string(out.text), nil
}

func (e *evaluation) readFile(name string) (string, error) {
	content, err := e.files.read(resolve(e.frame.dir, name))
	return string(content), err
}

// dirEntry is what a template sees of a directory entry: nothing that differs
// from one checkout to the next.
type dirEntry struct {
	Name  string
	IsDir bool
}

func (e *evaluation) readDirEntries(name string) ([]dirEntry, error) {
	entries, err := e.files.list(resolve(e.frame.dir, name))
	listed := make([]dirEntry, len(entries))
	for i, entry := range entries {
		listed[i] = dirEntry{Name: entry.Name(), IsDir: entry.IsDir()}
	}
	return listed, err
}

func (e *evaluation) readDir(name string) (files []string, err error) {
	entries, err := e.readDirEntries(name)
	for _, entry := range entries {
		if !entry.IsDir {
			files = append(files, path.Join(name, entry.Name))
		}
	}
	return files, err
}

func (e *evaluation) isFile(name string) (bool, error) { return e.exists(name, false) }
func (e *evaluation) isDir(name string) (bool, error)  { return e.exists(name, true) }

func (e *evaluation) exists(name string, dir bool) (bool, error) {
	info, err := e.files.stat(resolve(e.frame.dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && info.IsDir() == dir, err
}
