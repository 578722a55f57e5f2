package main

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"regexp"
	"syscall"
	"time"

	"github.com/tallyline/tallyline/test/torture/pgproxy"
)

const (
	catchTimeout = 3 * time.Second
	// The other serve should evict a frozen holder of the lock after about five seconds.
	evictionTimeout = 30 * time.Second
	writesAttempts  = "INSERT INTO attempts"
)

var (
	// The state SENT, but not UNSENT, as an element of an array in the binary or the text format.
	stateSent  = regexp.MustCompile(`[\x04{,"]SENT`)
	movementID = regexp.MustCompile(`(pi|re|po|tr|rp)_[0-9A-Za-z]{26}`)
)

func anyCommit(*pgproxy.Commit) bool { return true }

// opensAttempt wants a batch that gives permission to send, and has a request to the bank at which a second send would show.
func opensAttempt(commit *pgproxy.Commit) bool {
	attempts := commit.Arguments(writesAttempts)
	return stateSent.Match(attempts) && bytes.Contains(attempts, []byte("cedar"))
}

// catch returns nil if the second serve commits nothing of the kind soon.
func (t *torture) catch(ctx context.Context, wanted func(*pgproxy.Commit) bool) *pgproxy.Commit {
	ctx, cancel := context.WithTimeout(ctx, catchTimeout)
	defer cancel()
	commit, _ := t.proxy.Catch(ctx, wanted)
	return commit
}

// handOver terminates the workflows of a frozen batch, so that the other serve's sweeper takes them up while this one
// may still send. Temporal would refuse a reset into a task that was started eagerly and is still running.
func (t *torture) handOver(ctx context.Context, commit *pgproxy.Commit) {
	ctx, cancel := context.WithTimeout(ctx, catchTimeout)
	defer cancel()
	for _, id := range movementID.FindAll(commit.Arguments(writesAttempts), 4) {
		t.terminate(ctx, string(id), "")
	}
}

func (t *torture) killHoldingLock(ctx context.Context, _ *rand.Rand) (bool, error) {
	commit := t.catch(ctx, anyCommit)
	if commit == nil {
		return false, nil
	}
	defer commit.Cut()
	if !commit.SendWrites() {
		return false, nil
	}
	return true, t.crash(ctx, secondServe, syscall.SIGKILL)
}

func (t *torture) freezeHoldingLock(ctx context.Context, _ *rand.Rand) (evicted bool, err error) {
	commit := t.catch(ctx, opensAttempt)
	if commit == nil {
		return false, nil
	}
	defer commit.Cut()
	if !commit.SendWrites() {
		return false, nil
	}
	err = t.whileFrozen(secondServe, func() {
		t.handOver(ctx, commit)
		ctx, cancel := context.WithTimeout(ctx, evictionTimeout)
		defer cancel()
		evicted = commit.AwaitEviction(ctx)
		pause(ctx, time.Second) // The other serve now opens the same attempts, before this one tries again.
	})
	if !evicted {
		err = errors.Join(err, errors.New("the other serve did not evict the frozen holder of the lock"))
	}
	return evicted, err
}

func (t *torture) killBeforeSending(ctx context.Context, _ *rand.Rand) (bool, error) {
	commit := t.catch(ctx, opensAttempt)
	if commit == nil {
		return false, nil
	}
	defer commit.Cut()
	if !commit.SendAll(ctx) {
		return false, nil
	}
	return true, t.crash(ctx, secondServe, syscall.SIGKILL)
}

// freezeBeforeSending lets the sender wake with its permission after others have heard "no record" from the bank.
// The longest freeze outlasts the request's expiry, and the proof that it lapsed.
func (t *torture) freezeBeforeSending(ctx context.Context, dice *rand.Rand) (bool, error) {
	length := time.Duration(oneOf(dice, 1, 5, 5, 5, 17)) * time.Second
	if time.Until(t.calmAt) < 3*length {
		length = min(length, 5*time.Second)
	}
	commit := t.catch(ctx, opensAttempt)
	if commit == nil {
		return false, nil
	}
	defer commit.Release()
	if !commit.SendAll(ctx) {
		return false, nil
	}
	return true, t.whileFrozen(secondServe, func() { t.handOver(ctx, commit); pause(ctx, length) })
}

func (t *torture) cutBeforeCommit(ctx context.Context, _ *rand.Rand) (bool, error) {
	commit := t.catch(ctx, anyCommit)
	if commit == nil {
		return false, nil
	}
	defer commit.Cut()
	return commit.SendWrites(), nil
}

func (t *torture) cutAfterCommit(ctx context.Context, dice *rand.Rand) (bool, error) {
	commit := t.catch(ctx, oneOf(dice, anyCommit, opensAttempt))
	if commit == nil {
		return false, nil
	}
	defer commit.Cut()
	return commit.SendAll(ctx), nil
}
