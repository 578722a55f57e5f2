package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/sandbox/process"
)

// A centre's ports, as offsets from its first.
const (
	servePort = iota
	postgresPort
	patroniPort
	etcdPort
	etcdPeerPort
	temporalUIPort
	temporalPort // And the seven after it.
	centerPorts  = 20
)

// center is what one site runs: etcd, Patroni with its PostgreSQL, Temporal and serve.
type center struct {
	name      string
	dir       string
	firstPort int
	children  map[string]*process.Child
	// serving is false from when the centre is taken away until its serve has been started again.
	serving atomic.Bool
}

func (c *center) address(offset int) string {
	return "127.0.0.1:" + strconv.Itoa(c.firstPort+offset)
}

func (c *center) at(offset int) client.Client {
	return client.Client{BaseURL: "http://" + c.address(offset)}
}

func (c *center) path(name string) string {
	return filepath.Join(c.dir, name)
}

// supervise keeps a program running, as systemd would.
func (c *center) supervise(name string, user *syscall.Credential, env []string, program string, args ...string) error {
	child, err := process.Supervise(process.Spec{
		Name: name, StopSignal: syscall.SIGTERM, LogFile: c.path(name + ".log"), PIDFile: c.path(name + ".pid"),
		Command: func() *exec.Cmd {
			command := exec.Command(program, args...) //nolint:noctx // The supervisor ends it.
			command.Dir, command.SysProcAttr = c.dir, &syscall.SysProcAttr{Credential: user}
			// Nothing else is inherited: an ETCD_ or PATRONI_ variable of the user's could name a real cluster.
			command.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.dir}, env...)
			return command
		},
	})
	if err == nil {
		c.children[name] = child
	}
	return err
}

// freeze stops every process of the centre where it is, and returns PostgreSQL's. Connections to it stay open and
// silent, as when its network is cut.
func (c *center) freeze() (postgres []int) {
	c.serving.Store(false)
	for name := range c.children {
		if pid := firstNumber(c.path(name + ".pid")); pid > 0 {
			_ = syscall.Kill(-pid, syscall.SIGSTOP) // It may be between two lives.
		}
	}
	// Patroni puts PostgreSQL in a session of its own, and so does PostgreSQL with each of its processes.
	postmaster := c.postmaster()
	if postmaster == 0 || syscall.Kill(postmaster, syscall.SIGSTOP) != nil {
		return nil
	}
	postgres = append(childrenOf(postmaster), postmaster)
	signalAll(postgres, syscall.SIGSTOP)
	return postgres
}

// kill ends the centre at one moment, as a power cut does. Only what the kernel has not yet written is spared.
func (c *center) kill() {
	signalAll(c.freeze(), syscall.SIGKILL)
	c.killChildren()
}

func (c *center) killChildren() {
	for name, child := range c.children {
		child.Kill()
		delete(c.children, name)
	}
}

// shutDown is kill for the end of the run. It lets PostgreSQL give its shared memory back.
func (c *center) shutDown() {
	c.killChildren()
	if postmaster := c.postmaster(); postmaster > 0 {
		signalAll(append(childrenOf(postmaster), postmaster), syscall.SIGCONT)
		_ = syscall.Kill(postmaster, syscall.SIGQUIT) // It ends its children, by force after five seconds.
		awaitExit(func() bool { return c.postmaster() == 0 })
	}
}

// postmaster returns zero unless the process in the pid file is still this centre's PostgreSQL.
func (c *center) postmaster() int {
	pid := firstNumber(c.path("postgres/postmaster.pid"))
	arguments, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
	if err != nil || !strings.Contains(string(arguments), c.path("postgres")) {
		return 0
	}
	return pid
}
