package checker

import "slices"

func (c *check) checkWebhooks() {
	type news struct {
		recipient string
		Sighting
	}
	received, eventOf, told := map[string][32]byte{}, map[news]string{}, map[Sighting]bool{}
	stored := map[string][32]byte{}
	for _, e := range c.Database.Events {
		stored[e.ID] = [32]byte(e.Digest)
	}
	for _, w := range c.Webhooks {
		received[w.EventID], told[w.Sighting] = w.Digest, true
		if stored[w.EventID] != w.Digest {
			c.fail(Announced, "%s about %s was delivered, but the outbox has no such event", w.EventID, w.ID)
		}
		if other := eventOf[news{w.Recipient, w.Sighting}]; w.Version > 0 && other != "" && other != w.EventID {
			c.fail(Announced, "both %s and %s announce %+v", other, w.EventID, w.Sighting)
		}
		eventOf[news{w.Recipient, w.Sighting}] = w.EventID
	}
	for i, e := range c.Database.Events {
		if e.Seq != int64(i+1) {
			c.fail(Announced, "event number %d is missing", i+1)
			break
		}
		if _, arrived := received[e.ID]; !arrived && e.Seq >= c.FirstEvent && slices.Contains(c.Subscribers, e.Recipient) {
			c.fail(Announced, "%s never reached %s", e.ID, e.Recipient)
		}
	}
	for _, m := range c.Database.Movements {
		if final(m.Status) && !told[Sighting{m.ID, m.Status, m.Version}] {
			c.fail(Announced, "no webhook says that %s is %s at version %d", m.ID, m.Status, m.Version)
		}
	}
	// A simulated bank announces each state of a request under one id, however often it delivers that.
	heard := map[Notice]int{}
	for _, notice := range c.Database.Notices {
		if heard[notice]++; heard[notice] == 2 {
			c.fail(HeardOnce, "the webhook %+v is in the evidence more than once", notice)
		}
	}
}
