package ballast

import (
	"runtime"
	"syscall"
)

// Until it first collects, the process takes new memory for all that it allocates, at the cost of a page fault for each 4 KiB.
// So a block of that size is marked for huge pages and then freed, and the heap grows into it. That halves the faults of a start.
// Where the kernel has no huge pages to give, nothing changes.
func init() {
	_ = syscall.Madvise(make([]byte, len(Bytes)), syscall.MADV_HUGEPAGE)
	runtime.GC()
}
