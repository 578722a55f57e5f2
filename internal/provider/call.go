package provider

import (
	"time"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
)

// Purpose is what a call to a bank is for.
type Purpose string

// A read is a balance, a history, a consent or a payee check. Token requests and statement downloads are none of these.
const (
	ToSend  Purpose = "send"
	ToQuery Purpose = "query"
	ToRead  Purpose = "read"
)

// Call is how one call to a bank went.
type Call struct {
	Institution id.Institution
	Purpose     Purpose
	// Answered is true of a decline too.
	Answered bool
	Took     time.Duration
}

// Answered reports whether a send or a query got a usable answer.
func Answered(evidence movement.Evidence) bool {
	return evidence.Outcome != movement.NoAnswer && evidence.Outcome != movement.NotSent
}

// OnCall has observe told of each call to any bank. Call it before the registry is used.
func (r *Registry) OnCall(observe func(Call)) {
	r.observe = observe
}
