package main

import (
	"context"
	"fmt"

	"github.com/tallyline/tallyline/internal/interbank"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/outbox"
	"github.com/tallyline/tallyline/internal/payment"
	"github.com/tallyline/tallyline/internal/transfer"
	"github.com/tallyline/tallyline/ledger"
)

type verifyCommand struct {
	databaseFlags
}

func (c *verifyCommand) Run(ctx context.Context) error {
	db, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	journal, err := ledger.Verify(ctx, db)
	if err != nil {
		return err
	}
	movements, err := movement.Verify(ctx, db, rulebook(payment.Rules{}, transfer.Rules{}), journal.Head.Seq)
	if err != nil {
		return err
	}
	transactions, err := interbank.Verify(ctx, db)
	if err != nil {
		return err
	}
	events, err := outbox.Verify(ctx, db)
	if err != nil {
		return err
	}
	fmt.Printf("ok: %d postings, %d accounts, %d open holds, %d movements, %d interbank transactions, %d events\nhead: %x\n",
		journal.Head.Seq, journal.Accounts, journal.OpenHolds, movements, transactions, events, journal.Head.Hash)
	return nil
}
