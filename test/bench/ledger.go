package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/migrations"
	"github.com/tallyline/tallyline/sequencer"
)

const (
	ledgerCallers = 256
	coldAccounts  = 1000
)

//go:embed row_locking.sql
var rowLockingFunction string

// nthPosting is the same for both ledgers: from one of many accounts into one hot account.
func nthPosting(n int64) (key string, from, to ledger.Account) {
	return "bench-" + strconv.FormatInt(n, 10),
		ledger.Account{Kind: ledger.Bank, Owner: strconv.FormatInt(n%coldAccounts, 10), Currency: "KRW"},
		ledger.Account{Kind: ledger.Merchant, Owner: "hot", Currency: "KRW"}
}

func postings(seq *sequencer.Sequencer) *load {
	return &load{name: fmt.Sprintf("sequencer with hash chain, %d callers", ledgerCallers), one: func(ctx context.Context, n int64) error {
		key, from, to := nthPosting(n)
		posting := ledger.Posting{Key: ledger.Key(key), Legs: []ledger.Leg{ledger.Debit(from, 100), ledger.Credit(to, 100)}}
		_, err := sequencer.Submit(ctx, seq, sequencer.Post(posting))
		return err
	}}
}

// compareLedgerWhileReconciling posts into the sandbox's own database, where a long snapshot would hurt.
func (b *bench) compareLedgerWhileReconciling(ctx context.Context, reconcile func() error) error {
	db, err := database.Open(ctx, b.sandbox.DatabaseURL)
	if err != nil {
		return err
	}
	defer db.Close()
	seq := sequencer.Start(db, slog.Default())
	defer seq.Close()
	work := postings(seq)
	alone, err := measure(ctx, ledgerCallers, b.Duration/4, work)
	if err != nil {
		return err
	}
	reconciled := make(chan error, 1)
	go func() { reconciled <- reconcile() }()
	meanwhile, err := work.runWhile(ctx, ledgerCallers, func() bool { return len(reconciled) == 0 })
	if err := errors.Join(err, <-reconciled); err != nil {
		return err
	}
	printHeading("Ledger postings beside a running product")
	printRow(work.name, alone[0], alone[0])
	printRow(fmt.Sprintf("while a reconciliation runs, for %.1f s", meanwhile.elapsed.Seconds()), meanwhile, alone[0])
	return nil
}

func (b *bench) compareLedgers(ctx context.Context) error {
	printHeading("Ledger postings into one hot account")
	name, baseline, err := b.rowLockingLedger(ctx)
	if err != nil {
		return err
	}
	printRow(name, baseline, baseline)

	db, err := b.scratchDatabase(ctx, "bench_sequencer")
	if err != nil {
		return err
	}
	defer db.Close()
	seq := sequencer.Start(db, slog.Default())
	defer seq.Close()
	work := postings(seq)
	measured, err := measure(ctx, ledgerCallers, b.Duration/2, work)
	if err != nil {
		return err
	}
	printRow(work.name, measured[0], baseline)
	report, err := ledger.Verify(ctx, db)
	if err == nil && int64(report.Head.Seq) != work.started.Load() {
		err = fmt.Errorf("%d calls made %d postings", work.started.Load(), report.Head.Seq)
	}
	return err
}

// rowLockingLedger tries several client counts, and returns the best.
func (b *bench) rowLockingLedger(ctx context.Context) (name string, best measurement, err error) {
	db, err := b.scratchDatabase(ctx, "bench_row_locking")
	if err != nil {
		return "", best, err
	}
	defer db.Close()
	if _, err := db.Exec(ctx, rowLockingFunction); err != nil {
		return "", best, err
	}
	work := &load{name: "row-locking ledger", one: func(ctx context.Context, n int64) error {
		key, from, to := nthPosting(n)
		_, err := db.Exec(ctx, `SELECT post($1, $2, $3, 100)`, key, from.String(), to.String())
		return err
	}}
	for _, clients := range []int{1, 2, 4, 8, 16} {
		measured, err := measure(ctx, clients, b.Duration/6, work)
		if err != nil {
			return "", best, err
		}
		if name == "" || measured[0].perSecond() > best.perSecond() {
			name, best = fmt.Sprintf("baseline: row-locking function, best at %d clients", clients), measured[0]
		}
	}
	return name, best, nil
}

// scratchDatabase returns a new database with the product's schema, in the sandbox's cluster.
func (b *bench) scratchDatabase(ctx context.Context, name string) (*pgxpool.Pool, error) {
	product, err := database.Open(ctx, b.sandbox.DatabaseURL)
	if err != nil {
		return nil, err
	}
	defer product.Close()
	if _, err := product.Exec(ctx, "CREATE DATABASE "+name); err != nil {
		return nil, err
	}
	db, err := database.Open(ctx, strings.Replace(b.sandbox.DatabaseURL, "/tallyline?", "/"+name+"?", 1))
	if err != nil {
		return nil, err
	}
	if _, err := migrations.Apply(ctx, db); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}
