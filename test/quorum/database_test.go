package quorum

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/centers"
	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/verify"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func deposit(key ledger.Key) sequencer.Command[struct{}] {
	return sequencer.Post(ledger.Posting{Key: key, Legs: []ledger.Leg{
		ledger.Debit(ledger.Account{Kind: ledger.Bank, Owner: "a", Currency: "KRW"}, 100),
		ledger.Credit(ledger.Account{Kind: ledger.Merchant, Owner: "m", Currency: "KRW"}, 100),
	}})
}

func posted(ctx context.Context, db *pgxpool.Pool, key ledger.Key) (found bool, err error) {
	err = db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM postings WHERE key = $1)`, key).Scan(&found)
	return found, err
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 400*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func expectError(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("%s: got %v, want %v", what, err, want)
	}
}

// The steps are one story, because each server costs seconds to make.
func TestACommitThatOneServerHoldsIsNeverConfirmed(t *testing.T) {
	t.Parallel()
	ctx, primary := t.Context(), newPrimary(t)
	pgtest.Exec(t, primary.db, `CREATE TABLE notes (form text)`)
	// Defaults under which PostgreSQL would neither wait nor warn.
	pgtest.Exec(t, primary.db, `ALTER DATABASE postgres SET synchronous_commit = local; ALTER DATABASE postgres SET client_min_messages = error`)
	if used := transactionsOf(t, primary.db, 500); database.QuorumOf(primary.db).Required() || used > 0 {
		t.Fatalf("a single server was asked for %d barriers", used)
	}
	standby := primary.addStandby("DC2")
	db := pgtest.Open(t, urlOf(primary, standby))
	quorum, seq := database.QuorumOf(db), pgtest.Sequencer(t, db)
	_, err := sequencer.Submit(ctx, seq, deposit("confirmed"))
	check.NoError(t, err)
	if used := transactionsOf(t, db, 500); used < 1 || used > 100 {
		t.Fatalf("500 callers at once used %d barriers", used)
	}

	standby.stop()
	cancelEveryFormOfWrite(t, primary, db)
	waiting, giveUp := context.WithCancel(ctx)
	submitted := inBackground(func() error { _, err := sequencer.Submit(waiting, seq, deposit("unconfirmed")); return err })
	primary.cancelWait("tallyline sequencer")
	primary.await("the commit to show", `SELECT count(*) = 2 FROM postings`)
	primary.cancelWait("tallyline sequencer") // It has tried again, and found its own posting.
	giveUp()
	expectError(t, "a command whose wait was cancelled", submitted(), sequencer.ErrNoAnswer)
	_, err = sequencer.SubmitIfNeeded(briefly(t), seq, func(*sequencer.Batch) (sequencer.Decision[int], error) { return sequencer.Decision[int]{}, nil })
	expectError(t, "a command that only reads", err, database.ErrNoQuorum)

	// The standby takes over without that commit. The old writer restarts, and still shows it.
	primary.stop()
	standby.start()
	check.Equal(t, "promoted", pgtest.Value[bool](t, standby.db, `SELECT pg_promote()`), true)
	primary.start()
	check.Eventually(t, patience, "the old writer to show its commit", func() bool { found, _ := posted(ctx, db, "unconfirmed"); return found })
	fromOld := quorum.Begin()
	expectError(t, "a read after a restart", fromOld.Confirm(briefly(t)), database.ErrNoQuorum)

	standby.addStandby("DC3")
	watching, stopWatching := context.WithCancel(ctx)
	watched := inBackground(func() bool { quorum.Watch(watching, slog.New(slog.DiscardHandler)); return true })
	check.Eventually(t, patience, "the pool to leave the old writer", func() bool {
		reading := quorum.Begin()
		found, err := posted(ctx, db, "unconfirmed")
		if err != nil || reading.Confirm(ctx) != nil {
			return false
		}
		check.Equal(t, "a confirmed read has the lost commit", found, false)
		return true
	})
	expectError(t, "a read from the old writer, at the new one", fromOld.Confirm(ctx), database.ErrNoQuorum)
	_, err = sequencer.Submit(ctx, seq, deposit("later"))
	check.NoError(t, err)
	stopWatching()
	watched()

	sites, err := centers.Sites(urlOf(primary, standby), nil)
	check.NoError(t, err)
	if sound, _, err := verify.Copies(ctx, sites); len(sound) != 2 || err == nil || !strings.Contains(err.Error(), "the copies differ at posting 2") {
		t.Fatalf("two sound copies that have parted: got %d and %v", len(sound), err)
	}

	standby.setStandbyNames("")
	expectError(t, "a read once the server waits for nobody", quorum.Begin().Confirm(ctx), database.ErrNoQuorum)
	_, err = sequencer.Submit(briefly(t), seq, deposit("unprotected"))
	expectError(t, "a command once the server waits for nobody", err, sequencer.ErrNoAnswer)
}

// transactionsOf counts the transaction ids that some callers' barriers use up.
func transactionsOf(t *testing.T, db *pgxpool.Pool, callers int) int64 {
	t.Helper()
	const nextID = `SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint`
	before, quorum := pgtest.Value[int64](t, db, nextID), database.QuorumOf(db)
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			if err := quorum.Begin().Confirm(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	return pgtest.Value[int64](t, db, nextID) - before
}

func cancelEveryFormOfWrite(t *testing.T, primary *server, db *pgxpool.Pool) {
	t.Helper()
	const insert = `INSERT INTO notes VALUES ($1) RETURNING form`
	ctx := t.Context()
	for form, write := range map[string]func(string) error{
		"simple":   func(string) error { _, err := db.Exec(ctx, `INSERT INTO notes VALUES ('simple')`); return err },
		"prepared": func(form string) error { _, err := db.Exec(ctx, insert, form); return err },
		"row":      func(form string) error { return db.QueryRow(ctx, insert, form).Scan(nil) },
		"rows": func(form string) error {
			rows, _ := db.Query(ctx, insert, form)
			_, err := pgx.CollectRows(rows, pgx.RowTo[string])
			return err
		},
		"batch": func(form string) error {
			queries := &pgx.Batch{}
			queries.Queue(insert, form)
			return db.SendBatch(ctx, queries).Close()
		},
		"transaction": func(form string) error {
			return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error { _, err := tx.Exec(ctx, insert, form); return err })
		},
	} {
		written := inBackground(func() error { return write(form) })
		primary.cancelWait("tallyline")
		if err := written(); err == nil || !database.Transient(err) {
			t.Errorf("%s: a cancelled wait gave %v", form, err)
		}
		primary.await(form+" to show", `SELECT EXISTS (SELECT FROM notes WHERE form = '`+form+`')`)
	}
}
