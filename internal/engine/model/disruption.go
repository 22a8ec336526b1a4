package model

// Disruption is what a change does to something that is running.
type Disruption string

// The kinds of Disruption.
const (
	InPlace  Disruption = ""
	Restart  Disruption = "restart"
	Recreate Disruption = "recreate"
	Delete   Disruption = "delete"
	Release  Disruption = "release"
	Hook     Disruption = "hook"
)
