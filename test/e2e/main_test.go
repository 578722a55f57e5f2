// Package e2e tests the real programs, through the interfaces that users have. The tests share one
// sandbox. Those that disturb it run alone; the others run in parallel, each with amounts of its own.
package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	temporalclient "go.temporal.io/sdk/client"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/harness"
)

var (
	box      *harness.Sandbox
	shop     client.Client
	temporal temporalclient.Client
	db       *pgxpool.Pool
	// These are the events of the first merchant, and of the platform.
	webhooks, platformEvents inbox
)

func TestMain(m *testing.M) {
	// The parallel tests mostly wait, so many more than there are cores can run.
	_ = flag.Set("test.parallel", "16")
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "e2e")
	if err := errors.Join(err, harness.Build(ctx)); err != nil {
		return err
	}
	if box, err = harness.Start(ctx, dir); err != nil {
		return err
	}
	defer func() {
		if err = errors.Join(err, box.Stop()); err == nil {
			err = os.RemoveAll(dir)
		} else {
			err = fmt.Errorf("%w\nthe sandbox's logs are in %s", err, dir)
		}
	}()
	shop = box.Merchant(0)
	if temporal, err = box.Temporal(); err != nil {
		return err
	}
	defer temporal.Close()
	if db, err = pgxpool.New(ctx, box.DatabaseURL); err != nil {
		return err
	}
	defer db.Close()
	if _, err := shop.Receive(ctx, webhooks.add); err != nil {
		return err
	}
	if _, err := as(box.Platform.APIKey).Receive(ctx, platformEvents.add); err != nil {
		return err
	}
	// Tests take these banks down, and others count on their doubts to last.
	if _, err := db.Exec(ctx, `UPDATE reconciliation_settings SET settings = settings || '{"after_outage_seconds": 86400, "first_day": "2999-01-01"}'`); err != nil {
		return err
	}
	if m.Run() != 0 {
		return errors.New("tests failed")
	}
	if verdict, err := box.Tallyline(ctx, "verify").CombinedOutput(); err != nil {
		return fmt.Errorf("after all tests: %s", verdict)
	}
	return findLeaks(ctx)
}

// inbox keeps webhooks, by the id of their object.
type inbox struct {
	mu     sync.Mutex
	events map[string][]client.Event
}

func (i *inbox) add(event client.Event) int {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.events == nil {
		i.events = map[string][]client.Event{}
	}
	i.events[event.Data.ID] = append(i.events[event.Data.ID], event)
	return http.StatusNoContent
}

// distinct counts the events of one type about an object. Repeated deliveries count once.
func (i *inbox) distinct(objectID, eventType string) int {
	i.mu.Lock()
	defer i.mu.Unlock()
	ids := map[string]bool{}
	for _, event := range i.events[objectID] {
		if event.Type == eventType {
			ids[event.ID] = true
		}
	}
	return len(ids)
}
