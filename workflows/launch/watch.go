package launch

import (
	"context"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/tallyline/tallyline/workflows"
)

const (
	checkEvery        = time.Second
	checkEveryWhenOut = 200 * time.Millisecond
	checkTimeout      = 3 * time.Second
)

// Connected reports whether Temporal answered lately, and knows our search attributes.
func (l *Launcher) Connected() bool {
	return l.connected.Load()
}

// Watch keeps Connected current until ctx ends, so that an outage costs requests no time.
func (l *Launcher) Watch(ctx context.Context) {
	for first := true; ; first = false {
		err := l.check(ctx)
		if ctx.Err() != nil {
			return
		}
		changed := l.connected.Swap(err == nil) != (err == nil)
		pause := checkEvery
		switch {
		case err != nil:
			pause = checkEveryWhenOut
			if changed || first {
				l.log.WarnContext(ctx, "Temporal is unavailable; requests are recorded and will run when it is back", "error", err)
			}
		case changed:
			l.log.InfoContext(ctx, "connected to Temporal")
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (l *Launcher) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	if _, err := l.client.CheckHealth(ctx, &client.CheckHealthRequest{}); err != nil || l.Connected() {
		return err
	}
	return l.ensureSearchAttributes(ctx)
}

// ensureSearchAttributes asks for our attributes to be added unless a query can use them already.
// Temporal takes a moment to notice them, so success is reported by a later check.
func (l *Launcher) ensureSearchAttributes(ctx context.Context) error {
	conditions := []string{"WorkflowId = 'none'"}
	wanted := map[string]enums.IndexedValueType{}
	for _, key := range workflows.SearchKeys {
		conditions = append(conditions, key.GetName()+" = 'none'")
		wanted[key.GetName()] = key.GetValueType()
	}
	_, unusable := l.client.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: strings.Join(conditions, " AND ")})
	if unusable == nil {
		return nil
	}
	_, err := l.client.OperatorService().AddSearchAttributes(ctx,
		&operatorservice.AddSearchAttributesRequest{Namespace: l.namespace, SearchAttributes: wanted})
	if err != nil {
		return fmt.Errorf("add search attributes to namespace %s: %w", l.namespace, err)
	}
	return fmt.Errorf("search attributes were added, and are not usable yet: %w", unusable)
}
