// Package services is the application code that the JSON API and the pages both call.
package services

import (
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/approval"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/backlog"
	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/centers"
	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/inbox"
	"github.com/tallyline/tallyline/internal/interbank"
	"github.com/tallyline/tallyline/internal/metrics"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/participant"
	"github.com/tallyline/tallyline/internal/payment"
	"github.com/tallyline/tallyline/internal/payout"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/reconcile"
	"github.com/tallyline/tallyline/internal/refund"
	"github.com/tallyline/tallyline/internal/review"
	"github.com/tallyline/tallyline/internal/transfer"
	"github.com/tallyline/tallyline/internal/webhook"
	"github.com/tallyline/tallyline/workflows/launch"
)

const (
	// RequestTimeout bounds a request's wait for the database.
	RequestTimeout = 10 * time.Second
	// AnswerWithin is how long a request waits for a movement's outcome: a margin under the three seconds that we promise.
	AnswerWithin = 2750 * time.Millisecond
)

// Services are what the routes call.
type Services struct {
	DB           *pgxpool.Pool
	Gate         *auth.Gate
	Directory    *auth.Directory
	Links        *accountlink.Service
	Approvals    approval.Service
	Movements    *movement.Engine
	Payments     payment.Service
	Refunds      refund.Service
	Transfers    transfer.Service
	Payouts      payout.Service
	Banks        *provider.Registry
	Inbox        inbox.Inbox
	Interbank    *interbank.Service
	Participants participant.Store
	Reconciler   *reconcile.Service
	Reviews      *review.Service
	Calendar     calendar.Business
	Endpoints    webhook.Endpoints
	Backlog      *backlog.Gauge
	Centers      *centers.Monitor
	Quorum       *database.Quorum
	Launcher     *launch.Launcher
	// Answered is told of each HTTP answer.
	Answered func(metrics.Answer)
	// WorkerStarted is nil in a process that has no worker.
	WorkerStarted func() bool
	PublicURL     string
	// TemporalUIURL may be empty.
	TemporalUIURL, TemporalNamespace string
	Log                              *slog.Logger
}
