// Package pgtest gives each test its own migrated database, in a real PostgreSQL cluster that lives as
// long as the package's tests.
package pgtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/migrations"
	"github.com/tallyline/tallyline/sandbox/postgres"
	"github.com/tallyline/tallyline/sequencer"
	"github.com/tallyline/tallyline/test/harness"
)

const template = "migrated"

var cluster *postgres.Cluster

// Main is a package's TestMain.
func Main(m *testing.M) {
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot set up PostgreSQL:", err)
	}
	os.Exit(code)
}

func run(m *testing.M) (int, error) {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "pgtest")
	if err != nil {
		return 1, err
	}
	defer os.RemoveAll(dir)
	if cluster, err = postgres.Start(ctx, dir, harness.FreePorts(ctx, 1), rand.Text()); err != nil {
		return 1, err
	}
	defer cluster.Stop()
	if err := cluster.EnsureDatabase(ctx, template); err != nil {
		return 1, err
	}
	db, err := database.Open(ctx, cluster.URL(template))
	if err != nil {
		return 1, err
	}
	_, err = migrations.Apply(ctx, db)
	db.Close()
	if err != nil {
		return 1, err
	}
	return m.Run(), nil
}

// T is the part of a test that this package needs, so that property tests can use it too.
type T interface {
	Helper()
	Fatal(...any)
	Cleanup(func())
	Context() context.Context
}

// New returns a pool on a fresh database.
func New(t T) *pgxpool.Pool {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text())
	if err := cluster.Exec(t.Context(), "postgres", "CREATE DATABASE "+name+" TEMPLATE "+template); err != nil {
		t.Fatal(err)
	}
	return Open(t, cluster.URL(name))
}

// Open returns a pool that is closed after the test.
func Open(t T, url string) *pgxpool.Pool {
	t.Helper()
	db, err := database.Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	return db
}

// Sequencer returns a sequencer that is closed after the test.
func Sequencer(t T, db *pgxpool.Pool) *sequencer.Sequencer {
	seq := sequencer.Start(db, slog.New(slog.DiscardHandler))
	t.Cleanup(seq.Close)
	return seq
}

// Exec runs statements that must succeed.
func Exec(t T, db *pgxpool.Pool, sql string, args ...any) {
	t.Helper()
	if _, err := db.Exec(t.Context(), sql, args...); err != nil {
		t.Fatal(sql, ": ", err)
	}
}

// Value returns the one value that a query gives.
func Value[V any](t T, db *pgxpool.Pool, sql string, args ...any) V {
	t.Helper()
	var value V
	if err := db.QueryRow(t.Context(), sql, args...).Scan(&value); err != nil {
		t.Fatal(sql, ": ", err)
	}
	return value
}

// Tamper runs statements with the append-only triggers off, as only a superuser can.
func Tamper(t T, db *pgxpool.Pool, sql string) {
	t.Helper()
	Exec(t, db, "BEGIN; SET LOCAL session_replication_role = replica; "+sql+"; COMMIT")
}
