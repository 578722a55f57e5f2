package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/review"
	"github.com/tallyline/tallyline/ledger"
)

// Proof ties one currency of one day together: the requests, the ledger and the bank. Amounts are our money there.
type Proof struct {
	Currency money.Currency `json:"currency"`

	Opening   money.Minor `json:"opening_minor" doc:"By the ledger, like the closing balance."`
	Collected money.Minor `json:"collected_minor" doc:"By the executed requests, like the next two."`
	Returned  money.Minor `json:"returned_minor" doc:"Refunds, returns and repayments."`
	PaidOut   money.Minor `json:"paid_out_minor" doc:"Payouts, and the credits of transfers."`
	Adjusted  money.Minor `json:"adjusted_minor" doc:"By rules, resolutions and journal entries."`
	Closing   money.Minor `json:"closing_minor"`

	Bank BankBalance `json:"bank"`
	// Unmatched is the day's loose lines less its loose requests. AdjustedToDate is by items alone, on all days.
	Unmatched      money.Minor `json:"unmatched_minor" doc:"This day's lines without a request of the day, less its requests without a line."`
	AdjustedToDate money.Minor `json:"resolved_to_date_minor" doc:"What review items have posted, up to the end of this day."`

	Explained    money.Minor  `json:"explained_minor" doc:"All days' unmatched amounts, less what was resolved: known differences, and what crossed the cut-off."`
	Unexplained  *money.Minor `json:"unexplained_minor" doc:"The bank's closing balance, less the ledger's, less what is explained. Null without the bank's."`
	LedgerAddsUp bool         `json:"ledger_adds_up" doc:"opening + collected − returned − paid out + adjusted = closing"`
	BankAddsUp   *bool        `json:"bank_adds_up" doc:"Null without both of the bank's balances."`
	Holds        bool         `json:"holds" doc:"Nothing that can be checked is wrong."`
}

func (p *Proof) count(step movement.Step, flow money.Minor) {
	switch step {
	case movement.Return:
		p.Returned -= flow
	case movement.Credit:
		p.PaidOut -= flow
	default:
		p.Collected += flow
	}
}

// conclude fills in what follows from the figures. It depends on earlier days, which a corrected file can change.
func (p *Proof) conclude(unmatchedEarlier money.Minor) {
	p.Explained = unmatchedEarlier + p.Unmatched - p.AdjustedToDate
	p.Unexplained = plus(p.Bank.Closing, new(-p.Closing-p.Explained))
	p.LedgerAddsUp = p.Opening+p.Collected-p.Returned-p.PaidOut+p.Adjusted == p.Closing
	if expected := plus(p.Bank.Opening, &p.Bank.Sum); expected != nil && p.Bank.Closing != nil {
		p.BankAddsUp = new(*expected == *p.Bank.Closing)
	}
	p.Holds = p.LedgerAddsUp && (p.BankAddsUp == nil || *p.BankAddsUp) && (p.Unexplained == nil || *p.Unexplained == 0)
}

func (m *matching) proof(currency money.Currency) *Proof {
	if m.proofs[currency] == nil {
		m.proofs[currency] = &Proof{Currency: currency, Bank: BankBalance{Currency: currency}}
	}
	return m.proofs[currency]
}

// prove adds the bank's and the ledger's figures, for each currency that either has.
func (m *matching) prove(ctx context.Context, bank []BankBalance) error {
	for _, balance := range bank {
		m.proof(balance.Currency).Bank = balance
	}
	for _, end := range m.ends {
		if end.lines == 0 {
			m.proof(end.Currency).Unmatched -= end.Minor
		} else if !end.Pending {
			m.proof(end.Currency).Unmatched += end.Minor
		}
	}
	held, heldErr := ledger.Currencies(ctx, m.DB, ledger.Bank, string(m.run.Institution))
	first, firstErr := ledger.FirstAt(ctx, m.DB, m.run.StartsAt)
	before, beforeErr := ledger.FirstAt(ctx, m.DB, m.until)
	if err := errors.Join(heldErr, firstErr, beforeErr); err != nil {
		return err
	}
	for _, currency := range held {
		p, account := m.proof(currency), ledger.Account{Kind: ledger.Bank, Owner: string(m.run.Institution), Currency: currency}
		opening, openingErr := ledger.PostedBefore(ctx, m.DB, account, first)
		closing, closingErr := ledger.PostedBefore(ctx, m.DB, account, before)
		byItems, byEntries, dayErr := review.Adjustments(ctx, m.DB, account, first, before)
		toDate, _, toDateErr := review.Adjustments(ctx, m.DB, account, 0, before)
		if err := errors.Join(openingErr, closingErr, dayErr, toDateErr); err != nil {
			return err
		}
		p.Opening, p.Closing, p.Adjusted, p.AdjustedToDate = -opening, -closing, byItems+byEntries, toDate
	}
	return nil
}

func (m *matching) sortedProofs() []Proof {
	proofs := []Proof{}
	for _, currency := range slices.Sorted(maps.Keys(m.proofs)) {
		proofs = append(proofs, *m.proofs[currency])
	}
	return proofs
}

// concludeProofs completes the proofs of a run's statement.
func (s *Service) concludeProofs(ctx context.Context, run Run, proofs []Proof) error {
	var earlier map[money.Currency]money.Minor
	err := s.DB.QueryRow(ctx, `
		SELECT jsonb_object_agg(currency, unmatched) FROM (
			SELECT p.currency, sum(p.unmatched_minor) AS unmatched
			FROM reconciliation_runs r JOIN statements s ON s.id = r.matched_id, jsonb_to_recordset(s.proofs) p (currency text, unmatched_minor bigint)
			WHERE r.institution_id = $1 AND r.day < $2 GROUP BY 1) sums`, run.Institution, run.Day).Scan(&earlier)
	for i := range proofs {
		proofs[i].conclude(earlier[proofs[i].Currency])
	}
	return err
}
