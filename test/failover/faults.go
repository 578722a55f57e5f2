package main

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tallyline/tallyline/sandbox/client"
)

const (
	// backWithin is the promise.
	backWithin = 30 * time.Second
	calmFor    = 3 * time.Second
)

type faultName string

// fault breaks a whole cluster. What it returns is to be mended once the service is back.
type fault struct {
	title string
	// movesWriter says that the fault has missed unless another centre writes afterwards.
	movesWriter bool
	strike      func(*drill, context.Context, roles) (away []*center, err error)
}

var faults = map[faultName]fault{
	"writer": {"the writer's centre is killed", true, func(_ *drill, _ context.Context, r roles) ([]*center, error) {
		r.writer.kill()
		return []*center{r.writer}, nil
	}},
	"freeze": {"the writer's centre falls silent", true, func(_ *drill, _ context.Context, r roles) ([]*center, error) {
		r.writer.freeze()
		return []*center{r.writer}, nil
	}},
	"standby": {"the synchronous standby's centre is killed", false, func(_ *drill, _ context.Context, r roles) ([]*center, error) {
		r.synchronous.kill()
		return []*center{r.synchronous}, nil
	}},
	"switchover": {"planned switchover", true, (*drill).switchOver},
	"two":        {"two centres are killed, and started again", false, (*drill).loseTwo},
}

// outcome is a row of the table.
type outcome struct {
	title    string
	from, to string
	recovery
	// rejoined is how long the cluster took to be whole again, once the service was back.
	rejoined time.Duration
}

type outcomes []outcome

func (all outcomes) String() string {
	var table strings.Builder
	const row = "%-44s %-10s %8s %8s %9s %8s\n"
	fmt.Fprintf(&table, row, "FAULT", "WRITER", "READS", "WRITES", "PAYMENTS", "REJOIN")
	seconds := func(d time.Duration) string { return fmt.Sprintf("%.1f s", d.Seconds()) }
	for _, o := range all {
		fmt.Fprintf(&table, row, o.title, o.from+" > "+o.to, seconds(o.reads), seconds(o.writes), seconds(o.payments), seconds(o.rejoined))
	}
	return table.String()
}

// suffer lets one fault happen, measures the recovery, and makes the cluster whole again.
func (d *drill) suffer(ctx context.Context, name faultName) (outcome, error) {
	f := faults[name]
	_, err := d.awaitService(ctx, time.Now())
	sleep(ctx, calmFor)
	before, rolesErr := d.roles(ctx)
	if err := errors.Join(err, rolesErr); err != nil {
		return outcome{}, err
	}
	o := outcome{title: f.title, from: before.writer.name}
	d.say("%s: %s writes, and %s is synchronous", f.title, before.writer.name, before.synchronous.name)
	d.clockStart = time.Now()
	away, err := f.strike(d, ctx, before)
	if err != nil {
		return o, err
	}
	if o.recovery, err = d.awaitService(ctx, d.clockStart); err != nil {
		return o, err
	}
	d.say("payments succeed again after %.1f s", o.payments.Seconds())
	if o.payments > backWithin {
		d.complain("%s: the service was back only after %s", f.title, o.payments)
	}

	mending := time.Now()
	for _, c := range away {
		c.kill() // One that only fell silent is restarted too.
	}
	if err := errors.Join(d.rejoin(away...), d.awaitWhole(ctx)); err != nil {
		return o, err
	}
	o.rejoined = time.Since(mending)
	after, err := d.roles(ctx)
	if err != nil {
		return o, err
	}
	if o.to = after.writer.name; f.movesWriter && after.writer != before.synchronous {
		d.complain("%s: %s writes, where the synchronous standby %s should", f.title, o.to, before.synchronous.name)
	}
	d.compareCopies(ctx)
	return o, nil
}

// switchOver returns once the old writer has stopped, so that no payment from before counts as the recovery.
func (d *drill) switchOver(ctx context.Context, r roles) ([]*center, error) {
	old := r.writer.postmaster()
	d.requests.Go(func() {
		if err := r.writer.at(patroniPort).Call(ctx, client.Request{
			Method: http.MethodPost, Path: "/switchover", Body: object{"leader": r.writer.name, "candidate": r.synchronous.name},
			Header: http.Header{"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte("patroni:"+d.password))}},
		}, nil); err != nil {
			d.say("Patroni answered the switchover with %v", err) // It stops waiting early. The roles afterwards decide.
		}
	})
	return nil, await(ctx, "the writer to step down", func(context.Context) error {
		if r.writer.postmaster() == old {
			return errors.New("it still runs")
		}
		return nil
	})
}

// loseTwo leaves the writer alone, which is the hard case: it goes on taking commits that nobody can confirm.
func (d *drill) loseTwo(ctx context.Context, r roles) ([]*center, error) {
	r.synchronous.freeze()
	r.other.kill()
	r.synchronous.kill()
	if err := d.expectRefusal(ctx, r.writer); err != nil {
		return nil, err
	}
	d.clockStart = time.Now()
	return nil, d.rejoin(r.synchronous, r.other)
}
