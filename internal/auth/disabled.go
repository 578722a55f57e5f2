package auth

import (
	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/sequencer"
)

// Disabled reports, within a batch, whether a caller has been shut out.
func Disabled(b *sequencer.Batch, principalID id.Principal) bool {
	_, disabled := sequencer.Use[disabledSet](b).rows.Get(b, principalID)
	return disabled
}

type disabledSet struct {
	rows sequencer.Rows[id.Principal, struct{}]
}

func (s *disabledSet) Load(queries *pgx.Batch) {
	if ids := s.rows.Pending(); len(ids) > 0 {
		queries.Queue(`SELECT id FROM principals WHERE id = ANY($1) AND disabled`, ids).Query(func(rows pgx.Rows) error {
			disabled, err := pgx.CollectRows(rows, pgx.RowTo[id.Principal])
			for _, principalID := range disabled {
				s.rows.Put(principalID, struct{}{})
			}
			return err
		})
	}
}

func (*disabledSet) Write(*pgx.Batch) {}
