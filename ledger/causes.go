package ledger

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// VerifyCauses checks that the postings whose keys start with prefix are exactly those that a table's rows
// call for, and counts the rows. selectRows selects from that table, whose ids have the prefix. A row's
// postings have keys of the form "id/name".
func VerifyCauses[Row any](ctx context.Context, db *pgxpool.Pool, prefix, selectRows string, scan pgx.RowToFunc[Row], expect func(Row) (string, []Posting)) (int, error) {
	checked := 0
	for after, more := prefix, true; more; {
		// One short snapshot per page: a row and its posting commit together.
		err := pgx.BeginTxFunc(ctx, db, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
			rows, _ := tx.Query(ctx, selectRows+` WHERE id > $1 ORDER BY id LIMIT $2`, after, verifyPage)
			causes, err := pgx.CollectRows(rows, scan)
			if err != nil {
				return err
			}
			// "0" is the character after "/", so the pages' ranges of keys leave no gap.
			from, end, expected := Key(after+"0"), Key(prefix+"~"), map[Key]Posting{}
			for _, cause := range causes {
				var postings []Posting
				after, postings = expect(cause)
				for _, p := range postings {
					expected[p.Key] = p
				}
			}
			if checked, more = checked+len(causes), len(causes) == verifyPage; more {
				end = Key(after + "0")
			}
			posted, err := PostingsBetween(ctx, tx, from, end)
			if err != nil {
				return err
			}
			return compareCauses(expected, posted)
		})
		if err != nil {
			return 0, err
		}
	}
	return checked, nil
}

func compareCauses(expected map[Key]Posting, posted []Posting) error {
	causeOf := func(key Key) string {
		cause, _, _ := strings.Cut(string(key), "/")
		return cause
	}
	for _, p := range posted {
		if !p.Equal(expected[p.Key]) {
			return Faultf("%s does not explain posting %s", causeOf(p.Key), p.Key)
		}
		delete(expected, p.Key)
	}
	for key := range expected {
		return Faultf("%s lacks posting %s", causeOf(key), key)
	}
	return nil
}

// FindFault tests each row t of a table, a page at a time. The fault's text gets the id of the first that meets the condition.
func FindFault(ctx context.Context, db *pgxpool.Pool, table, fault, condition string) error {
	for after := ""; ; {
		var faulty *string
		err := db.QueryRow(ctx, `
			SELECT max(id::text), min(id::text) FILTER (WHERE `+condition+`)
			FROM (SELECT * FROM `+table+` WHERE id > $1 ORDER BY id LIMIT 1000) t HAVING count(*) > 0`, after).Scan(&after, &faulty)
		switch {
		case errors.Is(err, pgx.ErrNoRows):
			return nil
		case err != nil:
			return err
		case faulty != nil:
			return Faultf(fault, *faulty)
		}
	}
}
