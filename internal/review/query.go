package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/pause"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/ledger"
)

var (
	errNoItem       = refusal.New(refusal.NotFound, "id", "there is no such review item")
	errNoResolution = refusal.New(refusal.NotFound, "id", "there is no such resolution")
)

// Filter narrows the list of items. Without a day or a movement, it has only those that are open.
type Filter struct {
	Institution id.Institution        `query:"institution"`
	Reason      movement.ReviewReason `query:"reason"`
	Day         calendar.Day          `query:"day" doc:"With an institution: all differences of its business day, closed ones too."`
	Movement    id.Movement           `query:"movement_id" doc:"All items of a movement, closed ones too."`
}

// List returns a page of items, oldest first.
func (s *Service) List(ctx context.Context, f Filter, request page.Request) (page.List[ReviewItem], error) {
	where, args := isOpen, []any{request.Cursor, request.Limit + 1, f.Institution, f.Reason}
	switch {
	case f.Movement != "":
		where, args = `movement_id = $5`, append(args, f.Movement)
	case f.Day != "" && (f.Institution == "" || !f.Day.Valid()):
		return page.List[ReviewItem]{}, refusal.Invalid("day", "must be a date, and needs an institution")
	case f.Day != "":
		where, args = `institution_id = $3 AND day = $5`, append(args, f.Day)
	}
	found, err := s.read(ctx, `WHERE `+where+` AND id > $1 AND $3 IN ('', institution_id) AND $4 IN ('', reason) ORDER BY id LIMIT $2`, args...)
	return page.Cut(found, request.Limit, func(i ReviewItem) string { return string(i.ID) }), err
}

// Get returns an item.
func (s *Service) Get(ctx context.Context, itemID id.Review) (ReviewItem, error) {
	found, err := s.read(ctx, `WHERE id = $1`, itemID)
	if err != nil || len(found) == 0 {
		return ReviewItem{}, cmp.Or[error](err, errNoItem)
	}
	return found[0], nil
}

// read returns items with their actions.
func (s *Service) read(ctx context.Context, where string, args ...any) ([]ReviewItem, error) {
	paused, err := pause.Read(ctx, s.DB)
	if err != nil {
		return nil, err
	}
	rows, _ := s.DB.Query(ctx, selectItems+where, args...)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (ReviewItem, error) {
		item, err := itemColumns.Scan(row)
		item.Actions = item.actionsDuring(paused)
		return item, err
	})
}

// ReviewGroup is the open items that can be handled together.
type ReviewGroup struct { //nolint:revive // The name is also the OpenAPI schema's.
	Institution id.Institution        `json:"institution"`
	Reason      movement.ReviewReason `json:"reason"`
	Currency    money.Currency        `json:"currency"`
	Count       int                   `json:"count"`
	Amount      money.Minor           `json:"amount_minor"`
	Oldest      time.Time             `json:"oldest_opened_at"`
}

// Groups sums the open items up.
func (s *Service) Groups(ctx context.Context) ([]ReviewGroup, error) {
	rows, _ := s.DB.Query(ctx, `
		SELECT institution_id, reason, currency, count(*), least(sum(amount_minor), 9e18)::bigint, min(opened_at)
		FROM review_items WHERE `+isOpen+` GROUP BY 1, 2, 3 ORDER BY 1, 2, 3`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[ReviewGroup])
}

// Resolution returns a resolution, with the problem of each effect that could not be applied.
func (s *Service) Resolution(ctx context.Context, resolutionID id.Resolution) (Resolution, error) {
	rows, _ := s.DB.Query(ctx, selectResolutions+`WHERE id = $1`, resolutionID)
	r, err := pgx.CollectOneRow(rows, resolutionColumns.Scan)
	if errors.Is(err, pgx.ErrNoRows) {
		return r, errNoResolution
	}
	if err != nil {
		return r, err
	}
	var position int
	var problem string
	rows, _ = s.DB.Query(ctx, `SELECT position, problem FROM resolution_outcomes WHERE resolution_id = $1`, resolutionID)
	_, err = pgx.ForEachRow(rows, []any{&position, &problem}, func() error {
		r.Effects[position].Problem = problem
		return nil
	})
	return r, err
}

// Resolutions returns a page of them, newest first: all, or those in one status. Their effects are as proposed.
func (s *Service) Resolutions(ctx context.Context, status ResolutionStatus, request page.Request) (page.List[Resolution], error) {
	where := `$1 = '' AND id < $2 ORDER BY id DESC`
	if status != "" {
		// As a range, or the planner walks all ids in the hope of meeting a rare status.
		where = `status >= $1 AND (status, id) < ($1, $2) ORDER BY status DESC, id DESC`
	}
	rows, _ := s.DB.Query(ctx, selectResolutions+`WHERE `+where+` LIMIT $3`, status, cmp.Or(request.Cursor, "z"), request.Limit+1)
	found, err := pgx.CollectRows(rows, resolutionColumns.Scan)
	return page.Cut(found, request.Limit, func(r Resolution) string { return string(r.ID) }), err
}

// Adjustments adds up what items' resolutions, and what journal entries, have added to our account at a bank
// within a part of the journal.
func Adjustments(ctx context.Context, db *pgxpool.Pool, bank ledger.Account, first, before ledger.Seq) (byItems, byEntries money.Minor, err error) {
	// "~" sorts after every character of an id. The sum on seq keeps the planner to the index of keys.
	const sum = `(SELECT -coalesce(sum((SELECT sum(amount_minor) FROM entries WHERE seq = p.seq AND account || '' = $1)), 0)::bigint
		FROM postings p WHERE key > '%[1]s' AND key < '%[1]s~' AND seq + 0 >= $2 AND seq + 0 < $3)`
	err = db.QueryRow(ctx, `SELECT `+fmt.Sprintf(sum, "rv_")+`, `+fmt.Sprintf(sum, "res_"), bank.String(), first, before).Scan(&byItems, &byEntries)
	return byItems, byEntries, err
}
