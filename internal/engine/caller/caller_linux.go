package caller

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// startTime is the boot's ID and the clock ticks since it, from field 22 of /proc/PID/stat.
func startTime(pid int) (string, error) {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	stat, statErr := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err := errors.Join(bootErr, statErr); err != nil {
		return "", err
	}
	// The second field is the program's name in parentheses, and may hold spaces.
	const startField = 22 - 3
	afterName := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(afterName) <= startField {
		return "", fmt.Errorf("process %d has no start time", pid)
	}
	return strings.TrimSpace(string(boot)) + " " + afterName[startField], nil
}
