package main

// heapBallast is never touched, so it takes no real memory, but it counts as live heap. Without it, Go collects garbage at
// 4 MB and at every doubling, which a process as short as a plan pays for. With it, a peak is at most 32 MB higher.
// The runtime has no setting for this: https://github.com/golang/go/issues/23044
var heapBallast = make([]byte, 32<<20)
