package e2e

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"syscall"
	"testing"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	temporalclient "go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/workflows/launch"
)

// Temporal is up here, and has more to do than it can do at once. limited takes only a small backlog.
func (s ownSandbox) testSaturation(t *testing.T, limited extraServe) {
	const account, waiting, window = "ok", 400, 48
	direct, institution := connect(t, s.DatabaseURL), s.Accounts[account].Institution
	s.setFaults(t, institution, bank.Faults{LatencyMS: 400}) // So that a fast machine is behind too.
	defer s.setFaults(t, institution, bank.Faults{})
	s.signal(t, "temporal", syscall.SIGSTOP)
	defer s.signal(t, "temporal", syscall.SIGCONT)
	awaitReady(t, s.APIURL, false)
	request, _ := s.payment(account)
	late := call[client.Movement](t, s.Merchant(0), request).ID
	direct.do(t, `UPDATE movements SET expires_at = now() WHERE id = $1`, late)
	older := make([]string, waiting)
	var requests errgroup.Group
	requests.SetLimit(16)
	for i := range older {
		requests.Go(func() error {
			request, _ := s.payment(account)
			var taken client.Movement
			err := s.Merchant(0).Call(t.Context(), request, &taken)
			older[i] = taken.ID
			return err
		})
	}
	check.NoError(t, requests.Wait())
	s.signal(t, "temporal", syscall.SIGCONT)
	check.Eventually(t, patience, "the backlog to be draining", func() bool {
		return direct.holds(t, `count(*) > $2 FROM attempts WHERE movement_id = ANY($1)`, older, window)
	})

	check.Equal(t, "the one past its deadline", await(t, s.Merchant(0), late, "FAILED").FailureCode, "NEVER_SENT")
	_, err := s.temporal.DescribeWorkflowExecution(t.Context(), late, "")
	_, spared := errors.AsType[*serviceerror.NotFound](err)
	check.Equal(t, "it cost the line no workflow", spared, true)

	request, _ = s.payment(account)
	expectOverloaded(t, send(t, through(limited, s.Merchant(0)), request))
	response := send(t, s.Merchant(0), request)
	check.Equal(t, "status", response.Status, http.StatusCreated)
	for paid := 0; paid < waiting; { // How long the whole line takes depends on the machine.
		paid = min(paid+window, waiting)
		check.Eventually(t, patience, "more of the line to be paid", func() bool {
			return direct.holds(t, `count(*) >= $2 FROM movements WHERE id = ANY($1) AND status = 'SUCCEEDED'`, older, paid)
		})
	}
	newcomer := await(t, s.Merchant(0), decode[client.Movement](t, response).ID, "SUCCEEDED").ID
	check.Equal(t, "the new payment overtook none but those that were under way with it", direct.holds(t, `
		count(*) >= $3 FROM attempts WHERE movement_id = ANY($1) AND opened_at <= (SELECT opened_at FROM attempts WHERE movement_id = $2)`,
		older, newcomer, waiting-window), true)
}

func TestANewMovementGetsInLineWhileTemporalsQueueIsBehind(t *testing.T) {
	t.Parallel()
	lag, queue, log := new(launch.Lag), client.NewID(), slog.New(slog.DiscardHandler)
	watched, err := temporalclient.Dial(temporalclient.Options{
		HostPort: box.TemporalAddress, Namespace: box.TemporalNamespace, Logger: log,
		ConnectionOptions: temporalclient.ConnectionOptions{DialOptions: []grpc.DialOption{lag.DialOption()}},
	})
	check.NoError(t, err)
	defer watched.Close()
	launcher := launch.New(watched, box.TemporalNamespace, lag, log)
	launcher.Line.Attend()
	go launcher.Watch(t.Context())
	check.Eventually(t, patience, "Temporal", launcher.Connected)

	run, err := watched.ExecuteWorkflow(t.Context(), temporalclient.StartWorkflowOptions{TaskQueue: queue}, "Unattended")
	check.NoError(t, err)
	time.Sleep(1100 * time.Millisecond)
	check.Equal(t, "behind, before a task says so", lag.Behind(), false)
	polling, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	_, err = watched.WorkflowService().PollWorkflowTaskQueue(polling,
		&workflowservice.PollWorkflowTaskQueueRequest{Namespace: box.TemporalNamespace, TaskQueue: &taskqueue.TaskQueue{Name: queue}})
	check.NoError(t, err)
	launcher.Start(t.Context(), movement.Movement{ID: id.NewPayment(), Kind: movement.Payment, Status: movement.Processing, Institution: "aspen"})
	check.Equal(t, "a line at its bank", launcher.Line.At("aspen"), true)
	check.Equal(t, "a line at another", launcher.Line.At("birch"), false)
	check.Eventually(t, patience, "the verdict to lapse", func() bool { return !lag.Behind() })
	check.NoError(t, watched.TerminateWorkflow(t.Context(), run.GetID(), "", "the test is over"))
}
