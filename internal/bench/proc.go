package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
)

// processorTime is what processes have used so far. It is 0 where there is no /proc.
func processorTime(pids []int) (used time.Duration) {
	const tick, userField, systemField = 10 * time.Millisecond, 11, 12
	for _, pid := range pids {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		_, afterName, _ := strings.Cut(string(stat), ") ")
		if fields := strings.Fields(afterName); len(fields) > systemField {
			user, _ := strconv.Atoi(fields[userField])
			system, _ := strconv.Atoi(fields[systemField])
			used += time.Duration(user+system) * tick
		}
	}
	return used
}

// awaitIdle waits until processes use under a third of a core, or for a minute. After a write of many CRDs, the API server
// goes on building their caches and its OpenAPI documents, which would be charged to whatever step came next.
func awaitIdle(pids []int) {
	const window = 500 * time.Millisecond
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		before := processorTime(pids)
		time.Sleep(window)
		if processorTime(pids)-before < window/3 {
			return
		}
	}
}

// providerPeak follows a run to its end, and returns the highest high-water
// mark among its providers, of which one runs at a time. It is 0 where there is no /proc.
func providerPeak(run *sandbox.Run) (peak int64) {
	ticker := time.NewTicker(25 * time.Millisecond)
	defer ticker.Stop()
	var statusFile string
	for {
		select {
		case <-run.Done():
			return peak
		case <-ticker.C:
		}
		// A search reads a file for each of Terraform's threads. At every tick, it would slow down what is being timed.
		mark := highWaterMark(statusFile)
		if mark == 0 {
			statusFile = findProviderStatus(run.PID())
			mark = highWaterMark(statusFile)
		}
		peak = max(peak, mark)
	}
}

// findProviderStatus returns the status file of a provider that Terraform has running, or "".
func findProviderStatus(terraform int) string {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", terraform))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // A thread or a child may have just ended.
		for pid := range strings.FieldsSeq(string(children)) {
			if status := "/proc/" + pid + "/status"; strings.HasPrefix(procField(status, "Name"), "terraform-") {
				return status
			}
		}
	}
	return ""
}

// highWaterMark is the most resident bytes that a process has had, or 0 if it has ended.
func highWaterMark(status string) int64 {
	kibibytes, _ := strconv.ParseInt(strings.TrimSuffix(procField(status, "VmHWM"), " kB"), 10, 64)
	return kibibytes << 10
}

// procField returns the value of the first "name: value" line in a file, or "".
func procField(path, name string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
