package provider

import (
	"context"
	"sync"
	"time"
)

// recheckEvery lets a waiter notice a limit that has been raised.
const recheckEvery = 100 * time.Millisecond

// permits is a counting semaphore whose limit may differ from one taker to the next.
type permits struct {
	mu    sync.Mutex
	used  int
	freed chan struct{}
}

func newPermits() *permits {
	return &permits{freed: make(chan struct{}, MaxConcurrency)}
}

func (p *permits) try(limit int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.used >= limit {
		return false
	}
	p.used++
	return true
}

func (p *permits) inUse() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.used
}

// take waits in the slow lane only.
func (p *permits) take(ctx context.Context, lane Lane, limit func() int) bool {
	for deadline := time.Now().Add(MaxPermitWait); !p.try(limit()); {
		if lane == FastLane || time.Now().After(deadline) {
			return false
		}
		select {
		case <-ctx.Done():
			return false
		case <-p.freed:
		case <-time.After(recheckEvery):
		}
	}
	return true
}

func (p *permits) give() {
	p.mu.Lock()
	p.used--
	p.mu.Unlock()
	select {
	case p.freed <- struct{}{}:
	default:
	}
}
