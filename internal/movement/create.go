package movement

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/backlog"
	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/pause"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/sequencer"
)

// Idempotency identifies a request: who made it, under which key, and what it meant.
type Idempotency struct {
	scope       idempotencyScope
	fingerprint []byte
}

type idempotencyScope struct {
	caller id.Principal
	key    string
}

// Identify fingerprints a request after it was parsed and given its defaults, so that spacing, order
// and spelled-out defaults make no difference. Fingerprints are stored for good: a field added to a
// request type must be omitted when it has its default.
func Identify[Request any](caller id.Principal, key, operation string, request Request) (Idempotency, error) {
	meaning, err := json.Marshal(request)
	fingerprint := sha256.Sum256(append([]byte(operation+" "), meaning...))
	return Idempotency{idempotencyScope{caller, key}, fingerprint[:]}, err
}

// Draft makes a new movement from the rows that it reads, or refuses to. It returns any further
// change to working sets that goes with it.
type Draft func(*sequencer.Batch) (Movement, func(), error)

// Create commits the draft as movementID. If the request was made before, it returns the movement
// that was created then, as it is now.
func (e *Engine) Create(ctx context.Context, request Idempotency, movementID id.Movement, draft Draft) (m Movement, replayed bool, err error) {
	m, _, err = e.once(ctx, request, movementID, func(b *sequencer.Batch) (decision, error) {
		pause.Of(b) // Asked for now, it costs no round trip of its own.
		m, alongside, err := draft(b)
		if err := cmp.Or(err, backlog.Admit(ctx, backlog.AtBank(m.Institution))); err != nil {
			return decision{}, err
		}
		m.ID, m.CreatedAt, m.DueAt, m.Try = movementID, b.Now, b.Now, 1
		if m.Status.NeedsSomeone() {
			m.DueAt = m.ExpiresAt
		}
		created, err := e.advance(b, Movement{}, m)
		return created.And(alongside), err
	})
	// The id tells a repeat from our own command run again after a lost answer.
	return m, m.ID != movementID, err
}

// UpdateOnce is Update under an idempotency key.
func (e *Engine) UpdateOnce(ctx context.Context, request Idempotency, movementID id.Movement, edit Edit) (m Movement, replayed bool, err error) {
	return e.once(ctx, request, movementID, e.editing(movementID, edit))
}

var errFull = &refusal.Error{
	Code: refusal.Unavailable, RetryAfter: time.Second,
	Detail: "too many requests wait for the database, so this one was not looked at; send it again with the same Idempotency-Key",
}

func (e *Engine) once(ctx context.Context, request Idempotency, movementID id.Movement, command sequencer.Command[Movement]) (Movement, bool, error) {
	if e.sequencer.Full() {
		return Movement{}, false, errFull
	}
	var found atomic.Bool // The sequencer may still be running the command when a caller gives up.
	m, err := e.submit(ctx, func(b *sequencer.Batch) (decision, error) {
		keys := sequencer.Use[usedKeys](b)
		used, ok := keys.rows.Get(b, request.scope)
		if found.Store(ok); !ok {
			first, err := command(b)
			return first.And(func() {
				keys.rows.Put(request.scope, usedKey{request.fingerprint, movementID})
				keys.added.Add(string(request.scope.caller), request.scope.key, request.fingerprint, string(movementID))
			}), err
		}
		if !bytes.Equal(used.fingerprint, request.fingerprint) {
			return decision{}, Conflict(used.movement)
		}
		existing, _ := Get(b, used.movement)
		return decision{Result: existing}, nil
	})
	return m, found.Load(), err
}

// Conflict refuses a key that was used for another request, about movementID.
func Conflict(movementID id.Movement) error {
	return refusal.New(refusal.IdempotencyConflict, "Idempotency-Key", "this key was used for a different request, about %s", movementID)
}

type usedKey struct {
	fingerprint []byte
	movement    id.Movement
}

type usedKeys struct {
	rows  sequencer.Rows[idempotencyScope, usedKey]
	added database.Rows
}

func (k *usedKeys) Load(queries *pgx.Batch) {
	var wanted database.Rows
	for _, scope := range k.rows.Pending() {
		wanted.Add(string(scope.caller), scope.key)
	}
	wanted.Query(queries, `
		SELECT k.* FROM unnest($1::text[], $2::text[]) w (caller_id, key), LATERAL (
			SELECT caller_id, key, fingerprint, movement_id FROM idempotency_keys
			WHERE caller_id = w.caller_id AND key = w.key LIMIT 1) k`,
		func(row pgx.CollectableRow) error {
			var scope idempotencyScope
			var used usedKey
			err := row.Scan(&scope.caller, &scope.key, &used.fingerprint, &used.movement)
			k.rows.Put(scope, used)
			return err
		})
}

func (k *usedKeys) Write(queries *pgx.Batch) {
	k.added.Queue(queries, `
		INSERT INTO idempotency_keys (caller_id, key, fingerprint, movement_id)
		SELECT * FROM unnest($1::text[], $2::text[], $3::bytea[], $4::text[])`)
}
