package main

import (
	"context"
	"log/slog"
	"time"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/pause"
	"github.com/tallyline/tallyline/internal/payment"
	"github.com/tallyline/tallyline/internal/restore"
	"github.com/tallyline/tallyline/internal/rulebook"
	"github.com/tallyline/tallyline/internal/transfer"
	"github.com/tallyline/tallyline/sequencer"
)

type restoreCommand struct {
	Status        restoreStatus  `cmd:"" help:"Show what is paused and why, and the movements that wait."`
	Declare       declareRestore `cmd:"" help:"Pause all sending, after a restore that was not noticed."`
	Resume        resumeBank     `cmd:"" help:"Send to a bank again, once its statements cover the gap and its differences are resolved."`
	ResumeGateway resumeGateway  `cmd:"" help:"Take participants' messages again, once you have agreed their balances with them."`
	GiveUp        giveUp         `cmd:"" help:"End a waiting movement unsent, as OUTCOME_FORGOTTEN."`
}

// thenStatus runs a change, and prints what still waits after it.
func thenStatus(ctx context.Context, admin *adminCommand, change func(*auth.Directory) error) error {
	return with(ctx, admin, func(d *auth.Directory) (restore.Status, error) {
		if err := change(d); err != nil {
			return restore.Status{}, err
		}
		return (&restore.Watch{Log: slog.New(slog.DiscardHandler)}).Read(ctx, d.DB)
	})
}

type restoreStatus struct{}

func (*restoreStatus) Run(ctx context.Context, admin *adminCommand) error {
	return thenStatus(ctx, admin, func(*auth.Directory) error { return nil })
}

type declareRestore struct {
	Since time.Time `required:"" placeholder:"TIME" help:"When the backup began, or earlier, such as 2027-03-01T02:00:00Z."`
}

func (a *declareRestore) Run(ctx context.Context, admin *adminCommand) error {
	return thenStatus(ctx, admin, func(d *auth.Directory) error { return restore.Declare(ctx, d.DB, audit.CommandLine, a.Since) })
}

type resumeBank struct {
	Institution id.Institution `arg:"" help:"The bank's id."`
}

func (a *resumeBank) Run(ctx context.Context, admin *adminCommand) error {
	return thenStatus(ctx, admin, func(d *auth.Directory) error { return restore.Resume(ctx, d.DB, audit.CommandLine, a.Institution) })
}

type resumeGateway struct{}

func (*resumeGateway) Run(ctx context.Context, admin *adminCommand) error {
	return (&resumeBank{pause.Gateway}).Run(ctx, admin)
}

type giveUp struct {
	ID id.Movement `arg:"" help:"The movement's id."`
}

func (a *giveUp) Run(ctx context.Context, admin *adminCommand) error {
	return thenStatus(ctx, admin, func(d *auth.Directory) error {
		seq := sequencer.Start(d.DB, slog.New(slog.DiscardHandler))
		defer seq.Close()
		_, err := restore.GiveUp(ctx, movement.NewEngine(d.DB, seq, rulebook.New(payment.Rules{}, transfer.Rules{})), audit.CommandLine, a.ID)
		return err
	})
}
