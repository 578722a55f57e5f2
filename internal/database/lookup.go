package database

import (
	"context"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
)

const (
	maxLookupKeys = 512
	// lookupPatience is how long a query waits for the one before it, so that one bad connection holds nobody else up.
	lookupPatience = 20 * time.Millisecond
	lookupTimeout  = 10 * time.Second
)

// Lookup lets callers who want rows of one kind at the same time share a query. It is no cache: each gets the
// answer of a query that began after it asked. The zero value is ready to use.
type Lookup[Key ~string, Row any] struct {
	mu sync.Mutex
	// next takes keys until it starts, which is when latest has ended.
	next, latest *sharedQuery[Key, Row]
}

type sharedQuery[Key ~string, Row any] struct {
	keys []Key
	rows map[Key]Row
	err  error
	done chan struct{}
}

// Get returns the row with a key, or the zero value. Callers may get the same row, so they must not change
// what it points at. All must pass the same load.
func (l *Lookup[Key, Row]) Get(ctx context.Context, key Key, load func(context.Context, []Key) (map[Key]Row, error)) (row Row, err error) {
	if !utf8.ValidString(string(key)) || strings.ContainsRune(string(key), 0) {
		return row, nil // No row has such a key, and PostgreSQL would refuse the others' with it.
	}
	l.mu.Lock()
	q := l.next
	if q == nil || len(q.keys) == maxLookupKeys {
		q = &sharedQuery[Key, Row]{done: make(chan struct{})}
		go l.run(context.WithoutCancel(ctx), q, l.latest, load)
		l.next, l.latest = q, q
	}
	q.keys = append(q.keys, key)
	l.mu.Unlock()

	select {
	case <-q.done:
		return q.rows[key], q.err
	case <-ctx.Done():
		return row, ctx.Err()
	}
}

func (l *Lookup[Key, Row]) run(ctx context.Context, q, before *sharedQuery[Key, Row], load func(context.Context, []Key) (map[Key]Row, error)) {
	defer close(q.done)
	if before != nil {
		select {
		case <-before.done:
		case <-time.After(lookupPatience):
		}
	}
	l.mu.Lock()
	if l.next == q {
		l.next = nil
	}
	l.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	q.rows, q.err = load(ctx, q.keys)
}

// ByKey reads a query's rows into a map.
func ByKey[Key comparable, Row any](rows pgx.Rows, scan pgx.RowToFunc[Row], key func(Row) Key) (map[Key]Row, error) {
	found, err := pgx.CollectRows(rows, scan)
	byKey := make(map[Key]Row, len(found))
	for _, row := range found {
		byKey[key(row)] = row
	}
	return byKey, err
}
