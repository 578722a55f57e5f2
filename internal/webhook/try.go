package webhook

import "time"

// Try is how one try at a delivery ended.
type Try struct {
	// State is Pending if it failed and will be made again.
	State State
	// Repeat says that the endpoint has been tried with this event before, and so may have it twice.
	Repeat bool
	// Lag is the time since the event was committed, or queued again.
	Lag time.Duration
}

// OnTry has observe told of each try. Call it before Run.
func (d *Dispatcher) OnTry(observe func(Try)) {
	d.observe = observe
}

func (d *Dispatcher) report(r result) {
	if d.observe != nil && r.state != Dropped {
		d.observe(Try{State: r.state, Repeat: r.Attempt > 1, Lag: time.Since(r.QueuedAt)})
	}
}
