// Package migrations embeds the schema. It only moves forward.
package migrations

import (
	"context"
	"embed"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

//go:embed *.sql
var files embed.FS

// Apply brings the schema up to date, and returns how many migrations that took. Processes that call
// it at once take turns.
func Apply(ctx context.Context, db *pgxpool.Pool) (int, error) {
	provider, err := open(db)
	if err != nil {
		return 0, err
	}
	applied, err := provider.Up(ctx)
	return len(applied), errors.Join(err, provider.Close())
}

// Check returns an error unless the schema is the one that this build expects.
func Check(ctx context.Context, db *pgxpool.Pool) error {
	provider, err := open(db)
	if err != nil {
		return err
	}
	current, target, err := provider.GetVersions(ctx)
	switch err := errors.Join(err, provider.Close()); {
	case err != nil:
		return fmt.Errorf("read the schema version: %w", err)
	case current < target:
		return fmt.Errorf("the database schema is at version %d of %d: run `tallyline migrate`", current, target)
	case current > target:
		return fmt.Errorf("the database schema is at version %d, but this build knows only %d: upgrade tallyline", current, target)
	}
	return nil
}

func open(db *pgxpool.Pool) (*goose.Provider, error) {
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(goose.DialectPostgres, stdlib.OpenDBFromPool(db), files, goose.WithSessionLocker(locker))
}
