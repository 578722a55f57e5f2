// Package backlog turns new requests away while too many recorded ones wait for Temporal to run them.
package backlog

import (
	"context"
	"fmt"
	"time"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/refusal"
)

const (
	retryAfter = 5 * time.Second
	// smallMessage is the most transactions with which a message does not wait behind its sender's large ones.
	smallMessage = 32
)

// Queue is work that waits together. Each has the limit to itself, so that a slow bank or a large message
// turns nobody else away.
type Queue struct {
	Work  string
	Party string
}

const (
	movements    = "movements at this bank"
	transactions = "transactions of yours"
	smallOnes    = "transactions of your small messages"
)

// AtBank is the queue of the movements whose present step is at an institution.
func AtBank(institution id.Institution) Queue {
	return Queue{movements, string(institution)}
}

// OfMessage is the queue that a message with count transactions joins.
func OfMessage(sender id.Principal, count int) Queue {
	if count <= smallMessage {
		return Queue{smallOnes, string(sender)}
	}
	return Queue{transactions, string(sender)}
}

type gaugeKey struct{}

// Limiting puts a request under the limit. It is for callers, who can come back: what the product has
// promised, such as a scheduled payout, is never turned away.
func (g *Gauge) Limiting(ctx context.Context) context.Context {
	return context.WithValue(ctx, gaugeKey{}, g)
}

// Admit refuses a request that is under the limit if its queue is full. It reads only memory.
// Ask only once the request is known to be new, because a repeat must still get its answer.
func Admit(ctx context.Context, queue Queue) error {
	g, limited := ctx.Value(gaugeKey{}).(*Gauge)
	if !limited || !g.isFull(queue) {
		return nil
	}
	return &refusal.Error{
		Code: refusal.Overloaded, RetryAfter: retryAfter,
		Detail: fmt.Sprintf("%d or more %s wait to be run, so this request was not taken; try again in %s", g.Limit, queue.Work, retryAfter),
	}
}
