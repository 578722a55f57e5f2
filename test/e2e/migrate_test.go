package e2e

import (
	"fmt"
	"net"
	"path/filepath"
	"sync"
	"testing"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/harness"
	"github.com/tallyline/tallyline/test/pgtest"
	"github.com/tallyline/tallyline/workflows"
)

func TestConcurrentMigrationsApplyEverythingOnce(t *testing.T) {
	t.Parallel()
	own := newInstallation(t)
	outputs, failures := make([]string, 6), make([]error, 6)
	var running sync.WaitGroup
	for i := range outputs {
		running.Go(func() { outputs[i], failures[i] = own.try(t, "migrate", "--create-namespace") })
	}
	running.Wait()

	total := 0
	for i, output := range outputs {
		check.Equal(t, output, failures[i], nil)
		expectText(t, output, "has its search attributes")
		var applied int
		_, err := fmt.Sscanf(output, "The schema is up to date (%d migrations applied)", &applied)
		check.NoError(t, err)
		total += applied
	}
	files, err := filepath.Glob(filepath.Join(harness.Root(), "migrations", "*.sql"))
	check.NoError(t, err)
	check.Equal(t, "migrations applied", total, len(files))
	expectText(t, own.succeeds(t, "verify"), "ok: 0 postings")
	namespace, err := temporal.WorkflowService().DescribeNamespace(t.Context(), &workflowservice.DescribeNamespaceRequest{Namespace: own.name})
	check.NoError(t, err)
	check.Equal(t, "search attributes", len(namespace.GetConfig().GetCustomSearchAttributeAliases()), len(workflows.SearchKeys))
}

func TestServeRefusesASchemaThatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	own := newInstallation(t)
	expectText(t, own.fails(t, "serve"), "run `tallyline migrate`")
	// The schema comes first, so it stands although the namespace is missing.
	expectText(t, own.fails(t, "migrate"), "there is no namespace "+own.name)

	database := pgtest.Open(t, own.env["TALLYLINE_DATABASE_URL"])
	pgtest.Exec(t, database, `INSERT INTO goose_db_version (version_id, is_applied) SELECT max(version_id) + 1, true FROM goose_db_version`)
	expectText(t, own.fails(t, "serve"), "upgrade tallyline")
	expectText(t, own.fails(t, "migrate"), "upgrade tallyline")
	pgtest.Exec(t, database, `DELETE FROM goose_db_version WHERE version_id IN (SELECT version_id FROM goose_db_version ORDER BY 1 DESC LIMIT 2)`)
	expectText(t, own.fails(t, "serve"), "run `tallyline migrate`")
}

func TestMigrateAndServeDoWithoutTemporal(t *testing.T) {
	t.Parallel()
	own := newInstallation(t)
	down, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check.NoError(t, err)
	defer down.Close()
	go func() {
		for connection, err := down.Accept(); err == nil; connection, err = down.Accept() {
			_ = connection.Close()
		}
	}()
	own.env["TALLYLINE_TEMPORAL_ADDRESS"] = down.Addr().String()

	expectText(t, own.succeeds(t, "migrate"), "is out of reach")
	expectText(t, own.fails(t, "migrate", "--temporal-wait", "300ms"), "no answer from Temporal at "+down.Addr().String())
	expectText(t, own.fails(t, "migrate", "--temporal-address", "http://"+down.Addr().String()), "must be HOST:PORT")
	stop := own.start(t, serveStarted, "tallyline", "serve")
	awaitReady(t, own.url(0), false)
	stop()

	// What migrate could not do, serve does, once there is a namespace.
	own.start(t, "there is no namespace "+own.name, "tallyline", "serve", "--temporal-address", box.TemporalAddress)
	registerNamespace(t, own.name)
	awaitReady(t, own.url(0), true)
}
