package interbank

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/participant"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/ledger"
)

const statementPage = 2000

// Statement is a participant's business day, ready to be written.
type Statement struct {
	Day     calendar.Day
	owner   participant.Participant
	period  calendar.Period
	service *Service
}

// Statement finds a participant's business day, or the open one if day is empty.
func (s *Service) Statement(ctx context.Context, name string, day calendar.Day) (Statement, error) {
	owner, err := s.Participants.Get(ctx, name)
	if err != nil {
		return Statement{}, err
	}
	if len(owner.Currencies) == 0 {
		return Statement{}, refusal.New(refusal.NotFound, "id", "the participant has no account")
	}
	period, err := s.Calendar.Locate(ctx, day, day)
	return Statement{period.LastDay, owner, period, s}, err
}

// Write writes the camt.053, with one Stmt for each account. It reads the entries a page at a time.
func (st Statement) Write(ctx context.Context, out io.Writer) error {
	s, period := st.service, st.period
	statements := make([]iso20022.Statement, len(st.owner.Currencies))
	for i, currency := range st.owner.Currencies {
		account := participant.Account(st.owner.ID, currency)
		opening, openingErr := ledger.PostedBefore(ctx, s.DB, account, period.First)
		closing, closingErr := ledger.PostedBefore(ctx, s.DB, account, period.Before)
		if err := errors.Join(openingErr, closingErr); err != nil {
			return err
		}
		statements[i] = iso20022.Statement{
			Account: st.owner.ISOAccount(currency), Day: st.Day, From: period.From, To: period.To, Closed: period.Closed,
			Opening: opening, Closing: closing, Entries: s.entries(ctx, account, st.Day, period),
		}
	}
	return iso20022.WriteStatements(out, statements, time.Now())
}

func (s *Service) entries(ctx context.Context, account ledger.Account, day calendar.Day, period calendar.Period) iter.Seq2[iso20022.Entry, error] {
	return func(yield func(iso20022.Entry, error) bool) {
		banks := map[id.Principal]participant.Participant{}
		for from := period.First; from < period.Before; {
			var entries []iso20022.Entry
			var err error
			if entries, from, err = s.entriesFrom(ctx, account, day, from, period.Before, banks); err != nil {
				yield(iso20022.Entry{}, err)
				return
			}
			for _, entry := range entries {
				if !yield(entry, nil) {
					return
				}
			}
		}
	}
}

// entriesFrom reads a page, and returns where the next one starts. It adds the banks that it meets to banks.
func (s *Service) entriesFrom(ctx context.Context, account ledger.Account, day calendar.Day, from, before ledger.Seq, banks map[id.Principal]participant.Participant) ([]iso20022.Entry, ledger.Seq, error) {
	// No posting has two lines that move money on one settlement account, so a page ends between postings.
	rows, _ := s.DB.Query(ctx, `
		SELECT e.seq, split_part(p.key, '/', 1) FROM entries e JOIN postings p USING (seq)
		WHERE (e.account, e.seq) >= ($1, $2) AND (e.account, e.seq) < ($1, $3) AND e.amount_minor <> 0
		ORDER BY e.account, e.seq LIMIT $4`, account.String(), from, before, statementPage)
	var seq ledger.Seq
	var cause string
	var causes []string
	if _, err := pgx.ForEachRow(rows, []any{&seq, &cause}, func() error { causes = append(causes, cause); return nil }); err != nil {
		return nil, 0, err
	}
	rows, _ = s.DB.Query(ctx, selectTransactions+`WHERE id = ANY($1)`, causes)
	settled, err := pgx.CollectRows(rows, allColumns.Scan)
	rows, _ = s.DB.Query(ctx, selectFundings+`WHERE id = ANY($1)`, causes)
	funded, fundedErr := pgx.CollectRows(rows, fundingColumns.Scan)
	if err := errors.Join(err, fundedErr); err != nil {
		return nil, 0, err
	}
	byCause := map[string]iso20022.Entry{}
	for _, t := range settled {
		for _, bank := range []id.Principal{t.Sender, t.Receiver} {
			if banks[bank].ID == "" {
				if banks[bank], err = s.Participants.Get(ctx, string(bank)); err != nil {
					return nil, 0, err
				}
			}
		}
		byCause[string(t.ID)] = t.entry(id.Principal(account.Owner), banks[t.Sender], banks[t.Receiver])
	}
	for _, f := range funded {
		byCause[string(f.ID)] = f.entry(day)
	}
	if len(byCause) != len(causes) {
		return nil, 0, ledger.Faultf("%s has postings that neither a transaction nor a funding explains", account)
	}
	entries := make([]iso20022.Entry, len(causes))
	for i, cause := range causes {
		entries[i] = byCause[cause]
	}
	if len(causes) < statementPage {
		return entries, before, nil
	}
	return entries, seq + 1, nil
}
