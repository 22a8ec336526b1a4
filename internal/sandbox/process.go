package sandbox

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// process is a child in a process group of its own.
type process struct {
	cmd  *exec.Cmd
	done chan struct{}
}

// watchdog kills the group $0 when its input closes with no line, which is how
// it learns that this process has died. Unlike a parent-death signal, that
// works on macOS and reaches grandchildren.
const watchdog = `read -r _ || kill -s KILL -- "-$0"`

func startProcess(cmd *exec.Cmd) (*process, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, done: make(chan struct{})}
	guard := exec.Command("/bin/sh", "-c", watchdog, strconv.Itoa(cmd.Process.Pid))
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	leash, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		p.signal(syscall.SIGKILL)
		_ = cmd.Wait()
		return nil, fmt.Errorf("starting the watchdog of %s: %w", cmd.Path, err)
	}
	go func() {
		_ = cmd.Wait() // The outcome is in cmd.ProcessState.
		_, _ = leash.Write([]byte("\n"))
		_ = guard.Wait()
		close(p.done)
	}()
	return p, nil
}

func (p *process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *process) signal(signal syscall.Signal) {
	if !p.exited() {
		_ = syscall.Kill(-p.cmd.Process.Pid, signal) // It may have just exited.
	}
}

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.done
}

// freePort picks below the ephemeral range, so that no outgoing connection
// takes the port before the server binds it, or between a stop and a rebuild.
func freePort() (port int, err error) {
	const first, count, attempts = 12000, 20000, 100
	for range attempts {
		port = first + rand.IntN(count)
		var listener net.Listener
		if listener, err = net.Listen("tcp", loopback(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("finding a free port: %w", err)
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func logTail(path string) string {
	const keep = 15
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-keep):], "\n")
}
