package approval

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/mandate"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/sequencer"
)

// Service takes payers' decisions.
type Service struct {
	Engine    *movement.Engine
	Sequencer *sequencer.Sequencer
	Directory *auth.Directory
	Banks     *provider.Registry
	Policy    Policy
	// Deadline is how long an approved movement may wait for its bank.
	Deadline time.Duration
}

// Prompt is what a payer is asked.
type Prompt struct {
	movement.Movement
	// Open says that the movement waits for this payer's decision.
	Open bool
	// StepUp says why approving takes a second proof, or is "".
	StepUp movement.ActionReason
}

// Choice is a payer's approval.
type Choice struct {
	// Version is the status_version that the payer saw.
	Version int
	Link    id.Link
	// Proof or AtBank is the step-up, where one is needed.
	Proof  auth.StepUp
	AtBank bool
	// Mandate, if set, also lets the merchant debit the link in future.
	Mandate *mandate.Limits
}

// prompt hides a movement from all but its payer. One that has none yet is open to whoever was sent to its page.
func (s Service) prompt(b *sequencer.Batch, payer id.Principal, m movement.Movement) (Prompt, error) {
	if m.ID == "" || (m.Payer != "" && m.Payer != payer) || m.Kind == movement.Refund || m.Kind == movement.Payout ||
		(m.AwaitsPayer() && auth.Disabled(b, m.Owner)) {
		return Prompt{}, refusal.New(refusal.NotFound, "id", "there is nothing here for you to approve")
	}
	asked := m
	asked.Payer = payer
	return Prompt{Movement: m, Open: m.AwaitsPayer() && b.Now.Before(m.ExpiresAt), StepUp: s.Policy.Flag(b, asked)}, nil
}

// Prompt returns a movement as its payer may see it.
func (s Service) Prompt(ctx context.Context, payer id.Principal, movementID id.Movement) (Prompt, error) {
	return sequencer.SubmitIfNeeded(ctx, s.Sequencer, func(b *sequencer.Batch) (sequencer.Decision[Prompt], error) {
		m, _ := movement.Get(b, movementID)
		prompt, err := s.prompt(b, payer, m)
		return sequencer.Decision[Prompt]{Result: prompt}, err
	})
}

func (s Service) decide(ctx context.Context, payer id.Principal, movementID id.Movement, version int, decide func(*sequencer.Batch, Prompt) (movement.Movement, func(), error)) (movement.Movement, error) {
	return s.Engine.Update(ctx, movementID, func(b *sequencer.Batch, m movement.Movement) (movement.Movement, func(), error) {
		prompt, err := s.prompt(b, payer, m)
		if err != nil {
			return m, nil, err
		}
		if !prompt.Open || m.Version != version {
			return m, nil, refusal.New(refusal.WrongStatus, "status_version", "it has changed since you saw it")
		}
		return decide(b, prompt)
	})
}

// Decline cancels a movement that waits for its payer. Nothing has been sent for it.
func (s Service) Decline(ctx context.Context, payer id.Principal, movementID id.Movement, version int) (movement.Movement, error) {
	return s.decide(ctx, payer, movementID, version, func(_ *sequencer.Batch, p Prompt) (movement.Movement, func(), error) {
		return p.Fail(movement.Canceled, movement.PayerDeclined), nil, nil
	})
}

// Approve lets the debit go ahead. The caller wakes its workflow.
func (s Service) Approve(ctx context.Context, payer auth.Principal, movementID id.Movement, choice Choice) (movement.Movement, error) {
	if choice.Mandate != nil {
		if err := choice.Mandate.Validate(); err != nil {
			return movement.Movement{}, err
		}
	}
	institutions, err := s.Banks.List(ctx)
	if err != nil {
		return movement.Movement{}, err
	}
	mandateID := id.NewMandate()
	return s.decide(ctx, payer.ID, movementID, choice.Version, func(b *sequencer.Batch, p Prompt) (movement.Movement, func(), error) {
		link, err := UsableLink(b, payer.ID, choice.Link, p.Amount.Currency)
		if err := cmp.Or(err, CheckSupport(p.Movement, link)); err != nil {
			return p.Movement, nil, err
		}
		m := From(p.Movement, link).Become(movement.Processing)
		switch {
		case p.StepUp == "":
			m.Approval = movement.ByLogin
		case choice.Proof.Covers(payer.ID, m.ID, m.Amount):
			m.Approval = movement.ByCode
		case choice.AtBank && institutions.Get(link.Institution).ConfirmsWithPayer:
			m.Approval = movement.ByBank
		default:
			return m, nil, refusal.New(refusal.StepUpRequired, "code", "this payment needs a code, or a bank that can confirm it")
		}
		old, hasMandate := mandate.Get(b, link.ID, m.Owner)
		m.LinkShared = hasMandate || choice.Mandate != nil || (p.LinkShared && p.Link == link.ID)
		m.Mandate, m.Failure, m.Waits = "", "", 0
		m.ReservedAt, m.DueAt, m.ExpiresAt = b.Now, b.Now, b.Now.Add(s.Deadline)
		grant := func() {}
		if choice.Mandate != nil && m.Kind == movement.Payment {
			// A field left blank at checkout does not lift a limit that the payer set before.
			limits := mandate.Limits{MaxAmount: choice.Mandate.MaxAmount, DailyLimit: cmp.Or(choice.Mandate.DailyLimit, old.DailyLimit)}
			grant = grantOn(b, link, mandateID, m.Owner, limits).Change
		}
		return m, func() {
			grant()
			sequencer.Use[approvals](b).rows.Add(m.ID, m.Try, m.Payer, m.Link, m.Amount.Minor, m.Approval, database.NullIfZero(p.StepUp), b.Now)
		}, nil
	})
}

// UsableLink returns one of the payer's links that can be debited. An empty currency takes any.
func UsableLink(b *sequencer.Batch, payer id.Principal, linkID id.Link, currency money.Currency) (accountlink.Link, error) {
	link, _ := accountlink.Get(b, linkID)
	switch hindrance := link.Hindrance(accountlink.WriteTransfer, b.Now); {
	case link.Payer != payer:
		return link, refusal.New(refusal.NotFound, "account_link_id", "there is no such account link")
	case hindrance != "":
		return link, refusal.New(refusal.LinkNotActive, "account_link_id", "%s", hindrance.Message())
	case currency != "" && link.Currency != currency:
		return link, refusal.New(refusal.CurrencyMismatch, "currency", "the linked account is not in %s", currency)
	}
	return link, nil
}

// approvals records each decision for good.
type approvals struct {
	rows database.Rows
}

func (*approvals) Load(*pgx.Batch) {}

func (a *approvals) Write(queries *pgx.Batch) {
	a.rows.Queue(queries, `
		INSERT INTO approvals (movement_id, try, payer_id, link_id, amount_minor, method, step_up_reason, approved_at)
		SELECT * FROM unnest($1::text[], $2::integer[], $3::text[], $4::text[], $5::bigint[], $6::text[], $7::text[], $8::timestamptz[])`)
}
