package movement

import (
	"reflect"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/sequencer"
)

// Get returns a movement as the batch has it.
func Get(b *sequencer.Batch, movementID id.Movement) (Movement, bool) {
	return sequencer.Use[workingSet](b).rows.Get(b, movementID)
}

type workingSet struct {
	rows sequencer.Rows[id.Movement, Movement]
	// stored has each changed movement as the database has it: the zero value for a new one.
	stored map[id.Movement]Movement
}

func (s *workingSet) put(change Change) {
	if s.stored == nil {
		s.stored = map[id.Movement]Movement{}
	}
	if _, changed := s.stored[change.After.ID]; !changed {
		s.stored[change.After.ID] = change.Before
	}
	s.rows.Put(change.After.ID, change.After)
}

func (s *workingSet) Load(queries *pgx.Batch) {
	ids := s.rows.Pending()
	if len(ids) == 0 {
		return
	}
	queries.Queue(selectMovements+`WHERE id = ANY($1)`, ids).Query(database.EachRow(func(row pgx.CollectableRow) error {
		m, err := scanMovement(row)
		s.rows.Put(m.ID, m)
		return err
	}))
	queueAttempts(queries, ids, func(movementID id.Movement, attempt Attempt) {
		if m := s.rows.Peek(movementID); m.ID != "" {
			s.rows.Put(movementID, m.withAttempt(attempt))
		}
	})
}

func (s *workingSet) Write(queries *pgx.Batch) {
	var updated, created, attempts database.Rows
	for movementID, stored := range s.stored {
		m := s.rows.Peek(movementID)
		if stored.ID == "" {
			created.Add(allColumns.Fields(&m)...)
		} else if stateDiffers(stored, m) {
			updated.Add(stateColumns.Fields(&m)...)
		}
		for _, attempt := range m.Attempts {
			if !slices.Contains(stored.Attempts, attempt) {
				addAttempt(&attempts, movementID, attempt)
			}
		}
	}
	// Updates go first: one may free the order that a new payment takes.
	updated.Queue(queries, updateMovements)
	created.Queue(queries, insertMovements)
	attempts.Queue(queries, upsertAttempts)
}

func stateDiffers(a, b Movement) bool {
	a.Attempts, b.Attempts = nil, nil
	return !reflect.DeepEqual(a, b)
}
