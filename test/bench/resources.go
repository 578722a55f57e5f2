package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/harness"
)

var consumers = []string{"serve", "our database", "Temporal", "its database", "PostgreSQL's rest", "load and banks"}

// afterglow outlasts the timer that Temporal sets for a workflow task, and handles even once the workflow has closed.
const afterglow = 12 * time.Second

// compareCosts says where the processors' time goes. The empty workflows' worker is part of the load.
func (b *bench) compareCosts(ctx context.Context) error {
	return b.withWorkflowLoads(ctx, func(loads []*load) error {
		fmt.Printf("\n%-22s", "Processor ms for each")
		for _, consumer := range consumers {
			fmt.Printf("%19s", consumer)
		}
		fmt.Printf("%15s\n", "bytes stored")
		// The baseline goes last, because its activities' timers take a minute.
		for _, work := range slices.Backward(loads[:3]) {
			before, err := b.resources(ctx)
			measured, runErr := work.run(ctx, b.Clients, b.Duration)
			if err := errors.Join(err, runErr); err != nil {
				return err
			}
			time.Sleep(afterglow)
			used, err := b.resources(ctx)
			if err != nil {
				return err
			}
			name, _, _ := strings.Cut(work.name, ":")
			used.since(before).print(name, len(measured.times))
		}
		return nil
	})
}

// resources is what has been used so far.
type resources struct {
	// processor has the time of each process, by its id and what it is for.
	processor map[process]time.Duration
	bytes     int64
}

type process struct {
	pid      string
	consumer string
}

func (b *bench) resources(ctx context.Context) (r resources, err error) {
	db, err := pgx.Connect(ctx, b.sandbox.DatabaseURL)
	if err != nil {
		return r, err
	}
	defer db.Close(ctx)
	rows, _ := db.Query(ctx, `SELECT pid::text, CASE WHEN datname IS NULL THEN $1 WHEN datname = current_database() THEN $2 ELSE $3 END FROM pg_stat_activity`,
		consumers[4], consumers[1], consumers[3])
	processes, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (p process, err error) {
		err = row.Scan(&p.pid, &p.consumer)
		return p, err
	})
	serve, serveErr := b.sandbox.PID("serve")
	temporal, temporalErr := b.sandbox.PID("temporal")
	r.processor = map[process]time.Duration{}
	for _, p := range append(processes, process{strconv.Itoa(serve), consumers[0]}, process{strconv.Itoa(temporal), consumers[2]},
		process{"self", consumers[5]}, process{strconv.Itoa(b.sandbox.OwnPID()), consumers[5]}) {
		var ran int64
		tasks, _ := filepath.Glob("/proc/" + p.pid + "/task/*/schedstat") // One that has just ended has none.
		for _, task := range tasks {
			text, _ := os.ReadFile(task)
			nanoseconds, _, _ := strings.Cut(string(text), " ")
			own, _ := strconv.ParseInt(nanoseconds, 10, 64)
			ran += own
		}
		r.processor[p] = time.Duration(ran)
	}
	return r, errors.Join(err, serveErr, temporalErr, db.QueryRow(ctx, `SELECT pg_database_size(current_database())`).Scan(&r.bytes))
}

func (r resources) since(before resources) resources {
	for p := range r.processor {
		r.processor[p] -= before.processor[p]
	}
	r.bytes -= before.bytes
	return r
}

func (r resources) print(name string, count int) {
	fmt.Printf("  %-20s", name)
	for _, consumer := range consumers {
		var total time.Duration
		for p, ran := range r.processor {
			if p.consumer == consumer {
				total += ran
			}
		}
		fmt.Printf("%19.2f", total.Seconds()*1000/float64(count))
	}
	fmt.Printf("%15d\n", r.bytes/int64(count))
}

// restart times a sandbox that has its data, from its start to a payment's success.
func (b *bench) restart(ctx context.Context) (err error) {
	b.temporal.Close()
	if err := b.sandbox.Stop(); err != nil {
		return err
	}
	began := time.Now()
	started, err := harness.Start(ctx, b.sandbox.Dir)
	if err != nil {
		return err
	}
	b.sandbox, b.made = started, nil
	order := client.PaymentRequest{
		MerchantID: started.Merchants[0].ID, OrderRef: client.NewID(), AccountLinkID: started.Accounts["ok"].LinkID, AmountMinor: 1000, Currency: "KRW",
	}
	err = untilSucceeded(ctx, started.Merchant(0), order.Create(order.OrderRef), nil)
	fmt.Printf("\nA warm sandbox's first payment succeeds %.1f s after its start\n", time.Since(began).Seconds())
	var dialErr error
	b.temporal, dialErr = started.Temporal()
	return errors.Join(err, dialErr)
}

var peakResident = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// watchMemory returns a function that gives serve's largest resident size since now, in MB, or -1.
func (b *bench) watchMemory() (func() int, error) {
	pid, err := b.sandbox.PID("serve")
	if err != nil {
		return nil, err
	}
	return func() int { return peakMemory(pid) }, os.WriteFile("/proc/"+strconv.Itoa(pid)+"/clear_refs", []byte("5"), 0o600)
}

func peakMemory(pid int) int {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
	if found := peakResident.FindSubmatch(status); found != nil {
		kilobytes, _ := strconv.Atoi(string(found[1]))
		return kilobytes >> 10
	}
	return -1
}

// runWatched returns a command's largest resident size in MB. The kernel's own figure at its exit would include ours.
func runWatched(command *exec.Cmd) (megabytes int, err error) {
	command.Stderr = os.Stderr
	if err := command.Start(); err != nil {
		return 0, err
	}
	exited := make(chan error)
	go func() { exited <- command.Wait() }()
	for {
		select {
		case err := <-exited:
			return megabytes, err
		case <-time.After(20 * time.Millisecond):
			megabytes = max(megabytes, peakMemory(command.Process.Pid))
		}
	}
}
