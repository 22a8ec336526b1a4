package report

// The topics of the account of a change. Each has one Line, which is a whole text that is safe to show as it is.
const (
	// Account is all of it.
	Account Topic = "Review this change"
	// Buried is the part that Terraform's own diff hides or buries.
	Buried Topic = "What the attributes hide or bury"
)
