package review

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
)

// OpenSince sums an institution's open items from before a business day, which began at the given time. A difference
// belongs to its statement's day, and any other item to the day on which it opened. Mere doubts are left out.
func (s *Service) OpenSince(ctx context.Context, institution id.Institution, day calendar.Day, began time.Time) ([]money.Amount, error) {
	// The concatenation keeps the planner to the index of open items.
	rows, _ := s.DB.Query(ctx, `
		SELECT least(sum(amount_minor), 9e18), currency FROM review_items
		WHERE `+isOpen+` AND institution_id || '' = $1 AND reason <> $2 AND coalesce(day < $3, opened_at < $4) GROUP BY currency`,
		institution, movement.StillUnknown, day, began)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[money.Amount])
}
