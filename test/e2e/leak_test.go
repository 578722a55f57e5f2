package e2e

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/jackc/pgx/v5"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/proto"
)

var secrets sync.Map

// remember adds secrets that a test has handled to those that findLeaks looks for.
func remember(handled ...string) {
	for _, secret := range handled {
		if secret != "" {
			secrets.Store(secret, true)
		}
	}
}

// findLeaks runs after all tests. It searches the logs, a dump of the database and every workflow history.
func findLeaks(ctx context.Context) error {
	last, err := shop.Pay(ctx, newOrder("ok")) // So that there is a history, whichever tests ran.
	if err != nil {
		return err
	}
	if err := awaitListed(ctx, completed(last.ID)); err != nil {
		return err
	}
	remember(box.Payer.Password, box.Payer.AccessToken, box.Merchants[0].APIKey, box.Platform.APIKey, box.ServeEnv["TALLYLINE_ENCRYPTION_KEYS"])
	for _, account := range box.Accounts {
		remember(account.AccountNumber)
	}
	// The banks' tokens and the webhook secrets are known by their shape.
	remember(".at.", ".rt.", "whsec_")

	for _, place := range []struct {
		name string
		read func(context.Context) ([]byte, error)
		// holds shows that the search has something to look at.
		holds string
	}{
		{"the logs", readLogs, `"message":"started"`},
		{"the database", dumpDatabase, box.Accounts["ok"].LinkID},
		{"the workflow histories", readHistories, "CheckAccountLink"},
	} {
		content, err := place.read(ctx)
		if err != nil {
			return err
		}
		if !bytes.Contains(content, []byte(place.holds)) {
			return fmt.Errorf("%s lack %s, so they were not read", place.name, place.holds)
		}
		for stored := range secrets.Range {
			secret := []byte(stored.(string))
			// bytea is dumped in hex, where only a long match is no accident.
			if bytes.Contains(content, secret) || (len(secret) > 8 && bytes.Contains(content, hex.AppendEncode(nil, secret))) {
				return fmt.Errorf("%s contain the secret %q", place.name, secret)
			}
		}
	}
	return nil
}

func readLogs(context.Context) (content []byte, err error) {
	paths, err := filepath.Glob(filepath.Join(box.Dir, "*.log"))
	for _, path := range paths {
		log, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		content = append(content, log...)
	}
	return content, err
}

func dumpDatabase(ctx context.Context) ([]byte, error) {
	rows, _ := db.Query(ctx, `SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = 'public'`)
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return nil, err
	}
	conn, err := db.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	var dump bytes.Buffer
	for _, table := range tables {
		if _, err := conn.Conn().PgConn().CopyTo(ctx, &dump, "COPY "+table+" TO STDOUT"); err != nil {
			return nil, err
		}
	}
	return dump.Bytes(), nil
}

func readHistories(ctx context.Context) (content []byte, err error) {
	for request := (&workflowservice.ListWorkflowExecutionsRequest{}); ; {
		listed, err := temporal.ListWorkflow(ctx, request)
		if err != nil {
			return nil, err
		}
		for _, info := range listed.GetExecutions() {
			run := info.GetExecution()
			for events := temporal.GetWorkflowHistory(ctx, run.GetWorkflowId(), run.GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
				event, err := events.Next()
				if err != nil {
					return nil, err
				}
				if content, err = (proto.MarshalOptions{}).MarshalAppend(content, event); err != nil {
					return nil, err
				}
			}
		}
		if request.NextPageToken = listed.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return content, nil
		}
	}
}
