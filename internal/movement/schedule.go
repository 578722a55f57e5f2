package movement

import (
	"hash/crc32"
	"math"
	"strconv"
	"time"
)

const (
	firstWait  = 500 * time.Millisecond
	waitGrowth = 1.5
	// A backlog that was never sent should drain soon after its bank is back.
	maxWaitToSend = 15 * time.Second
	maxWaitToAsk  = 5 * time.Minute
	// A lost request takes a query and a resend to repair. Neither waits.
	promptRetries = 2
	// After this many waits, the next takes about ten seconds.
	shortWaits = 7
)

// Next is what a movement needs from its workflow.
type Next string

// What a workflow does next.
const (
	NextSend    Next = "SEND"
	NextAsk     Next = "ASK_BANK"
	NextWait    Next = "WAIT_FOR_SOMEONE"
	NextNothing Next = "NOTHING"
)

// Progress is all that a workflow knows of its movement. It only steers: each step reads the row again.
type Progress struct {
	Status Status `json:"status"`
	Next   Next   `json:"next"`
	Route
	Wait time.Duration `json:"wait_ns,omitempty"`
}

// Progress says what to do next, and how long from now.
func (m Movement) Progress(now time.Time) Progress {
	progress := Progress{Status: m.Status, Next: m.next(now), Route: m.Route}
	if progress.Next != NextNothing {
		progress.Wait = max(0, m.DueAt.Sub(now))
	}
	return progress
}

func (m Movement) next(now time.Time) Next {
	switch attempt := m.Attempt(); {
	case m.DueAt.IsZero():
		return NextNothing
	case attempt.mayResend(now):
		return NextSend
	case !attempt.State.NothingSent():
		return NextAsk
	case m.Status.NeedsSomeone() || m.Held():
		return NextWait
	}
	return NextSend
}

// wait sets the due time after one more try that did not finish the step.
func (m Movement) wait(now time.Time) Movement {
	m.Waits++
	attempt := m.Attempt()
	switch {
	case attempt.State.NothingSent():
		m.DueAt = earlierUnlessPast(now.Add(m.backoff(maxWaitToSend)), m.ExpiresAt, now)
	case !attempt.State.atBank() && m.Waits <= promptRetries:
		m.DueAt = now
	default:
		// Just after the request's expiry, a query can be conclusive.
		m.DueAt = earlierUnlessPast(now.Add(m.backoff(maxWaitToAsk)), attempt.ExpiresAt.Add(expiryMargin+time.Second), now)
	}
	return m
}

// waitLong skips the first, short waits.
func (m Movement) waitLong(now time.Time) Movement {
	m.Waits = max(m.Waits, shortWaits)
	return m.wait(now)
}

// backoff takes its jitter from the id, which spreads a backlog out and keeps the transition pure.
func (m Movement) backoff(limit time.Duration) time.Duration {
	full := min(float64(firstWait)*math.Pow(waitGrowth, float64(m.Waits)), float64(limit))
	jitter := float64(crc32.ChecksumIEEE([]byte(string(m.ID)+strconv.Itoa(m.Waits)))) / math.MaxUint32
	return time.Duration(full * (0.6 + 0.4*jitter)).Truncate(time.Millisecond)
}

func earlierUnlessPast(due, deadline, now time.Time) time.Time {
	if deadline.After(now) && deadline.Before(due) {
		return deadline
	}
	return due
}
