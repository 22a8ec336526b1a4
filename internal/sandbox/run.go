package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Run is a command in flight, in a process group of its own.
type Run struct {
	process *process
	stdout  bytes.Buffer
	output  transcript
	took    time.Duration
	done    chan struct{}
}

// Result is how a command ended.
type Result struct {
	Command string
	// Output is standard output and standard error together.
	Output, Stdout string
	// ExitCode is -1 when a signal ended the command.
	ExitCode int
	Duration time.Duration
}

// transcript takes writes from two streams.
type transcript struct {
	mutex sync.Mutex
	text  bytes.Buffer
	echo  io.Writer
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.echo != nil {
		_, _ = t.echo.Write(data) // The record matters more than its echo.
	}
	return t.text.Write(data)
}

// StartCommand starts cmd, recording its output and copying it to echo unless
// that is nil. The command's group is killed when ctx or this process ends.
func StartCommand(ctx context.Context, cmd *exec.Cmd, echo io.Writer) (*Run, error) {
	r := &Run{output: transcript{echo: echo}, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = io.MultiWriter(&r.stdout, &r.output), &r.output
	began := time.Now()
	var err error
	if r.process, err = startProcess(cmd); err != nil {
		return nil, err
	}
	go func() {
		select {
		case <-ctx.Done():
			r.process.kill()
		case <-r.process.done:
		}
		r.took = time.Since(began)
		close(r.done)
	}()
	return r, nil
}

// PID returns the id of the process, which is also that of its group.
func (r *Run) PID() int { return r.process.cmd.Process.Pid }

// Interrupt does what Ctrl-C does: it sends SIGINT to the whole group.
func (r *Run) Interrupt() { r.process.signal(syscall.SIGINT) }

// Kill sends SIGKILL to the whole group, providers included.
func (r *Run) Kill() { r.process.signal(syscall.SIGKILL) }

// Done is closed when the command has ended.
func (r *Run) Done() <-chan struct{} { return r.done }

// Wait returns the result once the command has ended.
func (r *Run) Wait() Result {
	<-r.done
	cmd := r.process.cmd
	return Result{
		Command:  strings.Join(append([]string{filepath.Base(cmd.Path)}, cmd.Args[1:]...), " "),
		Output:   r.output.text.String(),
		Stdout:   r.stdout.String(),
		ExitCode: cmd.ProcessState.ExitCode(),
		Duration: r.took,
	}
}

// Err returns an error that holds the output, unless the exit code is 0.
func (r Result) Err() error {
	if r.ExitCode == 0 {
		return nil
	}
	return fmt.Errorf("%s: exit code %d:\n%s", r.Command, r.ExitCode, r.Output)
}

// Decode reads the standard output of a command that succeeded as JSON.
func (r Result) Decode(into any) error {
	if err := r.Err(); err != nil {
		return err
	}
	return json.Unmarshal([]byte(r.Stdout), into)
}

// Says reports whether the output holds text, however its lines were wrapped.
func (r Result) Says(text string) bool {
	return strings.Contains(strings.Join(strings.Fields(r.Output), " "), strings.Join(strings.Fields(text), " "))
}
