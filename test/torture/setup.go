package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	temporal "go.temporal.io/sdk/client"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/sandbox/process"
	"github.com/tallyline/tallyline/test/harness"
	"github.com/tallyline/tallyline/test/torture/pgproxy"
)

// The two serve processes, by the names of their pid and log files. The second reaches PostgreSQL through the proxy.
const (
	firstServe  = "serve"
	secondServe = "serve2"
)

var serves = []string{firstServe, secondServe}

// shortWaits let deadlines and reviews come within a run.
var shortWaits = map[string]string{
	"TALLYLINE_MOVEMENT_DEADLINE": "60s", "TALLYLINE_AUTHORIZATION_LIFETIME": "10s", "TALLYLINE_REVIEW_AFTER": "5s",
}

// requestTTL is short, because a request that may be neither resent nor failed stays in doubt until it has expired.
const requestTTL = 10 * time.Second

type torture struct {
	options
	*record
	began time.Time
	// calmAt is when the faults end, unless there is overtime.
	calmAt   time.Time
	box      *harness.Sandbox
	temporal temporal.Client
	proxy    *pgproxy.Proxy
	// urls has each serve's.
	urls map[string]string
	// These are access tokens.
	operators, participants [2]string
	// errands counts the follow-ups that are under way.
	errands  atomic.Int64
	storming atomic.Bool
	cleanups []func() error
}

func (t *torture) say(format string, args ...any) {
	fmt.Printf("%4.0fs  %s\n", time.Since(t.began).Seconds(), fmt.Sprintf(format, args...))
}

// dice gives each actor a stream of its own, so that its choices do not depend on the others' timing.
func (t *torture) dice(actor int) *rand.Rand {
	return rand.New(rand.NewPCG(t.Seed, uint64(actor))) //nolint:gosec // Actors are numbered from zero.
}

func (t *torture) stop() (err error) {
	for _, cleanup := range slices.Backward(t.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

func (t *torture) start(ctx context.Context, dir string) (err error) {
	for name, value := range shortWaits {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	if t.box, err = harness.Start(ctx, dir, "--request-ttl", requestTTL.String()); err != nil {
		return err
	}
	t.cleanups = append(t.cleanups, t.box.Stop)
	if t.temporal, err = t.box.Temporal(); err != nil {
		return err
	}
	t.cleanups = append(t.cleanups, func() error { t.temporal.Close(); return nil })
	for _, step := range []func(context.Context) error{t.startSecondServe, t.configure, t.subscribe, t.noteOpening} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t *torture) startSecondServe(ctx context.Context) error {
	database, err := url.Parse(t.box.DatabaseURL)
	if err != nil {
		return err
	}
	if t.proxy, err = pgproxy.Start(ctx, database.Host); err != nil {
		return err
	}
	t.cleanups = append(t.cleanups, t.proxy.Close)
	database.Host = t.proxy.Address()
	address := "127.0.0.1:" + strconv.Itoa(t.box.Port+100) // The sandbox has reserved it, and does not use it.
	t.urls = map[string]string{firstServe: t.box.APIURL, secondServe: "http://" + address}
	child, err := process.Supervise(process.Spec{
		Name: secondServe, StopSignal: syscall.SIGKILL, LogFile: t.logOf(secondServe), PIDFile: filepath.Join(t.box.Dir, secondServe+".pid"),
		Command: func() *exec.Cmd {
			command := t.box.Tallyline(context.WithoutCancel(ctx), "serve", "--listen", address)
			command.Env = append(command.Env, "TALLYLINE_DATABASE_URL="+database.String())
			return command
		},
	})
	if err != nil {
		return err
	}
	t.cleanups = append(t.cleanups, func() error { child.Stop(); return nil })
	return t.awaitServes(ctx)
}

func (t *torture) logOf(child string) string {
	return filepath.Join(t.box.Dir, child+".log")
}

func (t *torture) configure(ctx context.Context) (err error) {
	api := client.Client{BaseURL: t.box.APIURL}
	for i := range 2 {
		if t.operators[i], err = api.Login(ctx, t.box.Operators[i].Username, t.box.Operators[i].Password); err != nil {
			return err
		}
		if t.participants[i], err = api.Login(ctx, t.box.Participants[i].Username, t.box.Participants[i].Password); err != nil {
			return err
		}
	}
	changes := map[string]object{"/v1/merchants/" + t.box.Merchants[0].ID + "/terms": {
		"currency": "KRW", "fee_basis_points": 150, "payout_account": t.payee(payoutAccount),
	}}
	for _, p := range t.box.Participants {
		changes["/v1/rtgs/participants/"+p.CallerID] = object{"rate_limit": 10_000}
	}
	for _, profile := range bank.Profiles {
		// Without maintenance windows, a run is the same at any time of day.
		changes["/v1/institutions/"+profile.ID+"/settings"] = object{"timeout_ms": 2000, "maintenance": []any{}}
	}
	api.Token = t.operators[0]
	for path, body := range changes {
		err = errors.Join(err, api.Call(ctx, posting(path, "", body), nil))
	}
	return err
}
