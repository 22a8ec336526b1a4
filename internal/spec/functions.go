package spec

import (
	"fmt"
	"text/template"
)

// functions returns the two state functions, and limited versions of the built-ins that make strings.
// The limit on output is not enough, because a loop can keep doubling a variable that it never prints.
func (r *rendering) functions() template.FuncMap {
	functions := template.FuncMap{
		"tfstate":     func(source, address string) string { return r.state(source, address, false) },
		"tfstateJSON": func(source, address string) string { return r.state(source, address, true) },
		"printf": func(format string, args ...any) (string, error) {
			return r.build(func() string { return fmt.Sprintf(format, args...) }, "printf", format, args)
		},
	}
	for name, builtIn := range map[string]func(...any) string{
		"print": fmt.Sprint, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	} {
		functions[name] = func(args ...any) (string, error) {
			return r.build(func() string { return builtIn(args...) }, name, args)
		}
	}
	return functions
}

// build calls one of the functions that make strings, within the limits.
func (r *rendering) build(produce func() string, name string, args ...any) (string, error) {
	if err := r.budget.Forecast(name, args...); err != nil {
		return "", err
	}
	text := produce()
	return text, r.budget.Spend(len(text))
}
