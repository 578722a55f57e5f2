// Package postgres runs a private PostgreSQL cluster on loopback, with fsync on.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/sandbox/process"
)

// User owns the cluster.
const User = "tallyline"

const startTimeout = 2 * time.Minute

// Cluster is a running server.
type Cluster struct {
	Port     int
	Password string

	home  *home
	child *process.Child
}

// Start runs the cluster in dir/postgres, and creates it first if it is not there.
func Start(ctx context.Context, dir string, port int, password string) (*Cluster, error) {
	home, err := openHome(filepath.Join(dir, "postgres"))
	if err != nil {
		return nil, err
	}
	cluster := &Cluster{Port: port, Password: password, home: home}
	if _, err = os.Stat(filepath.Join(home.dir.Name(), "data")); errors.Is(err, fs.ErrNotExist) {
		err = cluster.create()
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

// create works under another name and then renames, so that an interrupted run leaves no half cluster.
func (c *Cluster) create() error {
	local := func(name string) string { return filepath.Join(c.home.dir.Name(), name) }
	defer os.Remove(local("password"))
	err := errors.Join(os.RemoveAll(local("new")), os.WriteFile(local("password"), []byte(c.Password), 0o600), c.home.own(local("password")))
	if err != nil {
		return err
	}
	output, err := c.home.command("initdb", "--pgdata", c.home.path("new"), "--username", User, "--pwfile", c.home.path("password"),
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return os.Rename(local("new"), local("data"))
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

// URL returns the connection URL of a database.
func (c *Cluster) URL(database string) string {
	return fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable", User, c.Password, net.JoinHostPort("127.0.0.1", strconv.Itoa(c.Port)), database)
}

// Exec runs statements in a database.
func (c *Cluster) Exec(ctx context.Context, database, sql string) error {
	conn, err := pgx.Connect(ctx, c.URL(database))
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, sql)
	return errors.Join(err, conn.Close(ctx))
}

// EnsureDatabase creates a database unless it exists.
func (c *Cluster) EnsureDatabase(ctx context.Context, name string) error {
	if c.Exec(ctx, name, "SELECT") == nil {
		return nil
	}
	return c.Exec(ctx, "postgres", "CREATE DATABASE "+pgx.Identifier{name}.Sanitize())
}
