package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tallyline/tallyline/sandbox"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/sandbox/manifest"
	"github.com/tallyline/tallyline/sandbox/postgres"
	"github.com/tallyline/tallyline/sandbox/process"
	"github.com/tallyline/tallyline/test/harness"
)

const (
	// patience bounds every wait for something that must happen.
	patience  = 2 * time.Minute
	pollEvery = 250 * time.Millisecond
	// requestTTL is short, because an attempt whose sender was killed stays in doubt until it has expired.
	requestTTL = 10 * time.Second
	// The banks take the ports before the first centre's.
	bankPorts = 100
)

// drill is one run.
type drill struct {
	options
	record
	dir   string
	began time.Time
	// clockStart is what a recovery is timed from: the fault, or the return of the centres that it needs.
	clockStart time.Time

	centers          []*center
	postgresPrograms string
	user             *syscall.Credential
	password         string
	box              harness.Sandbox
	participants     [2]string
	// requests counts those that are under way, and the clients that make more.
	requests sync.WaitGroup
	cleanups []func()
}

func (d *drill) say(format string, args ...any) {
	fmt.Printf("%4.0fs  %s\n", time.Since(d.began).Seconds(), fmt.Sprintf(format, args...))
}

func (d *drill) path(name string) string {
	return filepath.Join(d.dir, name)
}

func (d *drill) stop() {
	for _, c := range d.centers {
		c.shutDown()
	}
	for _, cleanup := range slices.Backward(d.cleanups) {
		cleanup()
	}
}

// await polls until ready passes.
func await(ctx context.Context, what string, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		try, cancel := context.WithTimeout(ctx, 5*time.Second)
		err := ready(try)
		cancel()
		if err == nil {
			return nil
		}
		if !sleep(ctx, pollEvery) {
			return fmt.Errorf("gave up waiting for %s: %w", what, err)
		}
	}
}

// sleep reports whether ctx has outlasted it.
func sleep(ctx context.Context, length time.Duration) bool {
	limited, cancel := context.WithTimeout(ctx, length)
	defer cancel()
	<-limited.Done()
	return ctx.Err() == nil
}

func (d *drill) login(user string) postgres.Login {
	login := postgres.Login{User: user, Password: d.password}
	for _, c := range d.centers {
		login.Ports = append(login.Ports, c.firstPort+postgresPort)
	}
	return login
}

func (d *drill) start(ctx context.Context) (err error) {
	firstPort := harness.FreePorts(ctx, bankPorts+3*centerPorts)
	if err := d.layOut(firstPort + bankPorts); err != nil {
		return err
	}
	d.say("starting etcd, Patroni and PostgreSQL in three centres")
	if err := d.formCluster(ctx); err != nil {
		return err
	}
	d.say("starting Temporal and serve in each, and the banks")
	if err := d.formTemporal(ctx); err != nil {
		return err
	}
	banks := sandbox.Options{Data: d.path("sandbox"), Port: firstPort, Tallyline: harness.Program("tallyline"), RequestTTL: requestTTL}
	seeded, stop, err := banks.Around(ctx, d.login("tallyline"), func(m manifest.Manifest) error {
		d.box.Manifest = m
		for _, c := range d.centers {
			if err := d.startServe(c); err != nil {
				return err
			}
		}
		return errors.Join(d.balance(ctx, strings.TrimPrefix(m.APIURL, "http://")), d.awaitWhole(ctx))
	})
	d.box.Manifest, d.cleanups = seeded, append(d.cleanups, stop)
	if err != nil {
		return err
	}
	return d.prepareClients(ctx)
}

func (d *drill) layOut(firstPort int) (err error) {
	d.password = rand.Text()
	for _, program := range []string{"etcd", "patroni"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("run `make failover`, which installs it: %w", err)
		}
	}
	if d.postgresPrograms, err = postgres.FindPrograms(); err != nil {
		return err
	}
	if d.user, err = postgres.RunAs(); err != nil {
		return err
	}
	config, err := os.ReadFile(shipped("patroni.yml"))
	if err != nil {
		return err
	}
	err = os.WriteFile(d.path("patroni.yml"), config, 0o600)
	owned := []string{d.dir, d.path("patroni.yml")}
	for i := range 3 {
		name := fmt.Sprint("DC", i+1)
		d.centers = append(d.centers, &center{name: name, dir: d.path(name), firstPort: firstPort + i*centerPorts, children: map[string]*process.Child{}})
		owned, err = append(owned, d.path(name)), errors.Join(err, os.Mkdir(d.path(name), 0o700))
	}
	if d.user != nil {
		for _, path := range owned {
			err = errors.Join(err, os.Chown(path, int(d.user.Uid), int(d.user.Gid)))
		}
	}
	return err
}

// shipped returns the path of a file that users get.
func shipped(name string) string {
	return filepath.Join(harness.Root(), "deploy", "centers", name)
}

func (d *drill) formCluster(ctx context.Context) error {
	for _, c := range d.centers {
		if err := d.startDatabase(c); err != nil {
			return err
		}
	}
	if err := await(ctx, "a writer with two standbys", func(ctx context.Context) error {
		_, err := d.roles(ctx)
		return err
	}); err != nil {
		return err
	}
	setUp := exec.CommandContext(ctx, filepath.Join(d.postgresPrograms, "psql"), "--no-psqlrc", "--file", shipped("setup.sql"),
		postgres.Login{User: "postgres", Ports: d.login("").Ports}.URL("postgres"))
	setUp.Env = []string{"PGPASSWORD=" + d.password, "TALLYLINE_PASSWORD=" + d.password, "TEMPORAL_PASSWORD=" + d.password}
	if output, err := setUp.CombinedOutput(); err != nil {
		return fmt.Errorf("setup.sql: %w\n%s", err, output)
	}
	return nil
}

// formTemporal starts one server first, which sets up the schema.
func (d *drill) formTemporal(ctx context.Context) error {
	first := d.centers[0]
	if err := d.startTemporal(first); err != nil {
		return err
	}
	d.box.TemporalAddress, d.box.TemporalNamespace = first.address(temporalPort), namespace
	if err := await(ctx, "Temporal", func(ctx context.Context) error {
		return first.at(temporalUIPort).Call(ctx, client.Request{Path: "/healthz"}, nil)
	}); err != nil {
		return err
	}
	temporal, err := d.box.Temporal()
	if err != nil {
		return err
	}
	defer temporal.Close()
	_, err = temporal.WorkflowService().RegisterNamespace(ctx, &workflowservice.RegisterNamespaceRequest{
		Namespace: namespace, WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour),
	})
	return errors.Join(err, d.startTemporal(d.centers[1]), d.startTemporal(d.centers[2]))
}

// balance stands in for the load balancer at the public URL, through which the banks call.
func (d *drill) balance(ctx context.Context, address string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	server := &http.Server{ReadHeaderTimeout: 5 * time.Second, Handler: &httputil.ReverseProxy{
		ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", d.anyCenter().address(servePort)
		},
	}}
	go server.Serve(listener) //nolint:errcheck // It ends only by Close.
	d.cleanups = append(d.cleanups, func() { _ = server.Close() })
	return nil
}
