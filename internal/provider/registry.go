package provider

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

// Registry stores institutions, and keeps one Bank for each.
type Registry struct {
	db   *pgxpool.Pool
	keys *secret.Keyring

	mu    sync.Mutex
	banks map[id.Institution]*Bank
}

// NewRegistry returns the registry in db.
func NewRegistry(db *pgxpool.Pool, keys *secret.Keyring) *Registry {
	return &Registry{db: db, keys: keys, banks: map[id.Institution]*Bank{}}
}

// Set stores an institution. Running processes find a new one by themselves, and see changes to an old
// one when they restart.
func (r *Registry) Set(ctx context.Context, i Institution) error {
	if err := i.validate(); err != nil {
		return err
	}
	_, err := r.db.Exec(ctx, `
		INSERT INTO institutions (id, name, base_url, sealed_client_secret, sealed_webhook_secret,
			deduplicates_for, enforces_expiry, request_ttl, timeout, concurrency, client_id, confirms_with_payer)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
		ON CONFLICT (id) DO UPDATE SET name = $2, base_url = $3, sealed_client_secret = $4, sealed_webhook_secret = $5,
			deduplicates_for = $6, enforces_expiry = $7, request_ttl = $8, timeout = $9, concurrency = $10,
			client_id = $11, confirms_with_payer = $12`,
		i.ID, i.Name, i.BaseURL, r.keys.Seal(i.ClientSecret, string(i.ID)), r.keys.Seal(i.WebhookSecret, string(i.ID)),
		i.Terms.DeduplicatesFor, i.Terms.EnforcesExpiry, i.Terms.RequestTTL, i.Terms.Timeout, i.Concurrency, i.ClientID, i.ConfirmsWithPayer)
	return err
}

// Listing is what anyone may know of an institution.
type Listing struct {
	ID                id.Institution `json:"id"`
	Name              string         `json:"name"`
	ConfirmsWithPayer bool           `json:"confirms_with_payer" doc:"The bank's own confirmation can serve as a step-up."`
}

// Listings are in order of name.
type Listings []Listing

// Get returns an institution's listing, or the zero value.
func (l Listings) Get(institution id.Institution) Listing {
	if i := slices.IndexFunc(l, func(listing Listing) bool { return listing.ID == institution }); i >= 0 {
		return l[i]
	}
	return Listing{}
}

// List returns every institution.
func (r *Registry) List(ctx context.Context) (Listings, error) {
	rows, _ := r.db.Query(ctx, `SELECT id, name, confirms_with_payer FROM institutions ORDER BY name`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Listing])
}

// Bank returns this process's way to an institution.
func (r *Registry) Bank(ctx context.Context, institutionID id.Institution) (*Bank, error) {
	r.mu.Lock()
	bank := r.banks[institutionID]
	r.mu.Unlock()
	if bank != nil {
		return bank, nil
	}
	institution, err := r.load(ctx, institutionID)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.banks[institutionID] == nil {
		r.banks[institutionID] = NewBank(institution)
	}
	return r.banks[institutionID], nil
}

func (r *Registry) load(ctx context.Context, institutionID id.Institution) (Institution, error) {
	i := Institution{ID: institutionID}
	var clientSecret, webhookSecret secret.Sealed
	err := r.db.QueryRow(ctx, `
		SELECT name, base_url, sealed_client_secret, sealed_webhook_secret,
		       deduplicates_for, enforces_expiry, request_ttl, timeout, concurrency, client_id, confirms_with_payer
		FROM institutions WHERE id = $1`, institutionID).
		Scan(&i.Name, &i.BaseURL, &clientSecret, &webhookSecret,
			&i.Terms.DeduplicatesFor, &i.Terms.EnforcesExpiry, &i.Terms.RequestTTL, &i.Terms.Timeout, &i.Concurrency, &i.ClientID, &i.ConfirmsWithPayer)
	if errors.Is(err, pgx.ErrNoRows) {
		return i, refusal.New(refusal.NotFound, "institution", "there is no such institution")
	}
	if err != nil {
		return i, err
	}
	if i.ClientSecret, err = r.keys.Open(clientSecret, string(i.ID)); err != nil {
		return i, err
	}
	i.WebhookSecret, err = r.keys.Open(webhookSecret, string(i.ID))
	return i, err
}
