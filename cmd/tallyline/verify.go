package main

import (
	"context"
	"fmt"

	"github.com/tallyline/tallyline/internal/centers"
	"github.com/tallyline/tallyline/internal/verify"
)

type verifyCommand struct {
	databaseFlags
	centerNamesFlag
}

func (c *verifyCommand) Run(ctx context.Context) error {
	sites, err := centers.Sites(c.DatabaseURL, c.CenterNames)
	if err != nil {
		return err
	}
	if len(sites) > 1 {
		return verifyCopies(ctx, sites)
	}
	db, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	r, err := verify.All(ctx, db)
	if err != nil {
		return err
	}
	fmt.Printf("%s\nhead: %x\n", passed(r), r.Head.Hash)
	return nil
}

func verifyCopies(ctx context.Context, sites []centers.Site) error {
	copies, common, err := verify.Copies(ctx, sites)
	for _, c := range copies {
		fmt.Printf("%s %s\n%[1]s head: %[3]x\n", c.Center, passed(c.Report), c.Head.Hash)
	}
	if err == nil {
		fmt.Printf("all %d copies agree at posting %d: %x\n", len(copies), common.Seq, common.Hash)
	}
	return err
}

func passed(r verify.Report) string {
	return fmt.Sprintf("ok: %d postings, %d accounts, %d open holds, %d movements, %d interbank transactions, %d events",
		r.Head.Seq, r.Accounts, r.OpenHolds, r.Movements, r.Transactions, r.Events)
}
