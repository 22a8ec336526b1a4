package sandbox

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

// KillProviders sends SIGKILL to the command's children and leaves the command itself running, as the OOM killer might.
func (r *Run) KillProviders() error {
	table, err := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=").Output()
	if err != nil {
		return fmt.Errorf("listing processes: %w", err)
	}
	for line := range strings.Lines(string(table)) {
		var pid, parent int
		if _, err := fmt.Sscan(line, &pid, &parent); err == nil && parent == r.PID() {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have just exited.
		}
	}
	return nil
}

var privateField = regexp.MustCompile(`,\s*"private": "[^"]*"`)

// DropPrivateState removes every resource's private state, as Terraform does to one whose provider dies in an update.
func (tf *Terraform) DropPrivateState() error {
	text, err := tf.State()
	if err != nil {
		return err
	}
	if text = privateField.ReplaceAllString(text, ""); !json.Valid([]byte(text)) {
		return fmt.Errorf("the state file is not JSON: %s", text)
	}
	return tf.SetState(text)
}

// SetState replaces the state file.
func (tf *Terraform) SetState(text string) error {
	return os.WriteFile(filepath.Join(tf.Dir, "terraform.tfstate"), []byte(text), 0o600)
}
