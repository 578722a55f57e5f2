package terms

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/payee"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
	"github.com/tallyline/tallyline/sequencer"
)

const termsColumns = `merchant_id, currency, fee_basis_points, fee_fixed_minor, reserve_minor, payout_schedule, next_payout_at,
	coalesce(payout_institution_id, ''), coalesce(payout_masked_number, ''), sealed_payout_number`

// Of returns a merchant's terms as the batch has them.
func Of(b *sequencer.Batch, merchant id.Principal, currency money.Currency) Terms {
	found, _ := sequencer.Use[workingSet](b).rows.Get(b, RowID(merchant, currency))
	return found
}

type workingSet struct {
	rows sequencer.Rows[string, Terms]
}

func (s *workingSet) Load(queries *pgx.Batch) {
	if ids := s.rows.Pending(); len(ids) > 0 {
		queries.Queue(`SELECT `+termsColumns+` FROM merchant_terms WHERE id = ANY($1)`, ids).Query(database.EachRow(func(row pgx.CollectableRow) error {
			t, err := pgx.RowToStructByPos[Terms](row)
			s.rows.Put(RowID(t.Merchant, t.Currency), t)
			return err
		}))
	}
}

func (*workingSet) Write(*pgx.Batch) {}

// Store keeps terms.
type Store struct {
	DB    *pgxpool.Pool
	Keys  *secret.Keyring
	Banks *provider.Registry
}

// Amendment changes the terms that it names, and leaves the others.
type Amendment struct {
	Currency       money.Currency     `json:"currency"`
	FeeBasisPoints *int64             `json:"fee_basis_points,omitempty" minimum:"0" maximum:"10000"`
	FeeFixed       *money.Minor       `json:"fee_fixed_minor,omitempty" minimum:"0" maximum:"999999999999"`
	Reserve        *money.Minor       `json:"reserve_minor,omitempty" minimum:"0" maximum:"999999999999" doc:"Payouts leave this much behind, for refunds."`
	PayoutAccount  *payee.BankAccount `json:"payout_account,omitempty"`
	Schedule       Schedule           `json:"payout_schedule,omitempty" enum:"MANUAL,DAILY,WEEKLY"`
	FirstPayoutAt  *time.Time         `json:"first_payout_at,omitempty" doc:"With a schedule. The next midnight UTC by default."`
}

// Amend is for operators alone.
func (s Store) Amend(ctx context.Context, operator audit.Actor, merchant id.Principal, a Amendment) (amended Terms, err error) {
	if err := movement.ValidateAmount(money.Amount{Minor: 1, Currency: a.Currency}); err != nil {
		return amended, err
	}
	next := a.FirstPayoutAt
	if next != nil && a.Schedule.Every() == 0 {
		return amended, refusal.Invalid("first_payout_at", "needs a payout_schedule of DAILY or WEEKLY")
	}
	if next == nil && a.Schedule.Every() != 0 {
		next = new(time.Now().Truncate(24 * time.Hour).Add(24 * time.Hour))
	}
	rowID, action := RowID(merchant, a.Currency), audit.Action("merchant.amend_terms")
	var account movement.Payee
	if a.PayoutAccount != nil {
		resolved, _, err := a.PayoutAccount.Resolve(ctx, s.Banks, a.Currency, "payout_account.")
		if err != nil {
			return amended, err
		}
		account, action = resolved.Seal(s.Keys, rowID), "merchant.change_payout_account"
	}
	err = pgx.BeginFunc(ctx, s.DB, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `
			INSERT INTO merchant_terms (id, merchant_id, currency, fee_basis_points, fee_fixed_minor, reserve_minor, payout_schedule)
			VALUES ($1, $2, $3, 0, 0, 0, 'MANUAL') ON CONFLICT DO NOTHING`, rowID, merchant, a.Currency)
		if err != nil {
			return err
		}
		rows, _ := tx.Query(ctx, `
			UPDATE merchant_terms SET fee_basis_points = coalesce($2, fee_basis_points), fee_fixed_minor = coalesce($3, fee_fixed_minor),
				reserve_minor = coalesce($4, reserve_minor), payout_schedule = coalesce(nullif($5, ''), payout_schedule),
				next_payout_at = CASE WHEN $5 = '' THEN next_payout_at ELSE $6 END,
				payout_institution_id = coalesce(nullif($7, ''), payout_institution_id),
				payout_masked_number = coalesce(nullif($8, ''), payout_masked_number), sealed_payout_number = coalesce($9, sealed_payout_number)
			WHERE id = $1 RETURNING `+termsColumns,
			rowID, a.FeeBasisPoints, a.FeeFixed, a.Reserve, a.Schedule, next, account.Institution, account.MaskedNumber, account.SealedNumber)
		if amended, err = pgx.CollectOneRow(rows, pgx.RowToStructByPos[Terms]); err != nil {
			return err
		}
		if amended.Schedule != Manual && amended.PayoutInstitution == "" {
			return refusal.Invalid("payout_account", "a schedule needs one")
		}
		return audit.Record(ctx, tx, operator, action, merchant, nil)
	})
	return amended, err
}

func (s Store) query(ctx context.Context, where string, args ...any) ([]Terms, error) {
	rows, _ := s.DB.Query(ctx, `SELECT `+termsColumns+` FROM merchant_terms `+where, args...)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Terms])
}

// List returns a merchant's terms in every currency that has any.
func (s Store) List(ctx context.Context, merchant id.Principal) ([]Terms, error) {
	return s.query(ctx, `WHERE merchant_id = $1 ORDER BY currency`, merchant)
}

// Due returns terms whose scheduled payout has come.
func (s Store) Due(ctx context.Context, limit int) ([]Terms, error) {
	return s.query(ctx, `WHERE next_payout_at <= now() ORDER BY next_payout_at LIMIT $1`, limit)
}

// ScheduleNext moves past the payout that t is due for, and past any that an outage missed: one pays them all.
func (s Store) ScheduleNext(ctx context.Context, t Terms) error {
	every := t.Schedule.Every()
	next := t.NextPayoutAt.Add(max(time.Since(*t.NextPayoutAt), 0).Truncate(every) + every)
	_, err := s.DB.Exec(ctx, `UPDATE merchant_terms SET next_payout_at = $3 WHERE id = $1 AND next_payout_at = $2`,
		RowID(t.Merchant, t.Currency), t.NextPayoutAt, next)
	return err
}
