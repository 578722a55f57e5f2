package interbank

import (
	"context"
	"io"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/outbox"
	"github.com/tallyline/tallyline/internal/participant"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
)

// Direction says which way a funding goes.
type Direction money.Minor

// A funding adds to a settlement account, or takes from it.
const (
	Fund   Direction = 1
	Defund Direction = -1
)

// FundingRequest asks for a funding.
type FundingRequest struct {
	money.Amount
	Note string `json:"note,omitempty" maxLength:"140" doc:"The participant sees it."`
}

// Funding is an operator's change of a settlement account. Its amount is negative where money was taken out.
type Funding struct {
	ID          id.Funding   `json:"id"`
	Participant id.Principal `json:"participant_id"`
	FundingRequest
	PostedAt time.Time `json:"posted_at"`

	operator id.Principal
	key      dedupKey
}

var fundingColumns = database.Columns[Funding]{
	database.Col("id", "text", func(f *Funding) any { return &f.ID }),
	database.Col("dedup_key", "text", func(f *Funding) any { return &f.key }),
	database.Col("operator_id", "text", func(f *Funding) any { return &f.operator }),
	database.Col("participant_id", "text", func(f *Funding) any { return &f.Participant }),
	database.Col("amount_minor", "bigint", func(f *Funding) any { return &f.Minor }),
	database.Col("currency", "text", func(f *Funding) any { return &f.Currency }),
	database.Col("note", "text", func(f *Funding) any { return &f.Note }),
	database.Col("posted_at", "timestamptz", func(f *Funding) any { return &f.PostedAt }),
}

var selectFundings = `SELECT ` + fundingColumns.Names("") + ` FROM rtgs_fundings `

func (f Funding) postings() []ledger.Posting {
	central := ledger.Account{Kind: ledger.Central, Owner: "reserves", Currency: f.Currency}
	legs := []ledger.Leg{ledger.Debit(central, f.Minor), ledger.Credit(participant.Account(f.Participant, f.Currency), f.Minor)}
	return []ledger.Posting{{Key: postingKey(f.ID, "settle"), Legs: legs}}
}

func (f Funding) entry(day calendar.Day) iso20022.Entry {
	entry := iso20022.Entry{ClearingRef: string(f.ID), Amount: f.Amount, BookedAt: f.PostedAt, Day: day}
	if f.Note != "" {
		entry.Remittance = []string{f.Note}
	}
	return entry
}

// Fund posts a funding, once for each of an operator's keys. It works on a suspended participant too.
func (s *Service) Fund(ctx context.Context, operator audit.Actor, key, name string, direction Direction, request FundingRequest) (f Funding, replayed bool, err error) {
	if err := movement.ValidateAmount(request.Amount); err != nil {
		return f, false, err
	}
	owner, err := s.Participants.Get(ctx, name)
	if err != nil {
		return f, false, err
	}
	if !owner.Holds(request.Currency) {
		return f, false, refusal.New(refusal.CurrencyMismatch, "currency", "the participant has no account in %s; add it to its currencies first", request.Currency)
	}
	request.Minor *= money.Minor(direction)
	wanted := Funding{ID: id.NewFunding(), Participant: owner.ID, FundingRequest: request, operator: operator.ID, key: keyOf(operator.ID, "key", key)}
	f, err = sequencer.Submit(ctx, s.Sequencer, func(b *sequencer.Batch) (decision sequencer.Decision[Funding], err error) {
		set, days, f := sequencer.Use[fundings](b), calendar.Of(b), wanted
		available := b.Balance(participant.Account(owner.ID, f.Currency)).Available()
		switch earlier, used := set.byKey.Get(b, f.key); {
		case used && (earlier.Participant != f.Participant || earlier.FundingRequest != f.FundingRequest):
			return decision, refusal.New(refusal.IdempotencyConflict, "Idempotency-Key", "this key was used for a different request, about %s", earlier.ID)
		case used:
			return sequencer.Decision[Funding]{Result: earlier}, nil
		case -f.Minor > available:
			return decision, refusal.New(refusal.InsufficientBalance, "amount_minor", "the available balance is %d %s minor units", available, f.Currency)
		}
		f.PostedAt = b.Now
		return sequencer.Decision[Funding]{Result: f, Posting: &f.postings()[0], Change: func() {
			set.byKey.Put(f.key, f)
			set.added.Add(fundingColumns.Fields(&f)...)
			audit.Add(b, operator, map[Direction]audit.Action{Fund: "participant.fund", Defund: "participant.defund"}[direction], owner.ID, "")
			outbox.Publish(b, owner.ID, "funding.posted", struct {
				Funding
				Document string `json:"document"`
			}{f, text(func(out io.Writer) error {
				return iso20022.WriteNotification(out, owner.ISOAccount(f.Currency), f.entry(days.At(b.Now)), b.Now)
			})})
		}}, nil
	})
	return f, f.ID != wanted.ID, err
}

type fundings struct {
	byKey sequencer.Rows[dedupKey, Funding]
	added database.Rows
}

func (s *fundings) Load(queries *pgx.Batch) {
	if keys := s.byKey.Pending(); len(keys) > 0 {
		queries.Queue(selectFundings+`WHERE dedup_key = ANY($1)`, keys).Query(database.EachRow(func(row pgx.CollectableRow) error {
			f, err := fundingColumns.Scan(row)
			s.byKey.Put(f.key, f)
			return err
		}))
	}
}

func (s *fundings) Write(queries *pgx.Batch) {
	s.added.Queue(queries, fundingColumns.Insert("rtgs_fundings"))
}
