package workflows_test

import (
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"google.golang.org/protobuf/proto"

	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/worker"
)

// registry has the product's workflows by type.
type registry map[string]any

func (r registry) RegisterWorkflowWithOptions(function any, options workflow.RegisterOptions) {
	r[options.Name] = function
}

type recording struct {
	path, workflowType string
	*history.History
}

// recordings returns the histories in testdata, and the workflows that they must replay on.
func recordings(t *testing.T) (all []recording, registered registry) {
	paths, err := filepath.Glob("testdata/*/*.json")
	check.NoError(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		check.NoError(t, err)
		check.Equal(t, path+" names a host or a path", regexp.MustCompile(`"identity"|\d@|\.go:\d|"name":"[^"]*:`).FindString(string(text)), "")
		events, err := client.HistoryFromJSON(strings.NewReader(string(text)), client.HistoryJSONOptions{})
		check.NoError(t, err)
		all = append(all, recording{path, events.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes().GetWorkflowType().GetName(), events})
	}
	registered = registry{}
	worker.RegisterWorkflows(registered)
	return all, registered
}

func (r recording) replay(function any) error {
	replayer := sdkworker.NewWorkflowReplayer()
	replayer.RegisterWorkflowWithOptions(function, workflow.RegisterOptions{Name: r.workflowType})
	// A replay writes the search attributes that it sets into the history's first event.
	return replayer.ReplayWorkflowHistory(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), proto.CloneOf(r.History))
}

// If this fails, a reset or a restart would fail the same way: put the change behind workflow.GetVersion.
func TestRecordedHistoriesReplay(t *testing.T) {
	all, registered := recordings(t)
	unrecorded := maps.Clone(registered)
	for _, r := range all {
		t.Run(r.path, func(t *testing.T) { check.NoError(t, r.replay(registered[r.workflowType])) })
		delete(unrecorded, r.workflowType)
	}
	check.Equal(t, "workflow types without a history", strings.Join(slices.Sorted(maps.Keys(unrecorded)), " "), "")
}

func TestAChangeThatIsNotDeterministicFailsEveryReplay(t *testing.T) {
	all, registered := recordings(t)
	extraStep := func(ctx workflow.Context) {
		ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{StartToCloseTimeout: time.Second})
		_ = workflow.ExecuteLocalActivity(ctx, "Extra").Get(ctx, nil)
	}
	for name, c := range map[string]struct {
		change  func(workflow.Context)
		replays bool
	}{
		"a new timer":          {func(ctx workflow.Context) { _ = workflow.Sleep(ctx, time.Second) }, false},
		"a new local activity": {extraStep, false},
		"the same behind a version": {func(ctx workflow.Context) {
			if workflow.GetVersion(ctx, "extra", workflow.DefaultVersion, 1) == 1 {
				extraStep(ctx)
			}
		}, true},
	} {
		for _, r := range all {
			original := reflect.ValueOf(registered[r.workflowType])
			changed := reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
				c.change(args[0].Interface().(workflow.Context))
				return original.Call(args)
			})
			if err := r.replay(changed.Interface()); (err == nil) != c.replays {
				t.Errorf("%s, with %s: %v", r.path, name, err)
			}
		}
	}
}
