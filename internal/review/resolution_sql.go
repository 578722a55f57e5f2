package review

import (
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/sequencer"
)

var resolutionColumns = database.Columns[Resolution]{
	database.Col("id", "text", func(r *Resolution) any { return &r.ID }),
	database.Col("status", "text", func(r *Resolution) any { return &r.Status }),
	database.Col("decided_by", "text", func(r *Resolution) any { return &r.DecidedBy }),
	database.Col("decided_at", "timestamptz", func(r *Resolution) any { return (*zeronull.Timestamptz)(&r.DecidedAt) }),
	database.Col("dedup_key", "text", func(r *Resolution) any { return &r.key }),
	database.Col("request", "jsonb", func(r *Resolution) any { return &r.Request }),
	database.Col("effects", "jsonb", func(r *Resolution) any { return &r.Effects }),
	database.Col("moves_money", "boolean", func(r *Resolution) any { return &r.MovesMoney }),
	database.Col("proposed_by", "text", func(r *Resolution) any { return &r.ProposedBy }),
	database.Col("proposed_at", "timestamptz", func(r *Resolution) any { return &r.ProposedAt }),
}

var selectResolutions = `SELECT ` + resolutionColumns.Names("") + ` FROM resolutions `

type resolutions struct {
	byID     sequencer.Rows[id.Resolution, Resolution]
	byKey    sequencer.Rows[string, id.Resolution]
	changed  map[id.Resolution]bool
	outcomes database.Rows
}

func (s *resolutions) withKey(b *sequencer.Batch, key string) (Resolution, bool) {
	if resolutionID, known := s.byKey.Get(b, key); known {
		return s.byID.Get(b, resolutionID)
	}
	return Resolution{}, false
}

func (s *resolutions) put(r Resolution) {
	if s.changed == nil {
		s.changed = map[id.Resolution]bool{}
	}
	s.changed[r.ID] = true
	s.byID.Put(r.ID, r)
	s.byKey.Put(r.key, r.ID)
}

func (s *resolutions) Load(queries *pgx.Batch) {
	ids, keys := s.byID.Pending(), s.byKey.Pending()
	if len(ids)+len(keys) == 0 {
		return
	}
	queries.Queue(selectResolutions+`WHERE id = ANY($1) OR dedup_key = ANY($2)`, ids, keys).Query(database.EachRow(func(row pgx.CollectableRow) error {
		r, err := resolutionColumns.Scan(row)
		if !s.changed[r.ID] {
			s.byID.Put(r.ID, r)
			s.byKey.Put(r.key, r.ID)
		}
		return err
	}))
}

func (s *resolutions) Write(queries *pgx.Batch) {
	for resolutionID := range s.changed {
		queries.Queue(`INSERT INTO resolutions (`+resolutionColumns.Names("")+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
			ON CONFLICT (id) DO UPDATE SET status = $2, decided_by = $3, decided_at = $4`, resolutionColumns.Fields(new(s.byID.Peek(resolutionID)))...)
	}
	s.outcomes.Queue(queries, `INSERT INTO resolution_outcomes SELECT * FROM unnest($1::text[], $2::integer[], $3::text[]) ON CONFLICT DO NOTHING`)
}
