package provider

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

// syncEvery is how soon a change that an operator made through another process holds in this one.
const syncEvery = 500 * time.Millisecond

var errNoInstitution = refusal.New(refusal.NotFound, "institution", "there is no such institution")

// Registry stores institutions, and keeps one Bank for each.
type Registry struct {
	db      *pgxpool.Pool
	keys    *secret.Keyring
	observe func(Call)

	mu       sync.Mutex
	banks    map[id.Institution]*Bank
	versions map[id.Institution]int
}

// NewRegistry returns the registry in db.
func NewRegistry(db *pgxpool.Pool, keys *secret.Keyring) *Registry {
	return &Registry{db: db, keys: keys, observe: func(Call) {}, banks: map[id.Institution]*Bank{}, versions: map[id.Institution]int{}}
}

// Set stores an institution. One that exists keeps its settings, and must keep its protocol.
func (r *Registry) Set(ctx context.Context, actor audit.Actor, i Institution) error {
	secrets, err := json.Marshal(i.Secrets)
	if err := errors.Join(err, i.validate()); err != nil {
		return err
	}
	i.Capabilities.Webhooks = i.Secrets.Webhook != ""
	can := protocols[i.Protocol].capabilities(i.Capabilities)
	return pgx.BeginFunc(ctx, r.db, func(tx pgx.Tx) error {
		stored, err := tx.Exec(ctx, `
			INSERT INTO institutions AS i (id, protocol, settings, name, base_url, client_id, sealed_secrets,
				capabilities, deduplicates_for, enforces_expiry, request_ttl)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
			ON CONFLICT (id) DO UPDATE SET name = $4, base_url = $5, client_id = $6, sealed_secrets = $7,
				capabilities = $8, deduplicates_for = $9, enforces_expiry = $10, request_ttl = $11, version = i.version + 1
			WHERE i.protocol = $2`,
			i.ID, i.Protocol, DefaultSettings(i.Protocol), i.Name, i.BaseURL, i.ClientID, r.keys.Seal(secret.Text(secrets), string(i.ID)),
			can, can.DeduplicatesFor, can.EnforcesExpiry, i.RequestTTL)
		if err != nil {
			return err
		}
		if stored.RowsAffected() == 0 {
			return refusal.Invalid("protocol", "cannot change, because links and attempts depend on it; add another institution")
		}
		return audit.Record(ctx, tx, actor, "institution.set", i.ID, nil)
	})
}

// Change applies an operator's change, here at once and in other processes within a second.
func (r *Registry) Change(ctx context.Context, operator audit.Actor, institutionID id.Institution, change SettingsChange) (settings Settings, err error) {
	if change.Concurrency != nil && change.Connections == nil {
		change.Connections = new(3 * *change.Concurrency)
	}
	err = pgx.BeginFunc(ctx, r.db, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, `UPDATE institutions SET settings = settings || $2, version = version + 1 WHERE id = $1 RETURNING settings`,
			institutionID, change).Scan(&settings)
		if errors.Is(err, pgx.ErrNoRows) {
			return errNoInstitution
		}
		if err != nil {
			return err
		}
		if err := settings.validate(); err != nil {
			return err
		}
		return audit.Record(ctx, tx, operator, "institution.change_settings", institutionID, nil)
	})
	if err == nil {
		_, err = r.load(ctx, institutionID)
	}
	return settings, err
}

// Bank returns this process's way to an institution.
func (r *Registry) Bank(ctx context.Context, institutionID id.Institution) (*Bank, error) {
	r.mu.Lock()
	bank := r.banks[institutionID]
	r.mu.Unlock()
	if bank != nil {
		return bank, nil
	}
	return r.load(ctx, institutionID)
}

func (r *Registry) load(ctx context.Context, institutionID id.Institution) (*Bank, error) {
	i := Institution{ID: institutionID}
	var sealed secret.Sealed
	var version int
	err := r.db.QueryRow(ctx, `
		SELECT name, protocol, base_url, client_id, sealed_secrets, capabilities, deduplicates_for, enforces_expiry, request_ttl, settings, version
		FROM institutions WHERE id = $1`, institutionID).Scan(&i.Name, &i.Protocol, &i.BaseURL, &i.ClientID, &sealed,
		&i.Capabilities, &i.Capabilities.DeduplicatesFor, &i.Capabilities.EnforcesExpiry, &i.RequestTTL, &i.Settings, &version)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, errNoInstitution
	}
	if err != nil {
		return nil, err
	}
	secrets, err := r.keys.Open(sealed, string(i.ID))
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal([]byte(secrets), &i.Secrets); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if old := r.banks[i.ID]; old == nil {
		r.banks[i.ID], r.versions[i.ID] = newBank(i, newHealth(), r.observe), version
	} else if version > r.versions[i.ID] {
		r.banks[i.ID], r.versions[i.ID] = newBank(i, old.health, r.observe), version
	}
	return r.banks[i.ID], nil
}

// Watch takes in operators' changes, and tells other processes which banks are sick, until ctx ends.
func (r *Registry) Watch(ctx context.Context, log *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(syncEvery):
		}
		bounded, cancel := context.WithTimeout(ctx, 5*time.Second)
		if err := r.sync(bounded); err != nil && ctx.Err() == nil {
			log.WarnContext(ctx, "cannot read the institutions' settings", "error", err)
		}
		cancel()
	}
}

func (r *Registry) sync(ctx context.Context) error {
	var sick []id.Institution
	r.mu.Lock()
	known := maps.Clone(r.versions)
	for institutionID, bank := range r.banks {
		if bank.delayed() {
			sick = append(sick, institutionID)
		}
	}
	r.mu.Unlock()
	rows, _ := r.db.Query(ctx, `
		WITH told AS (UPDATE institutions SET delayed_until = now() + interval '2 seconds' WHERE id = ANY($1))
		SELECT id FROM institutions WHERE version > ($2::jsonb ->> id)::integer`, sick, known)
	changed, err := pgx.CollectRows(rows, pgx.RowTo[id.Institution])
	for _, institutionID := range changed {
		_, failure := r.load(ctx, institutionID)
		err = errors.Join(err, failure)
	}
	return err
}
