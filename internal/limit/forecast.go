package limit

import (
	"math"
	"strings"
)

// Forecast refuses, before it is made, a call that would build a huge result
// from small arguments. function is its name in Sprig or text/template, and
// the variadic arguments come last, as one slice.
func (b *Budget) Forecast(function string, arguments ...any) error {
	bytes, items := forecast(function, arguments)
	if err := b.check("the result of "+function, capped(bytes), b.limits.Bytes, "bytes"); err != nil {
		return err
	}
	return b.check("the result of "+function, capped(items), b.limits.Items, "items")
}

// capped converts a product that may not fit an int.
func capped(amount float64) int { return int(min(amount, math.MaxInt32)) }

func forecast(function string, arguments []any) (bytes, items float64) {
	number := func(i int) float64 { n, _ := arguments[i].(int); return float64(n) }
	text := func(i int) string { s, _ := arguments[i].(string); return s }
	list := func(i int) []any { l, _ := arguments[i].([]any); return l }
	switch function {
	case "repeat":
		return number(0) * float64(len(text(1))), 0
	case "indent", "nindent":
		return number(0) * float64(strings.Count(text(1), "\n")+1), 0
	case "replace":
		return float64(strings.Count(text(2), text(0))) * float64(len(text(1))), 0
	case "printf":
		return formattedSize(text(0), list(1)), 0
	case "print", "println", "cat", "html", "js", "urlquery":
		total, _ := textLengths(list(0))
		return total, 0
	case "until":
		return 0, math.Abs(number(0))
	case "untilStep":
		return 0, sequenceLength(number(0), number(2), number(1))
	case "seq":
		switch bounds, _ := arguments[0].([]int); len(bounds) {
		case 1:
			return 0, math.Abs(float64(bounds[0]))
		case 2:
			return 0, sequenceLength(float64(bounds[0]), 1, float64(bounds[1]))
		case 3:
			return 0, sequenceLength(float64(bounds[0]), float64(bounds[1]), float64(bounds[2]))
		}
	}
	return 0, 0
}

func sequenceLength(start, step, end float64) float64 {
	if step == 0 {
		return 0
	}
	return math.Abs((end - start) / step)
}

func textLengths(values []any) (total, longest float64) {
	for _, value := range values {
		text, _ := value.(string)
		total, longest = total+float64(len(text)), max(longest, float64(len(text)))
	}
	return total, longest
}

// formattedSize estimates printf's result from above. A verb may pad to its
// width, and one with an index, as in %[1]s, may repeat the longest argument.
func formattedSize(format string, arguments []any) float64 {
	const widest = 1_000_000 // fmt refuses a greater width.
	total, longest := textLengths(arguments)
	size := float64(len(format)) + total
	for _, verb := range strings.Split(format, "%")[1:] {
		flags := verb[:len(verb)-len(strings.TrimLeft(verb, "+-# .*[]0123456789"))]
		if strings.Contains(flags, "[") {
			size += longest
		}
		if strings.Contains(flags, "*") {
			size += widest
		}
		for digits := range strings.FieldsFuncSeq(flags, func(r rune) bool { return r < '0' || r > '9' }) {
			size += min(math.Pow10(len(digits)), widest)
		}
	}
	return size
}
