package render

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"

	"github.com/davecgh/go-spew/spew"
)

// deepPrinter prints the same for equal values in any process.
var deepPrinter = spew.ConfigState{SortKeys: true, SpewKeys: true, DisableMethods: true, DisablePointerAddresses: true, DisableCapacities: true}

// DeepDigest covers the types of values and all their fields, the unexported ones too, so a field that is added later
// is covered with no edit here. It is not keyed: if the values hold a secret, do not show or store it in clear.
func DeepDigest(values ...any) string {
	hash := sha256.New()
	buffered := bufio.NewWriter(hash)
	deepPrinter.Fdump(buffered, values...)
	_ = buffered.Flush() // A hash takes every write.
	return hex.EncodeToString(hash.Sum(nil))
}
