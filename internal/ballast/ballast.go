// Package ballast puts off garbage collection in a short process. Go collects at 4 MB and at every doubling,
// and has no setting for a larger first heap: https://github.com/golang/go/issues/23044
//
// It imports almost nothing, so that it is initialised before the libraries, whose own start would take several collections.
package ballast

// Bytes is never touched, so it takes no real memory, but it counts as live heap. A peak is at most its size higher.
var Bytes = make([]byte, 32<<20)
