package spec

import (
	"fmt"
	"strings"
	"text/template"
)

// functions returns the two state functions, and the built-ins that make
// strings, bounded: a loop could otherwise double a variable without writing it.
func (r *rendering) functions() template.FuncMap {
	functions := template.FuncMap{
		"tfstate":     func(source, address string) string { return r.state(source, address, false) },
		"tfstateJSON": func(source, address string) string { return r.state(source, address, true) },
		"printf": func(format string, args ...any) (string, error) {
			return r.build(formattedSize(format, args), func() string { return fmt.Sprintf(format, args...) })
		},
	}
	for name, builtIn := range map[string]func(...any) string{
		"print": fmt.Sprint, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	} {
		functions[name] = func(args ...any) (string, error) {
			return r.build(longestText(args)*len(args), func() string { return builtIn(args...) })
		}
	}
	return functions
}

func (r *rendering) build(estimate int, produce func() string) (string, error) {
	if estimate > maxTemplateBytes-r.built {
		r.stop = fmt.Errorf("the template passes the limit of %d MiB of intermediate text", maxTemplateBytes>>20)
		return "", r.stop
	}
	text := produce()
	r.built += len(text)
	return text, nil
}

func longestText(args []any) int {
	longest := 0
	for _, arg := range args {
		text, _ := arg.(string)
		longest = max(longest, len(text))
	}
	return longest
}

// formattedSize estimates printf's result from above: any verb may repeat the
// longest argument, or pad to its width.
func formattedSize(format string, args []any) int {
	const widest = 1_000_000 // fmt refuses more
	size, longest := len(format), longestText(args)
	for _, verb := range strings.Split(format, "%")[1:] {
		size += longest
		flags := verb[:len(verb)-len(strings.TrimLeft(verb, "+-# .*[]0123456789"))]
		if strings.Contains(flags, "*") || len(flags) > 4 {
			size += widest
		} else if flags != "" {
			size += 10_000
		}
		if size > maxTemplateBytes {
			break
		}
	}
	return size
}
