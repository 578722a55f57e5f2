package main

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/secret"
	"github.com/tallyline/tallyline/migrations"
)

type databaseFlags struct {
	DatabaseURL string `group:"Database" required:"" placeholder:"URL" help:"PostgreSQL connection URL."`
}

// open returns a pool on a schema that this build knows.
func (f databaseFlags) open(ctx context.Context) (*pgxpool.Pool, error) {
	db, err := database.Open(ctx, f.DatabaseURL)
	if err != nil {
		return nil, err
	}
	if err := migrations.Check(ctx, db); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// storeFlags are for the commands that read or write secrets.
type storeFlags struct {
	databaseFlags
	EncryptionKeys []string `group:"Database" required:"" placeholder:"KEY" help:"Keys for secrets at rest, newest first: 32 bytes each, in base64."`
}

func (f storeFlags) openWithKeys(ctx context.Context) (*pgxpool.Pool, *secret.Keyring, error) {
	keys, err := secret.NewKeyring(f.EncryptionKeys)
	if err != nil {
		return nil, nil, err
	}
	db, err := f.open(ctx)
	return db, keys, err
}
