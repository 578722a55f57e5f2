package movement

import (
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/pause"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/sequencer"
)

// Held reports whether the movement waits out a restore. Its row says that the step was not sent, but a
// forgotten request may have carried it out, so it is neither sent nor given up.
func (m Movement) Held() bool {
	return m.Quarantined && !m.Status.Final() && m.Attempt().State.NothingSent()
}

// PausedBy reports whether the movement needs a bank that is paused, or a balance that one may still change.
// A checkout may have been paid at any bank.
func (m Movement) PausedBy(paused pause.Set) bool {
	anyBankMatters := m.Kind == Refund || m.Kind == Payout || (m.Kind == Payment && m.Mandate == "")
	// A transfer whose credit is unsent may have been returned at the payer's bank.
	mayBeReturned := m.Kind == Transfer && paused.Has(m.AttemptAt(Debit).Institution)
	return paused.Has(m.Institution) || paused.Has(m.Payee.Institution) || mayBeReturned || (paused.AnyBank() && anyBankMatters)
}

// quarantine marks a movement that is made during a pause, or comes to a paused bank, because it may repeat a forgotten request.
func quarantine(b *sequencer.Batch, before, after Movement) Movement {
	if (before.ID == "" || after.Institution != before.Institution) && after.PausedBy(pause.Of(b)) {
		after.Quarantined = true
	}
	return after
}

// keepHeld moves a held movement's due time on, and reports whether it had to.
func (m Movement) keepHeld(now time.Time) (Movement, bool) {
	if m.DueAt.After(now) {
		return m, false
	}
	m.DueAt = now.Add(m.backoff(maxWaitToAsk) + maxWaitToAsk)
	return m, true
}

// checkQuarantine refuses a caller's decision that rests on nothing having been sent. A capture only waits.
func checkQuarantine(before, after Movement) error {
	if before.Quarantined && after.Quarantined && after.Status != before.Status && after.Status != Captured {
		return refusal.New(refusal.OutcomeUnknown, "id", "the database was restored, and the bank may have carried %s out; wait for its outcome", before.ID)
	}
	return nil
}

// Adopting is the decision that m becomes ready, and that the step in hand was sent after since, under a
// reference that a restore has forgotten. What became of it is left to the bank's evidence.
func (e *Engine) Adopting(b *sequencer.Batch, m, ready Movement, reference Reference, since time.Time) (sequencer.Decision[Movement], error) {
	known, request := sequencer.Use[references](b), sentRequest{ready.Institution, reference}
	if _, taken := known.rows.Get(b, request); taken || reference == "" {
		return decision{}, refusal.New(refusal.WrongStatus, "items", "the line has no reference, or one that a request of ours has already")
	}
	ready.DueAt, ready.Waits = b.Now, 0
	adopted, err := e.advance(b, m, ready.withAttempt(Attempt{
		Try: ready.Try, Step: ready.Step, Round: ready.Round, Institution: ready.Institution, Reference: reference, Amount: ready.StepAmount(),
		State: InDoubt, Sends: 1, Disputed: true, OpenedAt: since, ExpiresAt: b.Now,
	}))
	return adopted.And(func() { known.rows.Put(request, struct{}{}) }), err
}

type sentRequest struct {
	institution id.Institution
	reference   Reference
}

type references struct {
	rows sequencer.Rows[sentRequest, struct{}]
}

func (r *references) Load(queries *pgx.Batch) {
	for _, request := range r.rows.Pending() {
		queries.Queue(`SELECT FROM attempts WHERE institution_id = $1 AND reference = $2`, request.institution, request.reference).
			Query(func(rows pgx.Rows) error {
				if rows.Next() {
					r.rows.Put(request, struct{}{})
				}
				return rows.Err()
			})
	}
}

func (*references) Write(*pgx.Batch) {}
