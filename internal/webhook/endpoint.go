// Package webhook delivers the outbox's events, at least once, signed by the Standard Webhooks scheme.
package webhook

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

const (
	maxEndpointsPerOwner = 16
	// rotationOverlap is how long a replaced secret goes on signing.
	rotationOverlap = 24 * time.Hour
)

var errNoEndpoint = refusal.New(refusal.NotFound, "id", "there is no such endpoint")

// Endpoint receives all of its owner's events from its creation on.
type Endpoint struct {
	ID        id.Endpoint `json:"id"`
	URL       string      `json:"url"`
	CreatedAt time.Time   `json:"created_at"`
	Secret    secret.Text `json:"secret,omitempty" db:"-" doc:"The signing secret. It is shown once."`
}

// Endpoints stores endpoints.
type Endpoints struct {
	DB    *pgxpool.Pool
	Keys  *secret.Keyring
	Guard Guard
}

func newSigningSecret() secret.Text {
	key := make([]byte, 32)
	rand.Read(key)
	return secret.Text("whsec_" + base64.StdEncoding.EncodeToString(key))
}

// Create registers an endpoint, and returns it with its secret.
func (s Endpoints) Create(ctx context.Context, owner id.Principal, url string) (Endpoint, error) {
	if err := s.Guard.CheckURL(url); err != nil {
		return Endpoint{}, err
	}
	endpoint := Endpoint{ID: id.NewEndpoint(), URL: url, Secret: newSigningSecret()}
	err := pgx.BeginFunc(ctx, s.DB, func(tx pgx.Tx) error {
		// The owner's lock makes the count exact.
		if _, err := tx.Exec(ctx, `SELECT FROM principals WHERE id = $1 FOR NO KEY UPDATE`, owner); err != nil {
			return err
		}
		var count int
		err := tx.QueryRow(ctx, `SELECT count(*) FROM webhook_endpoints WHERE owner_id = $1 AND deleted_at IS NULL`, owner).Scan(&count)
		if err != nil {
			return err
		}
		if count >= maxEndpointsPerOwner {
			return refusal.New(refusal.LimitReached, "url", "you have %d endpoints already; delete one first", count)
		}
		return tx.QueryRow(ctx, `
			INSERT INTO webhook_endpoints (id, owner_id, url, sealed_secret, first_event_seq)
			SELECT $1, $2, $3, $4, event_seq FROM journal_head RETURNING created_at`,
			endpoint.ID, owner, url, s.Keys.Seal(endpoint.Secret, string(endpoint.ID))).Scan(&endpoint.CreatedAt)
	})
	return endpoint, err
}

// List returns an owner's endpoints, oldest first.
func (s Endpoints) List(ctx context.Context, owner id.Principal) ([]Endpoint, error) {
	rows, _ := s.DB.Query(ctx, `
		SELECT id, url, created_at FROM webhook_endpoints WHERE owner_id = $1 AND deleted_at IS NULL ORDER BY created_at`, owner)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Endpoint])
}

// RotateSecret returns the endpoint with a new secret.
func (s Endpoints) RotateSecret(ctx context.Context, owner id.Principal, endpointID id.Endpoint) (Endpoint, error) {
	endpoint := Endpoint{ID: endpointID, Secret: newSigningSecret()}
	err := s.DB.QueryRow(ctx, `
		UPDATE webhook_endpoints SET sealed_secret = $3, sealed_previous_secret = sealed_secret, previous_until = now() + $4
		WHERE id = $1 AND owner_id = $2 AND deleted_at IS NULL RETURNING url, created_at`,
		endpointID, owner, s.Keys.Seal(endpoint.Secret, string(endpointID)), rotationOverlap).Scan(&endpoint.URL, &endpoint.CreatedAt)
	if errors.Is(err, pgx.ErrNoRows) {
		err = errNoEndpoint
	}
	return endpoint, err
}

func (s Endpoints) checkOwner(ctx context.Context, owner id.Principal, endpointID id.Endpoint) error {
	endpoints, err := s.List(ctx, owner)
	if err == nil && !slices.ContainsFunc(endpoints, func(e Endpoint) bool { return e.ID == endpointID }) {
		return errNoEndpoint
	}
	return err
}

// Delete stops deliveries to an endpoint, also those that are pending.
func (s Endpoints) Delete(ctx context.Context, owner id.Principal, endpointID id.Endpoint) error {
	deleted, err := s.DB.Exec(ctx, `
		UPDATE webhook_endpoints SET deleted_at = now() WHERE id = $1 AND owner_id = $2 AND deleted_at IS NULL`, endpointID, owner)
	if err == nil && deleted.RowsAffected() == 0 {
		return errNoEndpoint
	}
	return err
}
