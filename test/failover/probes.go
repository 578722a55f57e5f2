package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/tallyline/tallyline/sandbox/client"
)

const (
	// inARow payments must succeed, at the centres in turn, before the service counts as back. One could be lucky with its Temporal shard.
	inARow = 12
	// refusalFor outlasts the writer's lease, so that it covers the time before and after Patroni demotes it.
	refusalFor = 15 * time.Second
	// noticeWithin is how long a serve may take to find the quorum gone. After that, it refuses within refuseWithin.
	noticeWithin = 4 * time.Second
	refuseWithin = time.Second
)

// recovery says when each kind of request first worked again, and went on working.
type recovery struct {
	// writes is for a new payment being recorded, and payments for its being answered SUCCEEDED.
	reads, writes, payments time.Duration
}

// probe is what one centre answered to a read and a new payment.
type probe struct {
	read, write  *client.Response
	payment      client.Movement
	readAt, paid time.Time
}

// probe sends each request once. A payment without an answer is kept, to be repeated once the faults are over.
func (d *drill) probe(ctx context.Context, c *center) (p probe) {
	o := d.payment("ok_no_dedup", 1000)
	merchant := client.Client{BaseURL: c.at(servePort).BaseURL, Token: o.token}
	read := make(chan struct{})
	go func() {
		defer close(read)
		p.read, _ = merchant.Do(ctx, client.Request{Path: "/v1/payment-intents?limit=1"}) // No answer leaves it nil.
		p.readAt = time.Now()
	}()
	p.write, _ = merchant.Do(ctx, o.request)
	p.paid = time.Now()
	<-read
	if succeeded(p.write) {
		p.payment = d.noteAnswer(o, p.write)
	} else {
		d.with(func() { d.unanswered = append(d.unanswered, o) })
	}
	return p
}

func succeeded(response *client.Response) bool {
	return response != nil && response.Status/100 == 2
}

// probes starts one at each tick, at the centres in turn, and yields them in that order. So a probe that hangs hides no recovery.
func (d *drill) probes(ctx context.Context, until <-chan struct{}) <-chan chan probe {
	results := make(chan chan probe, patience/pollEvery)
	d.requests.Go(func() {
		defer close(results)
		for turn := 0; turn < cap(results); turn++ {
			result, all := make(chan probe, 1), d.serving()
			results <- result
			d.requests.Go(func() { result <- d.probe(ctx, all[turn%len(all)]) })
			select {
			case <-until:
				return
			case <-ctx.Done():
				return
			case <-time.After(pollEvery):
			}
		}
	})
	return results
}

// streak is a run of probes that worked.
type streak struct {
	length int
	first  time.Time
}

// add ignores what comes once the streak is long enough.
func (s *streak) add(worked bool, at time.Time) {
	switch {
	case s.length == inARow:
	case !worked:
		*s = streak{}
	default:
		if s.length++; s.length == 1 || at.Before(s.first) {
			s.first = at
		}
	}
}

func (d *drill) awaitService(ctx context.Context, since time.Time) (recovery, error) {
	enough := make(chan struct{})
	defer close(enough)
	var reads, writes, payments streak
	var last probe
	for result := range d.probes(ctx, enough) {
		last = <-result
		reads.add(succeeded(last.read), last.readAt)
		writes.add(succeeded(last.write), last.paid)
		payments.add(last.payment.Status == "SUCCEEDED", last.paid)
		if min(reads.length, payments.length) == inARow {
			return recovery{reads.first.Sub(since), writes.first.Sub(since), payments.first.Sub(since)}, nil
		}
	}
	return recovery{}, fmt.Errorf("the service did not come back; the last payment got %s", fmt.Sprint(last.write))
}

// expectRefusal is for the one centre that is left. It must tell nobody anything, and call no bank.
func (d *drill) expectRefusal(ctx context.Context, alone *center) error {
	watch := func(length time.Duration, quickly bool) (refused int) {
		window, cancel := context.WithTimeout(ctx, length)
		defer cancel()
		for window.Err() == nil {
			sent := time.Now()
			p := d.probe(ctx, alone)
			for _, response := range []*client.Response{p.read, p.write} {
				if response == nil || response.Status != http.StatusServiceUnavailable || response.Header.Get("Retry-After") == "" {
					d.complain("without a quorum, %s answered %v", alone.name, response)
				}
				refused++
			}
			if quickly && time.Since(sent) > refuseWithin {
				d.complain("without a quorum, %s took %s to refuse", alone.name, time.Since(sent))
			}
			sleep(window, pollEvery)
		}
		return refused
	}
	early := make(chan int, 1)
	go func() { early <- watch(noticeWithin, false) }()
	sleep(ctx, noticeWithin) // Sends and webhooks that had their quorum have also arrived by then.
	before, err := d.toldOutside()
	if err != nil {
		return err
	}
	refused := watch(refusalFor-noticeWithin, true) + <-early
	after, err := d.toldOutside()
	if err != nil {
		return err
	}
	if after != before {
		d.complain("without a quorum, the banks' lines and our webhooks went from %v to %v", before, after)
	}
	h, err := alone.health(ctx)
	if err != nil || h.Quorum != "LOST" {
		d.complain("without a quorum, %s reports %+v (%v)", alone.name, h, err)
	}
	d.say("%s alone: %d probes, %d new bank lines, %d new webhooks, quorum %s", alone.name, refused, after[0]-before[0], after[1]-before[1], h.Quorum)
	d.with(func() { d.refusals += refused })
	return nil
}

// toldOutside counts the lines in the banks' books, and the webhooks received.
func (d *drill) toldOutside() (counts [2]int, err error) {
	lines, err := d.readBanks()
	d.with(func() { counts = [2]int{len(lines), len(d.clients.Webhooks)} })
	return counts, err
}
