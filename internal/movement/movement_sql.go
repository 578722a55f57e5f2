package movement

import (
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/sequencer"
)

const selectMovements = `
	SELECT id, kind, owner_id, amount_minor, currency, coalesce(order_ref, ''), coalesce(return_url, ''), metadata, created_at,
	       status, status_version, coalesce(failure_code, ''), coalesce(action_reason, ''), coalesce(action_url, ''),
	       step, coalesce(link_id, ''), coalesce(institution_id, ''), reserved_at, waits, expires_at, due_at, updated_at,
	       try, coalesce(payer_id, ''), coalesce(platform_id, ''), coalesce(mandate_id, ''), coalesce(approval, ''), link_shared
	FROM movements `

// scanMovement reads a row of selectMovements. The movement has no attempts yet.
func scanMovement(row pgx.CollectableRow) (Movement, error) {
	var m Movement
	err := row.Scan(&m.ID, &m.Kind, &m.Owner, &m.Amount.Minor, &m.Amount.Currency, &m.OrderRef, &m.ReturnURL, &m.Metadata, &m.CreatedAt,
		&m.Status, &m.Version, &m.Failure, &m.Action.Reason, &m.Action.URL,
		&m.Step, &m.Link, &m.Institution, (*zeronull.Timestamptz)(&m.ReservedAt), &m.Waits, &m.ExpiresAt, (*zeronull.Timestamptz)(&m.DueAt), &m.UpdatedAt,
		&m.Try, &m.Payer, &m.Platform, &m.Mandate, &m.Approval, &m.LinkShared)
	return m, err
}

// stateColumns are those that change, in the order of stateValues.
const stateColumns = `status, status_version, failure_code, action_reason, action_url,
	step, link_id, institution_id, reserved_at, waits, expires_at, due_at, updated_at,
	try, payer_id, platform_id, mandate_id, approval, link_shared`

const stateArrays = `$2::text[], $3::integer[], $4::text[], $5::text[], $6::text[],
	$7::text[], $8::text[], $9::text[], $10::timestamptz[], $11::integer[], $12::timestamptz[], $13::timestamptz[], $14::timestamptz[],
	$15::integer[], $16::text[], $17::text[], $18::text[], $19::text[], $20::boolean[]`

func stateValues(m Movement) []any {
	return []any{
		m.ID, m.Status, m.Version, database.NullIfZero(m.Failure), database.NullIfZero(m.Action.Reason), database.NullIfZero(m.Action.URL),
		m.Step, database.NullIfZero(m.Link), database.NullIfZero(m.Institution), database.NullIfZero(m.ReservedAt), m.Waits, m.ExpiresAt, database.NullIfZero(m.DueAt), m.UpdatedAt,
		m.Try, database.NullIfZero(m.Payer), database.NullIfZero(m.Platform), database.NullIfZero(m.Mandate), database.NullIfZero(m.Approval), m.LinkShared,
	}
}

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
		state := stateValues(m)
		if stored.ID == "" {
			created.Add(append(state, m.Kind, m.Owner, m.Amount.Minor, m.Amount.Currency,
				database.NullIfZero(m.OrderRef), database.NullIfZero(m.ReturnURL), m.Metadata, m.CreatedAt)...)
		} else if !slices.Equal(state, stateValues(stored)) {
			updated.Add(state...)
		}
		for _, attempt := range m.Attempts {
			if !slices.Contains(stored.Attempts, attempt) {
				addAttempt(&attempts, movementID, attempt)
			}
		}
	}
	// Updates go first: one may free the order that a new payment takes.
	updated.Queue(queries, `
		UPDATE movements m SET (`+stateColumns+`) = (SELECT `+stateColumns+` FROM (SELECT u.*) changed)
		FROM unnest($1::text[], `+stateArrays+`) u (id, `+stateColumns+`)
		WHERE m.id = u.id`)
	created.Queue(queries, `
		INSERT INTO movements (id, `+stateColumns+`, kind, owner_id, amount_minor, currency, order_ref, return_url, metadata, created_at)
		SELECT * FROM unnest($1::text[], `+stateArrays+`,
			$21::text[], $22::text[], $23::bigint[], $24::text[], $25::text[], $26::text[], $27::jsonb[], $28::timestamptz[])`)
	attempts.Queue(queries, upsertAttempts)
}
