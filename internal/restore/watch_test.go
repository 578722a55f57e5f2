package restore

import (
	"crypto/rand"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/outbox"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/migrations"
	"github.com/tallyline/tallyline/sandbox/postgres"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/harness"
	"github.com/tallyline/tallyline/test/pgtest"
)

var password = rand.Text()

// server is a cluster in a folder of its own.
type server struct {
	*postgres.Cluster
	dir string
}

func start(t *testing.T, dir string) server {
	t.Helper()
	cluster, err := postgres.Start(t.Context(), dir, harness.FreePorts(t.Context(), 1), password)
	check.NoError(t, err)
	t.Cleanup(cluster.Stop)
	return server{cluster, dir}
}

func dataIn(dir string) string {
	return filepath.Join(dir, "postgres", "data")
}

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	check.Equal(t, program+": "+string(output), err, nil)
}

func (s server) baseBackup(t *testing.T, flags ...string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	run(t, "pg_basebackup", append(flags, "--dbname", s.URL("postgres"), "--pgdata", dataIn(dir), "--checkpoint=fast", "--no-sync")...)
	return dir
}

// nextSecond makes a file's time later than any heartbeat so far.
func nextSecond() {
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second + 20*time.Millisecond)))
}

// startCopy gives the files to the user that the server runs as, which is not us if we are root.
func (s server) startCopy(t *testing.T, dir string) server {
	t.Helper()
	run(t, "chown", "-R", "--reference", dataIn(s.dir), dataIn(dir))
	return start(t, dir)
}

func (s server) awaitWritable(t *testing.T) {
	t.Helper()
	check.Eventually(t, time.Minute, "the end of recovery", func() bool { return s.Exec(t.Context(), "postgres", "SELECT pg_current_xact_id()") == nil })
}

// guarded is what a process that has just started gets.
func guarded(t *testing.T, url string) (*Watch, *pgxpool.Pool) {
	t.Helper()
	w := &Watch{Log: slog.New(slog.DiscardHandler)}
	db, err := w.Guard(t.Context(), pgtest.Open(t, url))
	check.NoError(t, err)
	t.Cleanup(db.Close)
	return w, db
}

// expect looks with a connection's first statement, before any heartbeat, and then again.
func expect(t *testing.T, w *Watch, want Cause) {
	t.Helper()
	const causes = `SELECT coalesce(string_agg(cause, ' '), '') FROM restores`
	check.Equal(t, "restores", pgtest.Value[Cause](t, w.db, causes), want)
	check.Equal(t, "the bank is paused", pgtest.Value[bool](t, w.db, `SELECT EXISTS (SELECT FROM restore_pauses WHERE scope = 'aspen')`), want != "")
	check.NoError(t, w.Beat(t.Context()))
	w.db.Reset()
	check.Equal(t, "restores after a heartbeat", pgtest.Value[Cause](t, w.db, causes), want)
}

func expectAtStart(t *testing.T, url string, want Cause) {
	t.Helper()
	w, _ := guarded(t, url)
	expect(t, w, want)
}

func TestWhatCountsAsARestore(t *testing.T) {
	primary := start(t, t.TempDir())
	url := primary.URL("postgres")
	_, err := migrations.Apply(t.Context(), pgtest.Open(t, url))
	check.NoError(t, err)
	watch, db := guarded(t, url)
	pgtest.Exec(t, db, `INSERT INTO institutions VALUES ('aspen', '', '', '', '', '', '{}', '0', false, '0', '{}')`)
	check.NoError(t, watch.Beat(t.Context()))

	t.Run("a dump, even of a database that came from one", func(t *testing.T) {
		from := url
		for _, name := range []string{"first", "second"} {
			file := filepath.Join(t.TempDir(), "dump")
			run(t, "pg_dump", "--format=custom", "--file", file, "--exclude-table-data=restores", from)
			check.NoError(t, primary.EnsureDatabase(t.Context(), name))
			from = primary.URL(name)
			run(t, "pg_restore", "--single-transaction", "--dbname", from, file)
			expectAtStart(t, from, FromDump)
		}
		pgtest.Exec(t, db, `DROP DATABASE first WITH (FORCE)`)
		pgtest.Exec(t, db, `DROP DATABASE second WITH (FORCE)`)
	})

	t.Run("a base backup", func(t *testing.T) {
		dir := primary.baseBackup(t)
		nextSecond()
		expectAtStart(t, primary.startCopy(t, dir).URL("postgres"), FromBaseBackup)
	})

	t.Run("recovery to a point in time", func(t *testing.T) {
		dir := primary.baseBackup(t)
		check.NoError(t, watch.Beat(t.Context()))
		target := pgtest.Value[time.Time](t, db, `SELECT at FROM heartbeat, pg_create_restore_point('target')`)
		check.NoError(t, watch.Beat(t.Context()))
		segment := pgtest.Value[string](t, db, `SELECT pg_walfile_name(pg_switch_wal())`)
		run(t, "cp", filepath.Join(dataIn(primary.dir), "pg_wal", segment), dataIn(dir))
		check.NoError(t, os.WriteFile(filepath.Join(dataIn(dir), "recovery.signal"), nil, 0o600))
		check.NoError(t, os.WriteFile(filepath.Join(dataIn(dir), "postgresql.auto.conf"),
			[]byte("restore_command = 'cp %f %p'\nrecovery_target_name = 'target'\nrecovery_target_action = 'promote'\n"), 0o600))
		nextSecond()
		recovered := primary.startCopy(t, dir)
		recovered.awaitWritable(t)
		w, db := guarded(t, recovered.URL("postgres"))
		expect(t, w, FromBaseBackup)
		check.Equal(t, "forgotten since", pgtest.Value[time.Time](t, db, `SELECT since FROM restores`), target)
	})

	t.Run("not a failover, unless it loses commits", func(t *testing.T) {
		for _, want := range []Cause{"", LostCommits} {
			standby := primary.startCopy(t, primary.baseBackup(t, "--write-recovery-conf"))
			w, copied := guarded(t, standby.URL("postgres"))
			check.NoError(t, watch.Beat(t.Context()))
			check.Equal(t, "a connection during recovery is refused for now", database.Transient(copied.Ping(t.Context())), true)
			unguarded, err := pgxpool.New(t.Context(), standby.URL("postgres"))
			check.NoError(t, err)
			t.Cleanup(unguarded.Close)
			check.Eventually(t, time.Minute, "the standby to catch up", func() bool {
				return pgtest.Value[int64](t, unguarded, `SELECT beats FROM heartbeat`) == watch.seen.Load()
			})
			pgtest.Exec(t, unguarded, `SELECT pg_promote()`)
			if want == LostCommits {
				check.NoError(t, watch.Beat(t.Context()))
			}
			w.seen.Store(watch.seen.Load()) // The same process comes over.
			copied.Reset()
			expect(t, w, want)

			nextSecond()
			check.NoError(t, os.Chmod(filepath.Join(dataIn(standby.dir), "backup_label.old"), 0o600))
			expectAtStart(t, standby.URL("postgres"), want)
		}
	})

	t.Run("not a crash, nor a rewrite of the table", func(t *testing.T) {
		pgtest.Exec(t, db, `VACUUM (FULL, FREEZE) heartbeat`)
		started := pgtest.Value[time.Time](t, db, `SELECT pg_postmaster_start_time()`)
		text, err := os.ReadFile(filepath.Join(primary.dir, "postgres.pid"))
		check.NoError(t, err)
		pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
		check.NoError(t, err)
		check.NoError(t, syscall.Kill(pid, syscall.SIGQUIT))
		check.Eventually(t, time.Minute, "the server to be back", func() bool {
			var back bool
			return db.QueryRow(t.Context(), `SELECT pg_postmaster_start_time() > $1`, started).Scan(&back) == nil && back
		})
		db.Reset()
		expect(t, watch, "")
	})

	t.Run("a role that cannot see the label is told so", func(t *testing.T) {
		pgtest.Exec(t, db, `CREATE ROLE plain LOGIN PASSWORD '`+password+`' IN ROLE pg_read_all_data`)
		for _, warns := range []bool{true, false} {
			var log strings.Builder
			w := &Watch{Log: slog.New(slog.NewTextHandler(&log, nil))}
			plain, err := w.Guard(t.Context(), pgtest.Open(t, strings.Replace(url, postgres.User, "plain", 1)))
			check.NoError(t, err)
			t.Cleanup(plain.Close)
			check.NoError(t, plain.Ping(t.Context()))
			check.Equal(t, "a warning", strings.Contains(log.String(), "pg_stat_file"), warns)
			pgtest.Exec(t, db, `GRANT EXECUTE ON FUNCTION pg_stat_file(text, boolean) TO plain`)
		}
	})

	t.Run("what an operator declares", func(t *testing.T) {
		check.Equal(t, "a time to come", refusal.Is(Declare(t.Context(), db, audit.CommandLine, time.Now().Add(time.Hour)), refusal.InvalidField), true)
		since := time.Now().Add(-time.Hour).Truncate(time.Second).UTC()
		check.NoError(t, Declare(t.Context(), db, audit.CommandLine, since))
		expect(t, watch, Declared)
		check.NoError(t, Declare(t.Context(), db, audit.CommandLine, time.Now()))
		check.Equal(t, "a second one does not shorten the gap", pgtest.Value[time.Time](t, db, `SELECT since FROM restore_pauses`), since)
		check.Equal(t, "resuming without statements", refusal.Is(Resume(t.Context(), db, audit.CommandLine, "aspen"), refusal.WrongStatus), true)

		_, err := outbox.Verify(t.Context(), db)
		check.NoError(t, err)
		pgtest.Exec(t, db, `UPDATE journal_head SET event_seq = event_seq + 1`)
		_, err = outbox.Verify(t.Context(), db)
		check.Equal(t, "an event that is missing after the leap is found", err != nil && strings.Contains(err.Error(), "1 of the events"), true)
	})
}
