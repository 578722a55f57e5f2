package checker

import "slices"

// Clients is what callers asked for and were told.
type Clients struct {
	Requests  []Request
	Sightings []Sighting
	Webhooks  []Webhook
	// Captures has the amount of each capture that was acknowledged, and Cancels each such cancellation, by movement.
	Captures map[string]int64
	Cancels  map[string]bool
	// Subscribers have had a webhook endpoint since before event FirstEvent.
	Subscribers []string
	FirstEvent  int64
	// Funded has the ledger's balances before the run.
	Funded map[string]int64
}

// Request is one wish to move money, however often it was sent.
type Request struct {
	// Key comes back in the movement's metadata, or as its transaction id.
	Key string
	// AmountMinor is zero where the product chooses it.
	AmountMinor int64
	Currency    string
	// From and To are test accounts, or participants. One that is ours is empty.
	From, To string
	// IDs has the movement of each answer that accepted it, and Refusals the code of each other answer.
	IDs, Refusals []string
}

// Sighting is a status that a client was told, in an answer or a webhook. A pacs.002 has no version.
type Sighting struct {
	ID, Status string
	Version    int
}

// Webhook is one delivery whose signature was good.
type Webhook struct {
	Sighting
	Recipient, EventID string
	Digest             [32]byte
}

// fairRefusals depend on what others did first. The clients send nothing that deserves any other.
var fairRefusals = []string{"INSUFFICIENT_BALANCE", "AMOUNT_TOO_LARGE", "LINK_NOT_ACTIVE"}

func (c *check) checkRequests() {
	made := map[string][]Movement{}
	for _, m := range c.Database.Movements {
		made[m.Key] = append(made[m.Key], m)
		if len(c.requests[m.Key].IDs) == 0 {
			c.fail(ExistsOnce, "%s exists, but no request %q was acknowledged", m.ID, m.Key)
		}
	}
	for _, r := range c.Requests {
		for _, code := range r.Refusals {
			if !slices.Contains(fairRefusals, code) {
				c.fail(ExistsOnce, "request %s was refused with %s", r.Key, code)
			}
		}
		if len(r.IDs) == 0 {
			continue
		}
		if len(made[r.Key]) != 1 {
			c.fail(ExistsOnce, "request %s was acknowledged as %v, and exists %d times", r.Key, r.IDs, len(made[r.Key]))
			continue
		}
		m := made[r.Key][0]
		if slices.ContainsFunc(r.IDs, func(id string) bool { return id != m.ID }) {
			c.fail(ExistsOnce, "request %s is %s, but was acknowledged as %v", r.Key, m.ID, r.IDs)
		}
		if m.Currency != r.Currency || (r.AmountMinor != 0 && m.AmountMinor != r.AmountMinor) {
			c.fail(ExistsOnce, "%s is for %d %s, but %d %s was asked", m.ID, m.AmountMinor, m.Currency, r.AmountMinor, r.Currency)
		}
	}
}

// checkHistories needs no clock, because versions put all that anyone was told of a movement in one order.
func (c *check) checkHistories() {
	type moment struct {
		id      string
		version int
	}
	statusAt, firstFinal := map[moment]string{}, map[string]int{}
	all := slices.Clone(c.Sightings)
	for _, w := range c.Webhooks {
		if _, aboutMoney := c.byID[w.ID]; aboutMoney || final(w.Status) {
			all = append(all, w.Sighting)
		}
	}
	for _, m := range c.Database.Movements {
		all = append(all, Sighting{m.ID, m.Status, m.Version})
	}
	for _, s := range all {
		m := c.byID[s.ID]
		if s.Version > m.Version || (final(s.Status) && fate(s.Status) != fate(m.Status)) {
			c.fail(FinalStands, "%s was %s at version %d, and is now %q at version %d", s.ID, s.Status, s.Version, m.Status, m.Version)
		}
		if s.Version == 0 {
			continue
		}
		if other, seen := statusAt[moment{s.ID, s.Version}]; seen && other != s.Status {
			c.fail(FinalStands, "%s was both %s and %s at version %d", s.ID, other, s.Status, s.Version)
		}
		statusAt[moment{s.ID, s.Version}] = s.Status
		if earliest, seen := firstFinal[s.ID]; final(s.Status) && (!seen || s.Version < earliest) {
			firstFinal[s.ID] = s.Version
		}
	}
	for at, status := range statusAt {
		if earliest, seen := firstFinal[at.id]; seen && at.version > earliest && !final(status) {
			c.fail(FinalStands, "%s was final at version %d, and %s at version %d", at.id, earliest, status, at.version)
		}
	}
	for id := range c.Cancels {
		if c.byID[id].paid() {
			c.fail(FinalStands, "%s was paid, though its cancellation was acknowledged", id)
		}
	}
}
