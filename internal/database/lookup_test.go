package database_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/test/check"
)

func TestALookupSharesQueriesButNeverAnswersFromBeforeTheQuestion(t *testing.T) {
	var lookup database.Lookup[string, int64]
	var stored, queries, stale atomic.Int64
	load := func(ctx context.Context, keys []string) (map[string]int64, error) {
		queries.Add(1)
		rows := map[string]int64{}
		for _, key := range keys {
			rows[key] = stored.Load()
		}
		time.Sleep(time.Millisecond)
		return rows, ctx.Err()
	}
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() {
			for range 40 {
				written := stored.Add(1)
				if read, err := lookup.Get(t.Context(), "key", load); err != nil || read < written {
					stale.Add(1)
				}
			}
		})
	}
	callers.Wait()
	check.Equal(t, "stale answers", stale.Load(), 0)
	check.Equal(t, "2,000 questions took under 1,000 queries", queries.Load() < 1000, true)
}

func TestAQueryThatHangsHoldsOnlyItsOwnCallersUp(t *testing.T) {
	var lookup database.Lookup[string, bool]
	hanging, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	load := func(ctx context.Context, keys []string) (map[string]bool, error) {
		if keys[0] == "hangs" {
			close(hanging)
			<-release
		}
		return map[string]bool{keys[0]: true}, ctx.Err()
	}
	go lookup.Get(t.Context(), "hangs", load) //nolint:errcheck // It only has to be in flight.
	<-hanging
	for key, want := range map[string]bool{"other": true, "not\x00text": false} {
		found, err := lookup.Get(t.Context(), key, load)
		check.NoError(t, err)
		check.Equal(t, key, found, want)
	}
}
