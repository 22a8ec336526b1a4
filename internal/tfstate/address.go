package tfstate

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Address names a root output or an attribute of a resource instance, and a
// path into its value.
type Address struct {
	// output is empty for a resource.
	output string
	// resource is such as module.edge.dns_zone.main, and index is "" or such as [0] or ["eu"].
	resource, index string
	path            []step
}

// step is .name, ["name"] or [number].
type step struct {
	name              string
	bracketed, number bool
}

func (s step) String() string {
	switch {
	case s.number:
		return "[" + s.name + "]"
	case s.bracketed:
		return "[" + strconv.Quote(s.name) + "]"
	}
	return "." + s.name
}

// String returns the address in its canonical spelling.
func (a Address) String() string {
	text := a.resource + a.index
	if a.output != "" {
		text = "output." + a.output
	}
	return text + joinSteps(a.path)
}

func joinSteps(steps []step) string {
	var out strings.Builder
	for _, s := range steps {
		out.WriteString(s.String())
	}
	return out.String()
}

// ParseAddress parses an address such as output.zones[1] or
// module.edge["eu"].data.dns_zone.main.id.
func ParseAddress(text string) (Address, error) {
	steps, err := scanSteps("." + text)
	var address Address
	if err == nil {
		address, err = addressOf(steps)
	}
	if err != nil {
		return Address{}, fmt.Errorf("tfstate address %q: %w; write output.NAME or [module.NAME.][data.]TYPE.NAME.ATTRIBUTE", text, err)
	}
	return address, nil
}

func scanSteps(text string) (steps []step, err error) {
	for rest := text; rest != ""; {
		next, after, err := scanStep(rest)
		if err != nil {
			return nil, fmt.Errorf("%w at character %d", err, max(1, len(text)-len(rest)))
		}
		steps, rest = append(steps, next), after
	}
	return steps, nil
}

func scanStep(text string) (next step, rest string, err error) {
	const digits = "0123456789"
	body := text[1:]
	switch {
	case text[0] == '.':
		rest = strings.TrimLeft(body, digits+"_-abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
		if rest == body {
			return step{}, "", errors.New("a name is missing")
		}
		return step{name: body[:len(body)-len(rest)]}, rest, nil
	case text[0] != '[':
		return step{}, "", errors.New(`"." or "[" is missing`)
	case strings.HasPrefix(body, `"`):
		quoted, err := strconv.QuotedPrefix(body)
		if err != nil {
			return step{}, "", errors.New("a quoted key is malformed")
		}
		name, _ := strconv.Unquote(quoted) // QuotedPrefix checked it
		next, rest = step{name: name, bracketed: true}, body[len(quoted):]
	default:
		rest = strings.TrimLeft(body, digits)
		n, err := strconv.Atoi(body[:len(body)-len(rest)])
		if err != nil {
			return step{}, "", errors.New("an index is neither a number from 0 nor a key in double quotes")
		}
		next = step{name: strconv.Itoa(n), bracketed: true, number: true}
	}
	rest, closed := strings.CutPrefix(rest, "]")
	if !closed {
		return step{}, "", errors.New(`an index has no "]"`)
	}
	return next, rest, nil
}

func addressOf(steps []step) (Address, error) {
	isName := func(i int) bool { return i < len(steps) && !steps[i].bracketed }
	isIndex := func(i int) bool { return i < len(steps) && steps[i].bracketed }
	if steps[0].name == "output" {
		if !isName(1) {
			return Address{}, errors.New("the output's name is missing")
		}
		return Address{output: steps[1].name, path: steps[2:]}, nil
	}
	at := 0
	for isName(at) && steps[at].name == "module" && isName(at+1) {
		if at += 2; isIndex(at) {
			at++
		}
	}
	if isName(at) && steps[at].name == "data" {
		at++
	}
	if !isName(at) || !isName(at+1) {
		return Address{}, errors.New("a resource's type and name are missing")
	}
	at += 2
	address := Address{resource: joinSteps(steps[:at])[1:]}
	if isIndex(at) {
		address.index = steps[at].String()
		at++
	}
	if !isName(at) {
		return Address{}, errors.New("an attribute's name is missing")
	}
	address.path = steps[at:]
	return address, nil
}
