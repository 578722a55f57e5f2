// Package auth knows who the callers are, and recognises their credentials.
package auth

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

// Kind is a type of caller.
type Kind string

// The kinds of caller.
const (
	Merchant Kind = "merchant"
	Payer    Kind = "payer"
)

// Principal is a caller.
type Principal struct {
	ID   id.Principal `json:"id"`
	Kind Kind         `json:"kind"`
	Name string       `json:"name"`
}

// Directory stores principals.
type Directory struct {
	db *pgxpool.Pool
}

// NewDirectory returns the directory in db.
func NewDirectory(db *pgxpool.Pool) *Directory {
	return &Directory{db: db}
}

// CreateMerchant returns the merchant's API key, which cannot be read again.
func (d *Directory) CreateMerchant(ctx context.Context, name string) (Principal, secret.Text, error) {
	merchant, key := Principal{ID: id.NewMerchant(), Kind: Merchant, Name: name}, secret.New("tlm_")
	return merchant, key, d.insert(ctx, merchant, key.Digest())
}

// CreatePayer adds a payer.
func (d *Directory) CreatePayer(ctx context.Context, name string) (Principal, error) {
	payer := Principal{ID: id.NewPayer(), Kind: Payer, Name: name}
	return payer, d.insert(ctx, payer, nil)
}

func (d *Directory) insert(ctx context.Context, p Principal, keyDigest []byte) error {
	_, err := d.db.Exec(ctx, `INSERT INTO principals (id, kind, name, api_key_digest) VALUES ($1, $2, $3, $4)`,
		p.ID, p.Kind, p.Name, keyDigest)
	return err
}

// Authenticate returns the holder of an API key.
func (d *Directory) Authenticate(ctx context.Context, key secret.Text) (Principal, error) {
	var p Principal
	err := d.db.QueryRow(ctx, `SELECT id, kind, name FROM principals WHERE api_key_digest = $1`, key.Digest()).
		Scan(&p.ID, &p.Kind, &p.Name)
	if errors.Is(err, pgx.ErrNoRows) {
		return p, refusal.New(refusal.Unauthenticated, "Authorization", "the API key is not valid")
	}
	return p, err
}
