// Package postgres runs a private PostgreSQL cluster on loopback, with fsync on.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/tallyline/tallyline/sandbox/process"
)

// User owns the cluster.
const User = "tallyline"

const startTimeout = 2 * time.Minute

// Cluster is a running server.
type Cluster struct {
	Login
	Port int

	home  *home
	child *process.Child
}

// Start runs the cluster in dir/postgres, and creates it first if it is not there.
func Start(ctx context.Context, dir string, port int, password string) (*Cluster, error) {
	return start(ctx, dir, port, password, (*Cluster).create)
}

// StartStandby is Start for a standby of c, which streams under the given name.
func (c *Cluster) StartStandby(ctx context.Context, dir string, port int, name string) (*Cluster, error) {
	return start(ctx, dir, port, c.Password, func(standby *Cluster) error {
		return standby.fill("pg_basebackup", "--dbname", c.URL("postgres")+"&application_name="+name, "--write-recovery-conf", "--checkpoint", "fast", "--no-sync")
	})
}

func start(ctx context.Context, dir string, port int, password string, create func(*Cluster) error) (*Cluster, error) {
	home, err := openHome(filepath.Join(dir, "postgres"))
	if err != nil {
		return nil, err
	}
	cluster := &Cluster{User: User, Password: password, Ports: []int{port}, Port: port, home: home}
	if _, err = os.Stat(filepath.Join(home.dir.Name(), "data")); errors.Is(err, fs.ErrNotExist) {
		err = create(cluster)
	}
	if err == nil {
		cluster.child, err = process.Supervise(process.Spec{
			Name: "PostgreSQL", Command: cluster.server, StopSignal: syscall.SIGINT,
			LogFile: filepath.Join(dir, "postgres.log"), PIDFile: filepath.Join(dir, "postgres.pid"),
		})
	}
	if err != nil {
		return nil, errors.Join(err, home.dir.Close())
	}
	if err := cluster.child.Await(ctx.Done(), startTimeout, func() error { return cluster.Exec(ctx, "postgres", "SELECT") }); err != nil {
		cluster.Stop()
		return nil, err
	}
	return cluster, nil
}

func (c *Cluster) local(name string) string {
	return filepath.Join(c.home.dir.Name(), name)
}

func (c *Cluster) create() error {
	file := c.local("password")
	defer os.Remove(file)
	if err := errors.Join(os.WriteFile(file, []byte(c.Password), 0o600), c.home.own(file)); err != nil {
		return err
	}
	return c.fill("initdb", "--username", User, "--pwfile", c.home.path("password"), "--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C")
}

// fill has a program make the data folder under another name, and then renames it, so that an interrupted run leaves no half cluster.
func (c *Cluster) fill(program string, args ...string) error {
	if err := os.RemoveAll(c.local("new")); err != nil {
		return err
	}
	if output, err := c.home.command(program, append(args, "--pgdata", c.home.path("new"))...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return os.Rename(c.local("new"), c.local("data"))
}

func (c *Cluster) server() *exec.Cmd {
	args := []string{"-D", c.home.path("data"), "-p", strconv.Itoa(c.Port)}
	for _, setting := range []string{
		"listen_addresses=127.0.0.1", "unix_socket_directories=", "max_connections=300",
		"shared_buffers=512MB", "max_wal_size=4GB", "timezone=UTC", "shared_preload_libraries=pg_stat_statements",
	} {
		args = append(args, "-c", setting)
	}
	return c.home.command("postgres", args...)
}

// Stop shuts the server down.
func (c *Cluster) Stop() {
	c.child.Stop()
	_ = c.home.dir.Close() // Read-only, so nothing can be lost.
}
