// Package inbox takes banks' webhooks: each is verified, stored once and acknowledged, and applied afterwards.
package inbox

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

const (
	applyBatch   = 500
	applyAtOnce  = 32
	appliedState = "APPLIED"
)

// Result is what became of a webhook on arrival.
type Result string

// A webhook is refused for its signature or its form.
const (
	Stored    Result = "stored"
	Duplicate Result = "duplicate"
	Refused   Result = "refused"
)

// Results lists them all.
var Results = []Result{Stored, Duplicate, Refused}

// Observer is told of the webhooks of institutions that exist.
type Observer interface {
	Received(id.Institution, Result)
	// Applied is for evidence, and has the time since the bank observed it.
	Applied(institution id.Institution, lag time.Duration)
}

// Inbox stores and applies webhooks.
type Inbox struct {
	DB        *pgxpool.Pool
	Keys      *secret.Keyring
	Banks     *provider.Registry
	Movements *movement.Engine
	Links     *accountlink.Service
	Observer  Observer
}

// Receive returns once the webhook is stored. A repeat of an event changes nothing.
func (i Inbox) Receive(ctx context.Context, institution id.Institution, header http.Header, body []byte) error {
	bank, err := i.Banks.Bank(ctx, institution)
	if err != nil {
		return err
	}
	rowID := id.NewEvidence()
	eventID, err := bank.VerifyWebhook(header, body)
	if err == nil {
		_, err = provider.ReadNotice(institution, rowID, body)
	}
	if err != nil {
		i.Observer.Received(bank.ID, Refused)
		return err
	}
	// The body is sealed, because a bank may add fields of its own, such as an account number.
	inserted, err := i.DB.Exec(ctx, `INSERT INTO bank_webhooks (id, institution_id, event_id, sealed_body) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		rowID, institution, eventID, i.Keys.Seal(secret.Text(body), string(rowID)))
	if err != nil {
		return err
	}
	result := Stored
	if inserted.RowsAffected() == 0 {
		result = Duplicate
	}
	i.Observer.Received(bank.ID, result)
	return nil
}

type stored struct {
	ID          id.Evidence
	Institution id.Institution
	Body        secret.Sealed
}

// ApplyDue applies the webhooks that wait, and passes changed each movement that one was about. Each is
// leased, so one that a process dies with is applied again, which the transition function makes harmless.
func (i Inbox) ApplyDue(ctx context.Context, changed func(id.Movement)) error {
	rows, _ := i.DB.Query(ctx, `
		UPDATE bank_webhooks SET due_at = now() + interval '10 seconds'
		WHERE id = ANY(ARRAY(SELECT id FROM bank_webhooks WHERE due_at <= now() ORDER BY due_at LIMIT $1 FOR UPDATE SKIP LOCKED))
		RETURNING id, institution_id, sealed_body`, applyBatch)
	due, err := pgx.CollectRows(rows, pgx.RowToStructByPos[stored])
	var group errgroup.Group
	group.SetLimit(applyAtOnce)
	for _, webhook := range due {
		group.Go(func() error {
			outcome, err := appliedState, i.apply(ctx, webhook, changed)
			// An attempt is committed before it is sent, so a reference that we do not know is not ours.
			if refused, ok := errors.AsType[*refusal.Error](err); ok {
				outcome = string(refused.Code)
			} else if err != nil {
				return err
			}
			_, err = i.DB.Exec(ctx, `UPDATE bank_webhooks SET due_at = NULL, outcome = $2 WHERE id = $1`, webhook.ID, outcome)
			return err
		})
	}
	return errors.Join(err, group.Wait())
}

func (i Inbox) apply(ctx context.Context, webhook stored, changed func(id.Movement)) error {
	body, err := i.Keys.Open(webhook.Body, string(webhook.ID))
	if err != nil {
		return err
	}
	notice, err := provider.ReadNotice(webhook.Institution, webhook.ID, []byte(body))
	if err != nil {
		return err
	}
	if notice.RevokedConsent != "" {
		return i.Links.RevokedAtBank(ctx, webhook.Institution, notice.RevokedConsent)
	}
	movementID, err := i.Movements.FindByReference(ctx, webhook.Institution, notice.Evidence.Reference)
	if err != nil {
		return err
	}
	if _, err := i.Movements.Settle(ctx, movementID, notice.Evidence); err != nil {
		return err
	}
	i.Observer.Applied(webhook.Institution, time.Since(notice.Evidence.ObservedAt))
	changed(movementID)
	return nil
}
