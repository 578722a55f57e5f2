package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/harness"
	"github.com/tallyline/tallyline/test/pgtest"
)

type extraServe struct {
	url string
	// stop sends SIGTERM, and returns once the process has ended.
	stop func() error
}

var extraServes atomic.Int64

// startServe runs another `tallyline serve` on the sandbox's database, until the test ends.
func startServe(t *testing.T, flags ...string) extraServe {
	t.Helper()
	return startServeOn(t, box, flags...)
}

func startServeOn(t *testing.T, box *harness.Sandbox, flags ...string) extraServe {
	t.Helper()
	serve := runServe(t, box, flags...)
	awaitReady(t, serve.url, true)
	return serve
}

// runServe does not wait for the process to be ready.
func runServe(t *testing.T, box *harness.Sandbox, flags ...string) extraServe {
	t.Helper()
	// A sandbox leaves most of its ports unused, and no other test looks for one there.
	address := "127.0.0.1:" + strconv.Itoa(box.Port+100+int(extraServes.Add(1)%50))
	log, err := os.Create(filepath.Join(box.Dir, "serve-"+address+".log"))
	check.NoError(t, err)
	command := box.Tallyline(context.WithoutCancel(t.Context()), append([]string{"serve", "--listen", address}, flags...)...)
	command.Stderr = log
	check.NoError(t, command.Start())
	serve := extraServe{"http://" + address, sync.OnceValue(func() error {
		return errors.Join(command.Process.Signal(syscall.SIGTERM), command.Wait(), log.Close())
	})}
	t.Cleanup(func() { check.NoError(t, serve.stop()) })
	return serve
}

func awaitReady(t *testing.T, url string, withTemporal bool) {
	t.Helper()
	check.Eventually(t, patience, fmt.Sprint("serve to be ready, with temporal = ", withTemporal), func() bool {
		var ready struct{ Temporal bool }
		return client.Client{BaseURL: url}.Call(t.Context(), client.Request{Path: "/readyz"}, &ready) == nil && ready.Temporal == withTemporal
	})
}

func signalChild(t *testing.T, child string, signal syscall.Signal) (pid int) {
	t.Helper()
	pid, err := box.PID(child)
	check.NoError(t, err)
	check.NoError(t, syscall.Kill(pid, signal))
	return pid
}

// crash kills one of the sandbox's children, and waits until it has been started again.
func crash(t *testing.T, child string, signal syscall.Signal) {
	t.Helper()
	killed := signalChild(t, child, signal)
	check.Eventually(t, patience, child+" to be started again", func() bool {
		pid, err := box.PID(child)
		return err == nil && pid != killed
	})
}

type sale struct {
	account string
	order   client.PaymentRequest
	id      string
}

// shoppers keep paying through the given servers, and retry as the docs say, until finish is called.
func shoppers(t *testing.T, urls []string, accounts ...string) (sold *atomic.Int64, finish func() []sale) {
	var (
		stop    atomic.Bool
		mu      sync.Mutex
		sales   []sale
		running sync.WaitGroup
	)
	sold = &atomic.Int64{}
	for shopper := range 16 {
		running.Go(func() {
			for n := shopper; !stop.Load(); n++ {
				s := sale{account: accounts[n%len(accounts)]}
				s.order = newOrder(s.account)
				for try := shopper; s.id == "" && t.Context().Err() == nil; try++ {
					paid, err := client.Client{BaseURL: urls[try%len(urls)], Token: shop.Token}.Pay(t.Context(), s.order)
					if s.id = paid.ID; err != nil {
						time.Sleep(50 * time.Millisecond)
					}
				}
				mu.Lock()
				sales = append(sales, s)
				mu.Unlock()
				sold.Add(1)
			}
		})
	}
	finish = func() []sale { stop.Store(true); running.Wait(); return sales }
	t.Cleanup(func() { finish() })
	return sold, finish
}

// audit checks what clients were told against the banks' books, the webhooks and the ledger.
func audit(t *testing.T, sales []sale) {
	t.Helper()
	ended := make([]client.Movement, len(sales))
	for i, s := range sales {
		ended[i] = awaitPayment(t, s.id, "SUCCEEDED", "FAILED")
	}
	books, failed := map[string]map[int64]int{}, 0
	for i, s := range sales {
		if books[s.account] == nil {
			books[s.account] = bookings(t, s.account)
		}
		debits, event := 1, "payment_intent.succeeded"
		if ended[i].Status == "FAILED" {
			// Killed between opening and sending, at the one bank where nothing may be resent.
			check.Equal(t, "failure", ended[i].FailureCode+" at "+box.Accounts[s.account].Institution, "NOT_EXECUTED at cedar")
			debits, event = 0, "payment_intent.failed"
			failed++
		}
		check.Equal(t, "debits of "+s.id, books[s.account][-s.order.AmountMinor], debits)
		check.Equal(t, "payments of the order", pgtest.Value[int](t, db,
			`SELECT count(*) FROM movements WHERE kind = 'payment_intent' AND owner_id = $1 AND order_ref = $2`, s.order.MerchantID, s.order.OrderRef), 1)
		awaitWebhook(t, s.id, event)
	}
	output, passed := verify(t)
	check.Equal(t, output, passed, true)
	t.Logf("%d payments, of which %d were provably not executed", len(sales), failed)
}

func awaitMoreSales(t *testing.T, sold *atomic.Int64, more int64) {
	t.Helper()
	target := sold.Load() + more
	check.Eventually(t, patience, "more payments", func() bool { return sold.Load() >= target })
}

func TestTwoServersAndKillsUnderLoadLoseAndDoubleNothing(t *testing.T) {
	// Latency keeps calls in flight, for the kills to land on.
	afflict(t, "ok_no_dedup", bank.Faults{LatencyMS: 30})
	afflict(t, "ok", bank.Faults{LatencyMS: 30})
	sold, finish := shoppers(t, []string{box.APIURL, startServe(t).url}, "ok", "ok_no_dedup", "ok_other_bank", "ok_no_dedup", "ok", "lost_reply")
	landed := func() bool {
		return pgtest.Value[bool](t, db, `
			SELECT EXISTS (SELECT FROM attempts a WHERE state IN ('EXECUTED', 'LAPSED') AND NOT EXISTS (
				SELECT FROM evidence e WHERE e.movement_id = a.movement_id AND e.source = 'REPLY'))`)
	}
	// Where a kill lands is chance, so go on until one has hit a call in flight.
	for kills := 0; kills < 5 || (kills < 20 && !landed()); kills++ {
		awaitMoreSales(t, sold, 80)
		crash(t, "serve", syscall.SIGKILL)
		awaitReady(t, box.APIURL, true)
	}
	audit(t, finish())
	check.Equal(t, "a kill landed on an open attempt", landed(), true)
}

func TestDatabaseAndTemporalCrashesUnderLoadLoseAndDoubleNothing(t *testing.T) {
	sold, finish := shoppers(t, []string{box.APIURL}, "ok", "ok_no_dedup")
	awaitMoreSales(t, sold, 80)
	crash(t, "postgres", syscall.SIGQUIT) // PostgreSQL's own way to crash with all its backends.
	awaitMoreSales(t, sold, 48)
	crash(t, "temporal", syscall.SIGKILL)
	awaitMoreSales(t, sold, 48)
	awaitReady(t, box.APIURL, true)
	db.Reset()
	audit(t, finish())
}
