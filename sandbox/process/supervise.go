// Package process keeps a child process running.
package process

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	restartPause = 200 * time.Millisecond
	stopTimeout  = 20 * time.Second
	logTailBytes = 2000
)

// Spec describes a child.
type Spec struct {
	Name string
	// Command returns a fresh command for each start.
	Command func() *exec.Cmd
	// StopSignal asks the child to end. It also gets it if this process is killed.
	StopSignal syscall.Signal
	LogFile    string
	PIDFile    string
}

// Child is a process that is started again whenever it dies.
type Child struct {
	spec    Spec
	stop    chan struct{}
	stopped chan struct{}
	died    chan struct{}
	// killed is set before stop is closed.
	killed bool
}

// Supervise starts the child.
func Supervise(spec Spec) (*Child, error) {
	log, err := os.OpenFile(spec.LogFile, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	child := &Child{spec: spec, stop: make(chan struct{}), stopped: make(chan struct{}), died: make(chan struct{}, 1)}
	go func() {
		// Linux sends the parent-death signal when the thread that forked ends, so that thread must stay.
		runtime.LockOSThread()
		defer close(child.stopped)
		defer log.Close()
		defer os.Remove(spec.PIDFile)
		for child.runOnce(log) {
			select {
			case child.died <- struct{}{}:
			default:
			}
			select {
			case <-child.stop:
				return
			case <-time.After(restartPause):
			}
		}
	}()
	return child, nil
}

// runOnce returns false if the child ended because it was asked to.
func (c *Child) runOnce(log *os.File) bool {
	command := c.spec.Command()
	command.Stdout, command.Stderr = log, log
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	// In a group of its own, the child does not get the terminal's Ctrl-C, and we stop things in order.
	command.SysProcAttr.Setpgid = true
	dieWithParent(command.SysProcAttr, c.spec.StopSignal)
	if err := command.Start(); err != nil {
		fmt.Fprintln(log, "cannot start:", err)
		return true
	}
	if err := WriteFile(c.spec.PIDFile, []byte(strconv.Itoa(command.Process.Pid)+"\n")); err != nil {
		fmt.Fprintln(log, "cannot write the pid file:", err)
	}
	exited := make(chan struct{})
	var err error
	go func() { err = command.Wait(); close(exited) }()
	select {
	case <-exited:
		fmt.Fprintf(log, "%s ended (%v), and will be started again\n", c.spec.Name, err)
		return true
	case <-c.stop:
	}
	if c.killed {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) // Its whole group, unless that has ended already.
	}
	// Signalling fails only if the child has ended already. SIGCONT is for one that a test has frozen.
	_ = command.Process.Signal(c.spec.StopSignal)
	_ = command.Process.Signal(syscall.SIGCONT)
	select {
	case <-exited:
	case <-time.After(stopTimeout):
		_ = command.Process.Kill()
		<-exited
	}
	return false
}

// Stop ends the child for good.
func (c *Child) Stop() {
	close(c.stop)
	<-c.stopped
}

// Kill is Stop with no time to clean up.
func (c *Child) Kill() {
	c.killed = true
	c.Stop()
}

// Await polls ready until it passes. It gives up if the child dies, done is closed or timeout passes.
func (c *Child) Await(done <-chan struct{}, timeout time.Duration, ready func() error) error {
	deadline := time.After(timeout)
	for {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-done:
			return errors.New("interrupted")
		case <-c.died:
			err = errors.New("it ended")
		case <-deadline:
		}
		log, _ := os.ReadFile(c.spec.LogFile)
		tail := strings.TrimSpace(string(log[max(0, len(log)-logTailBytes):]))
		return fmt.Errorf("%s did not start: %w\nThe end of %s:\n%s", c.spec.Name, err, c.spec.LogFile, tail)
	}
}

// WriteFile replaces a private file at once, so that a reader never sees half of it.
func WriteFile(path string, content []byte) error {
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
