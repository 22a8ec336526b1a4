package report

import "fmt"

// Topic is the heading of a warning.
type Topic string

// The topics of warnings.
const (
	Input       Topic = "Check the stack's input"
	Changes     Topic = "Objects will be deleted, released, adopted or recreated"
	Generated   Topic = "Generated values are kept or replaced"
	Unknown     Topic = "Some manifests cannot be shown until apply"
	Server      Topic = "The API server has warnings"
	Unchecked   Topic = "Some checks could not be made"
	LeftBehind  Topic = "Objects were left in the cluster"
	Records     Topic = "Check the stack's records in the cluster"
	FailedJobs  Topic = "Jobs have failed"
	Suspended   Topic = "Manifests are suspended"
	Held        Topic = "CRDs are not taken back past a stored version"
	Rebuild     Topic = "The cluster was rebuilt"
	CacheNeeded Topic = "The apply needs this plan's cache_dir"
	Output      Topic = "A report could not be written"
)

// Line is one line of a warning. Code that has to stay pure returns these, and needs no Report.
type Line struct {
	Topic Topic
	Text  string
}

// Linef formats a Line.
func Linef(topic Topic, format string, arguments ...any) Line {
	return Line{Topic: topic, Text: fmt.Sprintf(format, arguments...)}
}

// SecretsHidden tells a user who may not read Secrets what their plan misses.
var SecretsHidden = Line{
	Topic: Unchecked,
	Text: "Secrets may not be read, so changes to secret values and drift in the objects that hold them are not shown. " +
		"An apply of other changes makes these too; for these alone, plan as a user who may read Secrets.",
}
