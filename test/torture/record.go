package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/tallyline/tallyline/test/torture/checker"
)

// record is all that the clients and the faults have seen.
type record struct {
	mu         sync.Mutex
	clients    checker.Clients
	fired      map[fault]int
	complaints []string
	// thaws has the ends of each serve's freezes.
	thaws map[string][]time.Time

	// These hold the latest few, for others to pick on.
	workflows, unfinished recent[string]
	refundable            recent[sale]
	returnable            recent[settlement]
	followed              sync.Map
}

func newRecord() *record {
	return &record{
		clients: checker.Clients{Captures: map[string]int64{}, Cancels: map[string]bool{}}, fired: map[fault]int{}, thaws: map[string][]time.Time{},
	}
}

func (r *record) note(change func(*checker.Clients)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.clients)
}

func (r *record) noteRequest(request checker.Request) {
	r.note(func(c *checker.Clients) { c.Requests = append(c.Requests, request) })
	if len(request.IDs) > 0 {
		r.count(acknowledged)
	}
}

func (r *record) noteSighting(s checker.Sighting) {
	r.note(func(c *checker.Clients) { c.Sightings = append(c.Sightings, s) })
	r.workflows.add(s.ID)
}

func (r *record) count(faults ...fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, f := range faults {
		r.fired[f]++
	}
}

func (r *record) counts() map[fault]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.fired)
}

func (r *record) complain(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.complaints = append(r.complaints, fmt.Sprintf(format, args...))
}

func (r *record) noteThaw(serve string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.thaws[serve] = append(r.thaws[serve], time.Now())
}

func (r *record) justThawed(serve string, at time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.thaws[serve], func(thaw time.Time) bool { return at.Sub(thaw).Abs() < 2*time.Second })
}

const recentItems = 32

type recent[Item any] struct {
	mu    sync.Mutex
	items []Item
}

func (r *recent[Item]) add(item Item) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.items = append(r.items[max(0, len(r.items)-recentItems+1):], item)
}

func (r *recent[Item]) pick(dice *rand.Rand) (item Item, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if draw := dice.Int(); len(r.items) > 0 {
		return r.items[draw%len(r.items)], true
	}
	return item, false
}
