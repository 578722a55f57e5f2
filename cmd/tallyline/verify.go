package main

import (
	"context"
	"fmt"

	"github.com/tallyline/tallyline/internal/verify"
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
	r, err := verify.All(ctx, db)
	if err != nil {
		return err
	}
	fmt.Printf("ok: %d postings, %d accounts, %d open holds, %d movements, %d interbank transactions, %d events\nhead: %x\n",
		r.Head.Seq, r.Accounts, r.OpenHolds, r.Movements, r.Transactions, r.Events, r.Head.Hash)
	return nil
}
