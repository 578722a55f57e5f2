package main

import (
	"log/slog"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/api/pages"
	"github.com/tallyline/tallyline/api/services"
	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/approval"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/backlog"
	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/inbox"
	"github.com/tallyline/tallyline/internal/interbank"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/participant"
	"github.com/tallyline/tallyline/internal/payment"
	"github.com/tallyline/tallyline/internal/payout"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/reconcile"
	"github.com/tallyline/tallyline/internal/refund"
	"github.com/tallyline/tallyline/internal/review"
	"github.com/tallyline/tallyline/internal/rulebook"
	"github.com/tallyline/tallyline/internal/secret"
	"github.com/tallyline/tallyline/internal/terms"
	"github.com/tallyline/tallyline/internal/transfer"
	"github.com/tallyline/tallyline/internal/webhook"
	"github.com/tallyline/tallyline/sequencer"
	"github.com/tallyline/tallyline/workflows/launch"
)

func (c *serveCommand) policy() approval.Policy {
	return approval.Policy{Amount: c.StepUpAmount, DailyTotal: c.StepUpDailyTotal, NewPayee: c.StepUpNewPayee}
}

func (c *serveCommand) wire(db *pgxpool.Pool, keys *secret.Keyring, seq *sequencer.Sequencer, launcher *launch.Launcher, reader *iso20022.Reader, log *slog.Logger) services.Services {
	directory := &auth.Directory{DB: db, Keys: keys, Issuer: c.PublicURL, TokenLifetime: c.TokenLifetime, AuthenticatorDelay: c.AuthenticatorDelay}
	banks := provider.NewRegistry(db, keys)
	payments := payment.Rules{PublicURL: c.PublicURL, Deadline: c.MovementDeadline, AuthorizationLifetime: c.AuthorizationLifetime}
	transfers := transfer.Rules{Deadline: c.MovementDeadline}
	engine := movement.NewEngine(db, seq, rulebook.New(payments, transfers))
	engine.ReviewAfter = c.ReviewAfter
	all := services.Services{
		DB: db, Directory: directory, Banks: banks, Movements: engine, Launcher: launcher, PublicURL: c.PublicURL, Log: log,
		TemporalUIURL: c.TemporalUIURL, TemporalNamespace: c.TemporalNamespace,
		Gate: &auth.Gate{Directory: directory, Log: log, CallerRate: c.CallerRate, AddressRate: c.AddressRate},
		Links: &accountlink.Service{
			DB: db, Keys: keys, Sequencer: seq, Banks: banks, Log: log,
			CallbackURL: c.PublicURL + pages.CallbackPath, RedirectURIs: c.LinkRedirectURIs, WarnBefore: c.ConsentWarning,
		},
		Approvals: approval.Service{Engine: engine, Sequencer: seq, Directory: directory, Banks: banks, Policy: c.policy(), Deadline: c.MovementDeadline},
		Payments:  payment.Service{Rules: payments, Engine: engine, Policy: c.policy()},
		Refunds:   refund.Service{Engine: engine, Deadline: c.MovementDeadline},
		Transfers: transfer.Service{Rules: transfers, Engine: engine, Banks: banks, Keys: keys, Policy: c.policy(), PublicURL: c.PublicURL},
		Payouts:   payout.Service{Engine: engine, Terms: terms.Store{DB: db, Keys: keys, Banks: banks}, Deadline: c.MovementDeadline},
		Endpoints: webhook.Endpoints{DB: db, Keys: keys, Guard: webhook.Guard{Allowed: c.WebhookAllowedNetworks}},
	}
	all.Backlog = &backlog.Gauge{DB: db, Limit: c.MaxBacklog, Log: log}
	all.Inbox = inbox.Inbox{DB: db, Keys: keys, Banks: banks, Movements: engine, Links: all.Links}
	all.Participants, all.Calendar = participant.Store{DB: db}, calendar.Business{DB: db, Sequencer: seq}
	all.Interbank = &interbank.Service{
		DB: db, Sequencer: seq, Reader: reader, Participants: all.Participants, Calendar: all.Calendar, Start: launcher.StartInterbank,
	}
	all.Reviews = &review.Service{DB: db, Sequencer: seq, Movements: engine, Directory: directory, Banks: banks, Nudge: launcher.Nudge, Start: launcher.Start}
	all.Reconciler = &reconcile.Service{DB: db, Sequencer: seq, Movements: engine, Banks: banks, Nudge: launcher.Nudge, Wake: launcher.NudgeRun}
	return all
}
