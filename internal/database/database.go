// Package database opens PostgreSQL connections with the settings that the product relies on.
package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	defaultMaxConns = 16
	connectTimeout  = 5 * time.Second
)

// Open returns a pool for url. It connects on first use, and among several hosts to the one that takes writes.
func Open(ctx context.Context, url string) (*pgxpool.Pool, error) {
	config, err := parse(url)
	if err != nil {
		return nil, err
	}
	if len(hosts(config)) > 1 {
		config.ConnConfig.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	follow(config)
	return pgxpool.NewWithConfig(ctx, config)
}

func parse(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("database URL: %w", err)
	}
	config.MaxConns = max(config.MaxConns, defaultMaxConns)
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, connectTimeout)
	params := config.ConnConfig.RuntimeParams
	params["application_name"] = "tallyline"
	// Every query here is an index lookup. A plan cached while a table was still empty would
	// otherwise go on scanning all of it as it grows.
	for _, planner := range []string{"enable_seqscan", "enable_hashjoin", "enable_mergejoin", "jit"} {
		params[planner] = "off"
	}
	params["max_parallel_workers_per_gather"] = "0" // Starting one costs more than such a lookup.
	params["plan_cache_mode"] = "force_generic_plan"
	params["default_transaction_isolation"] = "read committed"
	params["client_min_messages"] = "warning" // For failUnconfirmed.
	config.ConnConfig.OnNotice, config.ConnConfig.OnPgError = failUnconfirmed, staysUsable
	config.AfterConnect = prepareSession
	return config, nil
}

// Violates reports whether err is PostgreSQL refusing a write under the named constraint.
func Violates(err error, constraint string) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.ConstraintName == constraint
}

// Transient reports whether err blames the server or the way to it, so that the same statement may
// succeed later. A write that failed this way may have committed.
func Transient(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok || errors.Is(err, ErrNoQuorum) || errors.Is(err, pgconn.ErrConnClosed) {
		return true
	}
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch pgErr.Code[:2] {
		// Connection, transaction state, rollback, resources, lock, operator and system classes.
		case "08", "25", "40", "53", "55", "57", "58":
			return true
		}
		return false
	}
	_, network := errors.AsType[net.Error](err)
	return network || pgconn.SafeToRetry(err) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
