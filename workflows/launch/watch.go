package launch

import (
	"context"
	"errors"
	"time"
)

const (
	checkEvery        = time.Second
	checkEveryWhenOut = 200 * time.Millisecond
	checkTimeout      = 3 * time.Second
)

// standing is what the last check found. The log has one line for each change of it.
type standing int

const (
	unchecked standing = iota
	connected
	unavailable
	refused
)

// Connected reports whether Temporal answered lately, and knows our search attributes.
func (l *Launcher) Connected() bool {
	return l.connected.Load()
}

// Watch keeps Connected current until ctx ends, so that an outage costs requests no time.
func (l *Launcher) Watch(ctx context.Context) {
	for last := unchecked; ; {
		err := l.check(ctx)
		if ctx.Err() != nil {
			return
		}
		l.connected.Store(err == nil)
		now, pause := connected, checkEvery
		if errors.Is(err, ErrRefused) {
			now = refused
		} else if err != nil {
			now, pause = unavailable, checkEveryWhenOut
		}
		if now != last {
			l.report(ctx, now, err)
		}
		last = now
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (l *Launcher) report(ctx context.Context, now standing, err error) {
	switch now {
	case connected:
		l.log.InfoContext(ctx, "connected to Temporal")
	case unavailable:
		l.log.WarnContext(ctx, "Temporal is unavailable; requests are recorded and will run when it is back", "error", err)
	case refused:
		l.log.ErrorContext(ctx, "Temporal needs an operator; requests are recorded and will run once that is done", "error", err)
	}
}

func (l *Launcher) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	namespace := Namespace{Client: l.client, Name: l.namespace}
	if err := namespace.Reach(ctx); err != nil || l.Connected() {
		return err
	}
	return namespace.EnsureSearchAttributes(ctx)
}
