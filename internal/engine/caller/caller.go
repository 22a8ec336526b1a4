// Package caller identifies the Terraform command that started this process. One command starts the provider
// several times: once for its plan, again for its apply, and once for each provider block.
package caller

import (
	"fmt"
	"os"
)

// ID is the same in all the processes of one command, and differs for any other. It is "" if that cannot be told.
func ID() string {
	// Without this variable of the plugin protocol, a debugger or a test started the provider, and serves many commands.
	if os.Getenv("TF_PLUGIN_MAGIC_COOKIE") == "" {
		return ""
	}
	// A process ID alone would not do: in a container, each run has the same one.
	pid := os.Getppid()
	started, err := startTime(pid)
	if err != nil {
		return ""
	}
	return fmt.Sprint(pid, " ", started)
}
