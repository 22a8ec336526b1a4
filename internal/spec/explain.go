package spec

// ExplainSyntax returns the line and the cause of a syntax error in one YAML document, or 0 if it
// has none. It quotes nothing of the text.
func ExplainSyntax(document []byte) (line int, cause string) {
	if _, err := documents(document); err != nil {
		line, cause = explain(document, err)
		return max(line, 1), cause
	}
	return 0, ""
}
