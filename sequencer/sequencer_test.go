package sequencer_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func move(key string, from, to ledger.Account, amount money.Minor) sequencer.Command[struct{}] {
	return sequencer.Post(ledger.Posting{Key: ledger.Key(key), Legs: []ledger.Leg{ledger.Debit(from, amount), ledger.Credit(to, amount)}})
}

func verifiedHead(t *testing.T, db *pgxpool.Pool) ledger.Seq {
	t.Helper()
	report, err := ledger.Verify(t.Context(), db)
	check.NoError(t, err)
	return report.Head.Seq
}

func TestSeveralWritersNeverOverdrawOrLeaveAGap(t *testing.T) {
	db := pgtest.New(t)
	writers := []*sequencer.Sequencer{pgtest.Sequencer(t, db), pgtest.Sequencer(t, db), pgtest.Sequencer(t, db)}
	_, err := sequencer.Submit(t.Context(), writers[0], move("fund", accounts[0], accounts[1], 500))
	check.NoError(t, err)

	var accepted, refused atomic.Int64
	var callers sync.WaitGroup
	for caller := range 30 {
		callers.Go(func() {
			for i := range 30 {
				_, err := sequencer.Submit(t.Context(), writers[caller%3], move(fmt.Sprint(caller, "-", i), accounts[1], accounts[2], 1))
				if err == nil {
					accepted.Add(1)
				} else if errors.Is(err, ledger.ErrInsufficientFunds) {
					refused.Add(1)
				}
			}
		})
	}
	for range 5 {
		verifiedHead(t, db) // Verification raises no false alarm while postings arrive.
	}
	callers.Wait()
	check.Equal(t, "accepted", accepted.Load(), 500)
	check.Equal(t, "refused", refused.Load(), 400)
	check.Equal(t, "postings", verifiedHead(t, db), 501)
}

type badWrite struct{}

func (*badWrite) Load(*pgx.Batch)          {}
func (*badWrite) Write(queries *pgx.Batch) { queries.Queue(`SELECT 1 / 0`) }

func TestFaultyCommandsFailNoNeighbour(t *testing.T) {
	db := pgtest.New(t)
	type decision = sequencer.Decision[struct{}]
	answers := sequencer.SubmitTogether(t.Context(), pgtest.Sequencer(t, db),
		move("a", accounts[0], accounts[1], 10),
		func(*sequencer.Batch) (decision, error) { panic("while deciding") },
		move("b", accounts[1], accounts[2], 10),
		func(b *sequencer.Batch) (decision, error) {
			halfDone, _ := move("half", accounts[0], accounts[1], 1)(b)
			halfDone.Change = func() { panic("after its posting") }
			return halfDone, nil
		},
		func(b *sequencer.Batch) (decision, error) {
			return decision{Change: func() { sequencer.Use[badWrite](b) }}, nil
		},
		move("c", accounts[2], accounts[1], 10),
	)
	for i, fails := range []bool{false, true, false, true, true, false} {
		check.Equal(t, fmt.Sprintf("command %d fails (%v)", i, answers[i]), answers[i] != nil, fails)
	}
	check.Equal(t, "postings", verifiedHead(t, db), 3)
}

// through returns a pool whose connections pass through a proxy. relay forwards what the client sends.
func through(t *testing.T, db *pgxpool.Pool, relay func(chunk []byte, client, server net.Conn)) *pgxpool.Pool {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	target := fmt.Sprint("127.0.0.1:", db.Config().ConnConfig.Port)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := new(net.Dialer).DialContext(t.Context(), "tcp", target)
			if err != nil {
				return
			}
			go func() { _, _ = io.Copy(client, server); _ = client.Close() }()
			go func() {
				defer server.Close()
				for chunk := make([]byte, 1<<16); ; {
					n, err := client.Read(chunk)
					if err != nil {
						return
					}
					relay(chunk[:n], client, server)
				}
			}()
		}
	}()
	return pgtest.Open(t, strings.Replace(db.Config().ConnString(), target, listener.Addr().String(), 1))
}

// writes reports whether a chunk is the round trip that stores a posting and commits: the second
// to carry its key, after the one that looks the key up.
func writes(chunk []byte, key string, seen *atomic.Int64) bool {
	return bytes.Contains(chunk, []byte(key)) && seen.Add(1) == 2
}

func TestCommitWhoseAnswerIsLostHappensOnce(t *testing.T) {
	db := pgtest.New(t)
	var seen atomic.Int64
	var committedUnheard atomic.Bool
	seq := pgtest.Sequencer(t, through(t, db, func(chunk []byte, client, server net.Conn) {
		if !writes(chunk, "lost-answer", &seen) {
			_, _ = server.Write(chunk)
			return
		}
		_ = client.Close()
		time.Sleep(300 * time.Millisecond) // The retry must wait for a commit that is still on its way.
		_, _ = server.Write(chunk)
		committedUnheard.Store(true)
	}))
	_, err := sequencer.Submit(t.Context(), seq, move("lost-answer", accounts[0], accounts[1], 10))
	check.NoError(t, err)
	check.Equal(t, "the fault fired", committedUnheard.Load(), true)
	check.Equal(t, "postings", verifiedHead(t, db), 1)
}

func TestHolderFrozenMidPipelineIsEvicted(t *testing.T) {
	db := pgtest.New(t)
	var seen atomic.Int64
	frozen, thaw := make(chan struct{}), make(chan struct{})
	victim := pgtest.Sequencer(t, through(t, db, func(chunk []byte, _, server net.Conn) {
		if writes(chunk, "frozen-holder", &seen) {
			// Half a pipeline leaves the backend active and reading, where no timeout of its own applies.
			_, _ = server.Write(chunk[:len(chunk)/2])
			close(frozen)
			<-thaw
			chunk = chunk[len(chunk)/2:]
		}
		_, _ = server.Write(chunk)
	}))
	victimDone := make(chan error, 1)
	go func() {
		_, err := sequencer.Submit(t.Context(), victim, move("frozen-holder", accounts[0], accounts[1], 10))
		victimDone <- err
	}()
	<-frozen
	check.Eventually(t, 2*time.Second, "the holder to be active and reading", func() bool {
		return pgtest.Value[bool](t, db, `SELECT EXISTS (SELECT FROM pg_stat_activity
			WHERE datname = current_database() AND state = 'active' AND wait_event = 'ClientRead' AND backend_xid IS NOT NULL)`)
	})

	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Second)
	defer cancel()
	_, err := sequencer.Submit(ctx, pgtest.Sequencer(t, db), move("waiter", accounts[0], accounts[1], 5))
	close(thaw)
	check.NoError(t, err)
	check.NoError(t, <-victimDone)
	check.Equal(t, "order", pgtest.Value[string](t, db, `SELECT string_agg(key, ' ' ORDER BY seq) FROM postings`), "waiter frozen-holder")
	check.Equal(t, "postings", verifiedHead(t, db), 2)
}
