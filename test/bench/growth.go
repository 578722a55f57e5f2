package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/payment"
	"github.com/tallyline/tallyline/internal/rulebook"
	"github.com/tallyline/tallyline/internal/transfer"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/sequencer"
)

const fewMovements = 15_000

// measureGrowth has a sandbox of its own, whose banks never hear of these payments.
func (b *bench) measureGrowth(ctx context.Context) error {
	return b.onSandbox(ctx, func(b *bench) error {
		db, err := database.Open(ctx, b.sandbox.DatabaseURL)
		if err != nil {
			return err
		}
		defer db.Close()
		seq := sequencer.Start(db, slog.Default())
		defer seq.Close()
		work := b.writerAlone(db, seq)
		fmt.Printf("\n%-30s %20s %10s %10s %10s %10s\n", "Growth", "writer, per second", "verify s", "verify MB", "export s", "serve MB")
		for _, total := range []int64{fewMovements, 10 * fewMovements} {
			written, err := work.runWhile(ctx, ledgerCallers, func() bool { return work.started.Load() < total })
			if err != nil {
				return err
			}
			began := time.Now()
			verifyPeak, err := runWatched(b.sandbox.Tallyline(ctx, "verify"))
			if err != nil {
				return fmt.Errorf("verify: %w", err)
			}
			verified := time.Since(began)
			peak, err := b.watchMemory()
			began = time.Now()
			export, exportErr := b.sandbox.Merchant(0).Do(ctx, client.Request{Path: "/v1/balance/transactions.csv"})
			if err := errors.Join(err, exportErr); err != nil {
				return err
			}
			if lines := int64(bytes.Count(export.Body, []byte("\n"))); lines < total {
				return fmt.Errorf("the export of %d payments has %d lines", total, lines)
			}
			fmt.Printf("  %-28s %20.0f %10.2f %10d %10.2f %10d\n", fmt.Sprint(total, " payments"), written.perSecond(),
				verified.Seconds(), verifyPeak, time.Since(began).Seconds(), peak())
		}
		return nil
	})
}

// writerAlone puts a payment's three commands to the single writer, without HTTP, Temporal or a bank.
func (b *bench) writerAlone(db *pgxpool.Pool, seq *sequencer.Sequencer) *load {
	rules := payment.Rules{Deadline: time.Hour}
	engine := movement.NewEngine(db, seq, rulebook.New(rules, transfer.Rules{}))
	payments, merchant := payment.Service{Rules: rules, Engine: engine}, id.Principal(b.sandbox.Merchants[0].ID)
	return &load{name: "the writer alone", one: func(ctx context.Context, _ int64) error {
		order := id.Unique()
		m, _, err := payments.Create(ctx, merchant, order, payment.Request{
			MerchantID: merchant, OrderRef: order, AccountLinkID: id.Link(b.sandbox.Accounts["ok"].LinkID), AmountMinor: 1000, Currency: "KRW",
		})
		if err != nil {
			return err
		}
		opened, err := engine.OpenAttempt(ctx, m.ID, m.Route, movement.Terms{Reference: movement.Reference(order), RequestTTL: time.Minute, Timeout: time.Minute})
		if err != nil || !opened.Permitted {
			return err // After a long stall, the sandbox's sweeper may have taken it over.
		}
		sent := opened.Attempt()
		m, err = engine.Settle(ctx, m.ID, movement.Evidence{
			ID: id.NewEvidence(), Institution: sent.Institution, Source: movement.FromReply, Outcome: movement.Executed,
			Reference: sent.Reference, Echo: sent.Reference, Amount: sent.Amount, Send: sent.Sends, ObservedAt: time.Now(),
		})
		if err == nil && m.Status != movement.Succeeded {
			err = fmt.Errorf("%s is %s", m.ID, m.Status)
		}
		return err
	}}
}
