package launch

import (
	"context"
	"sync/atomic"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
)

const (
	// lateAfter is how long a workflow task may wait in Temporal's queue before that counts as behind.
	lateAfter = time.Second
	// behindFor makes the verdict lapse by itself once late tasks stop coming.
	behindFor = 250 * time.Millisecond
)

// Lag knows whether older work is behind, above all Temporal's queue of workflow tasks. An eager start jumps that queue, so
// on a machine with no time to spare, new workflows would starve those that wait in it. The zero value is ready to use.
type Lag struct {
	// Crowded, if any, reports that requests wait to be recorded. They need the processors more than workflows do.
	Crowded func() bool

	lastLate atomic.Pointer[time.Time]
}

// DialOption has a Temporal client report the tasks that its workers get.
func (l *Lag) DialOption() grpc.DialOption {
	return grpc.WithChainUnaryInterceptor(
		func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
			err := invoke(ctx, method, request, reply, conn, options...)
			if task, ok := reply.(*workflowservice.PollWorkflowTaskQueueResponse); ok && task.GetScheduledTime() != nil &&
				task.GetStartedTime().AsTime().Sub(task.GetScheduledTime().AsTime()) > lateAfter {
				l.lastLate.Store(new(time.Now()))
			}
			return err
		})
}

// Behind reports whether new workflows should wait.
func (l *Lag) Behind() bool {
	last := l.lastLate.Load()
	return (last != nil && time.Since(*last) < behindFor) || (l.Crowded != nil && l.Crowded())
}
