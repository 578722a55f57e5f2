// Package rekey seals every stored secret again with the newest key, so that older keys can be dropped.
package rekey

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/secret"
)

const (
	pageSize  = 500
	maxPasses = 5
)

type column struct{ Table, Name string }

// All returns how many secrets it sealed again. It can run beside `serve`, and be run again if it is interrupted.
func All(ctx context.Context, db *pgxpool.Pool, keys *secret.Keyring) (int, error) {
	// Found by name, so that no new secret can be left out.
	rows, _ := db.Query(ctx, `
		SELECT quote_ident(table_name), quote_ident(column_name) FROM information_schema.columns
		WHERE table_schema = current_schema() AND column_name LIKE 'sealed\_%'`)
	columns, err := pgx.CollectRows(rows, pgx.RowToStructByPos[column])
	if err != nil {
		return 0, err
	}
	// A secret can move to a column that a pass has been through, so only one that finds nothing is proof.
	total := 0
	for range maxPasses {
		before := total
		for _, c := range columns {
			count, err := c.reseal(ctx, db, keys)
			if total += count; err != nil {
				return total, fmt.Errorf("%s.%s: %w", c.Table, c.Name, err)
			}
		}
		if total == before {
			return total, nil
		}
	}
	return total, errors.New("secrets are still being sealed with an older key; give every process the newest key first, and run this again")
}

func (c column) reseal(ctx context.Context, db *pgxpool.Pool, keys *secret.Keyring) (count int, err error) {
	type row struct {
		ID     string
		Sealed secret.Sealed
	}
	for after := ""; ; {
		rows, _ := db.Query(ctx, `SELECT id, `+c.Name+` FROM `+c.Table+` WHERE id > $1 AND `+c.Name+` IS NOT NULL ORDER BY id LIMIT $2`, after, pageSize)
		found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[row])
		if err != nil || len(found) == 0 {
			return count, err
		}
		for _, r := range found {
			if after = r.ID; keys.IsCurrent(r.Sealed) {
				continue
			}
			text, err := keys.Open(r.Sealed, r.ID)
			if err != nil {
				return count, err
			}
			// One row at a time, and only if it is unchanged: a refresh may have replaced the secret.
			_, err = db.Exec(ctx, `UPDATE `+c.Table+` SET `+c.Name+` = $3 WHERE id = $1 AND `+c.Name+` = $2`, r.ID, r.Sealed, keys.Seal(text, r.ID))
			if err != nil {
				return count, err
			}
			count++
		}
	}
}
