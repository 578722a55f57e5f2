// Package harness runs the real programs for the end-to-end tests and the benchmark.
package harness

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/sandbox/manifest"
)

// Root is the top of the repository.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Program returns the path of a built program.
func Program(name string) string {
	return filepath.Join(Root(), "bin", name)
}

// ISO20022 returns a path in the folder beside the repository that has ISO's schemas and other projects'
// messages, which we do not ship. Tests do without where it is absent.
func ISO20022(path string) string {
	return filepath.Join(Root(), "..", "shared", "iso20022", path)
}

// Build brings the programs up to date.
func Build(ctx context.Context) error {
	build := exec.CommandContext(ctx, "go", "build", "-o", "bin/", "./cmd/...")
	build.Dir, build.Stderr = Root(), os.Stderr
	return build.Run()
}

// Ports are handed out in turn, so that one that is not bound yet, or whose server is down on purpose, goes to nobody else.
var (
	firstPort  = rand.Int64N(portsToUse)
	portsTaken atomic.Int64
)

const lowestPort, portsToUse = 10000, 20000

// FreePorts returns the first of count free loopback ports, below those that the system hands out itself.
func FreePorts(ctx context.Context, count int) int {
	for {
		first, free := lowestPort+int((firstPort+portsTaken.Add(int64(count))-int64(count))%portsToUse), 0
		for ; free < count; free++ {
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+strconv.Itoa(first+free))
			if err != nil || listener.Close() != nil {
				break
			}
		}
		if free == count || ctx.Err() != nil {
			return first
		}
	}
}

// Sandbox is a running tallyline-sandbox.
type Sandbox struct {
	manifest.Manifest
	Dir  string
	Port int

	command *exec.Cmd
	exited  chan error
	printed transcript
}

// Start runs a sandbox in dir, and returns once it is ready.
func Start(ctx context.Context, dir string, flags ...string) (*Sandbox, error) {
	s := &Sandbox{Dir: dir, Port: FreePorts(ctx, 200), exited: make(chan error, 1)}
	s.command = exec.CommandContext(context.WithoutCancel(ctx), Program("tallyline-sandbox"),
		append([]string{"--data", dir, "--port", strconv.Itoa(s.Port)}, flags...)...)
	s.command.Stdout, s.command.Stderr = &s.printed, os.Stderr
	if err := s.command.Start(); err != nil {
		return nil, err
	}
	go func() { s.exited <- s.command.Wait() }()
	for {
		var err error
		if s.Manifest, err = manifest.Read(dir); err == nil {
			return s, nil
		}
		select {
		case err := <-s.exited:
			return nil, fmt.Errorf("the sandbox ended before it was ready: %w", err)
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), s.Stop())
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// transcript can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text []byte
}

func (t *transcript) Write(more []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, more...)
	return len(more), nil
}

// Welcome returns what the sandbox has printed so far.
func (s *Sandbox) Welcome() string {
	s.printed.mu.Lock()
	defer s.printed.mu.Unlock()
	return string(s.printed.text)
}

// Stop ends the sandbox as Ctrl-C would.
func (s *Sandbox) Stop() error {
	if err := s.command.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return <-s.exited
}

// Merchant returns a client with the key of the i-th merchant.
func (s *Sandbox) Merchant(i int) client.Client {
	return client.Client{BaseURL: s.APIURL, Token: s.Merchants[i].APIKey}
}

// Banks returns a client for the simulated banks' control routes.
func (s *Sandbox) Banks() client.Client {
	return client.Client{BaseURL: s.BankURL}
}

// Tallyline returns a tallyline command that is configured for this sandbox.
func (s *Sandbox) Tallyline(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, Program("tallyline"), args...)
	command.Env = s.Environ()
	return command
}

// PID returns the process id of the sandbox's "serve", "temporal" or "postgres".
func (s *Sandbox) PID(child string) (int, error) {
	text, err := os.ReadFile(filepath.Join(s.Dir, child+".pid"))
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}

// OwnPID returns the process id of the sandbox itself, which runs the simulated banks.
func (s *Sandbox) OwnPID() int {
	return s.command.Process.Pid
}
