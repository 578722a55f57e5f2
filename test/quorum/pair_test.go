// Package quorum tests, on a real primary and standby, that nobody is told of a commit that only one of them holds.
package quorum

import (
	"context"
	"crypto/rand"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/migrations"
	"github.com/tallyline/tallyline/sandbox/postgres"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/harness"
	"github.com/tallyline/tallyline/test/pgtest"
)

const patience = 20 * time.Second

// server can be stopped and started again.
type server struct {
	*postgres.Cluster
	t     *testing.T
	start func()
	// db reaches this server alone.
	db      *pgxpool.Pool
	running bool
}

func newServer(t *testing.T, start func(ctx context.Context, dir string, port int) (*postgres.Cluster, error)) *server {
	t.Helper()
	s, dir, port := &server{t: t}, t.TempDir(), harness.FreePorts(t.Context(), 1)
	t.Cleanup(s.stop)
	s.start = func() {
		cluster, err := start(t.Context(), dir, port)
		check.NoError(t, err)
		s.Cluster, s.running, s.db = cluster, true, pgtest.Open(t, cluster.URL("postgres"))
	}
	s.start()
	return s
}

func (s *server) stop() {
	if s.running {
		s.Stop()
		s.running = false
	}
}

// newPrimary is migrated, and waits for no standby yet.
func newPrimary(t *testing.T) *server {
	t.Helper()
	password := rand.Text()
	primary := newServer(t, func(ctx context.Context, dir string, port int) (*postgres.Cluster, error) {
		return postgres.Start(ctx, dir, port, password)
	})
	_, err := migrations.Apply(t.Context(), primary.db)
	check.NoError(t, err)
	return primary
}

func (s *server) setStandbyNames(names string) {
	s.t.Helper()
	pgtest.Exec(s.t, s.db, `ALTER SYSTEM SET synchronous_standby_names = '`+names+`'`)
	pgtest.Exec(s.t, s.db, `SELECT pg_reload_conf()`)
	s.await("the setting", `SELECT current_setting('synchronous_standby_names') = '`+names+`'`)
}

func (s *server) addStandby(name string) *server {
	s.t.Helper()
	s.setStandbyNames("*")
	standby := newServer(s.t, func(ctx context.Context, dir string, port int) (*postgres.Cluster, error) {
		return s.StartStandby(ctx, dir, port, name)
	})
	s.await("a synchronous standby", `SELECT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming')`)
	return standby
}

func (s *server) await(what, condition string) {
	s.t.Helper()
	check.Eventually(s.t, patience, what, func() bool { return pgtest.Value[bool](s.t, s.db, condition) })
}

// cancelWait cancels an application's wait for the standby, once there is one.
func (s *server) cancelWait(application string) {
	s.t.Helper()
	s.await("a commit of "+application+" that waits", `
		SELECT count(pg_cancel_backend(pid)) > 0 FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND application_name = '`+application+`'`)
}

func urlOf(first, second *server) string {
	return postgres.Login{User: first.User, Password: first.Password, Ports: []int{first.Port, second.Port}}.URL("postgres")
}

// inBackground returns a function that waits for the result.
func inBackground[Result any](work func() Result) func() Result {
	done := make(chan Result, 1)
	go func() { done <- work() }()
	return func() Result { return <-done }
}
