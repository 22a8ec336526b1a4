package caller

import (
	"fmt"

	"golang.org/x/sys/unix"
)

func startTime(pid int) (string, error) {
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return "", err
	}
	return fmt.Sprint(process.Proc.P_starttime.Nano()), nil
}
