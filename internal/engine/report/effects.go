package report

// The topics of warnings about what a write does to one object.
const (
	Effects      Topic = "Some changes reach further, or less far, than the plan shows"
	NotAsPlanned Topic = "Some objects differ from the plan"
	Contested    Topic = "Others have changed fields that the stack sets"
)
