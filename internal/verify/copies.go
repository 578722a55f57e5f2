package verify

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/centers"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/migrations"
)

// Copy is a centre's copy that has passed by itself.
type Copy struct {
	Center centers.Name
	Report
	db *pgxpool.Pool
}

// Copies replays each centre's copy, and checks that every journal is a beginning of the longest. It returns the copies
// that passed, and the last posting that all have. It needs no writer, and a copy that is out of reach is an error.
func Copies(ctx context.Context, sites []centers.Site) (passed []Copy, common ledger.Head, err error) {
	all, failures := make([]Copy, len(sites)), make([]error, len(sites))
	for i, site := range sites {
		db, err := pgxpool.NewWithConfig(ctx, site.Config)
		if err != nil {
			return nil, common, err
		}
		defer db.Close()
		all[i] = Copy{Center: site.Name, db: db}
	}
	var replays sync.WaitGroup
	for i := range all {
		replays.Go(func() {
			if failures[i] = migrations.Check(ctx, all[i].db); failures[i] == nil {
				all[i].Report, failures[i] = All(ctx, all[i].db)
			}
		})
	}
	replays.Wait()
	for i, c := range all {
		if failures[i] == nil {
			passed = append(passed, c)
		} else {
			err = errors.Join(err, fmt.Errorf("%s: %w", c.Center, failures[i]))
		}
	}
	if len(passed) == 0 {
		return nil, common, err
	}
	byLength := func(a, b Copy) int { return cmp.Compare(a.Head.Seq, b.Head.Seq) }
	longest := slices.MaxFunc(passed, byLength)
	for _, c := range passed {
		err = errors.Join(err, longest.continues(ctx, c))
	}
	return passed, slices.MinFunc(passed, byLength).Head, err
}

// continues compares one hash, which covers all the postings before it.
func (c Copy) continues(ctx context.Context, shorter Copy) error {
	if shorter.Head.Seq == 0 {
		return nil
	}
	var hash []byte
	if err := c.db.QueryRow(ctx, `SELECT hash FROM postings WHERE seq = $1`, shorter.Head.Seq).Scan(&hash); err != nil {
		return fmt.Errorf("%s: %w", c.Center, err)
	}
	if !bytes.Equal(hash, shorter.Head.Hash) {
		return ledger.Faultf("the copies differ at posting %d: %s has %x, and %s has %x", shorter.Head.Seq, shorter.Center, shorter.Head.Hash, c.Center, hash)
	}
	return nil
}
