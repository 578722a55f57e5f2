package checker

import (
	"maps"
	"strings"
)

// mayOverdraw are the kinds of account that docs/ledger.md lets go below zero, as far as a run touches them.
var mayOverdraw = map[string]bool{"bank": true, "payer": true, "central": true, "doubt": true}

func (c *check) checkLedger() {
	posted, held := c.replay()
	due := c.balancesDue()
	for account := range posted {
		due[account] += 0
	}
	for account, amount := range due {
		if posted[account] != amount {
			c.fail(LedgerAgrees, "%s has %d, but the banks and the statuses call for %d", account, posted[account], amount)
		}
	}
	for _, b := range c.Database.Balances {
		if b.PostedMinor != posted[b.Account] || b.HeldMinor != held[b.Account] {
			c.fail(LedgerAgrees, "the summary is %+v, but the entries add up to %d and %d", b, posted[b.Account], held[b.Account])
		}
	}
	givenBack := map[string]int64{}
	for _, m := range c.Database.Movements {
		if m.Payment != "" && m.paid() {
			givenBack[m.Payment] += m.AmountMinor
		}
	}
	for _, m := range c.Database.Movements {
		if back := givenBack[m.ID]; back > c.taken(m) || (back > 0 && !m.paid()) {
			c.fail(NoOverdraft, "%d was given back of %s, which is %s for %d", back, m.ID, m.Status, c.taken(m))
		} else if back != m.RefundedMinor {
			c.fail(LedgerAgrees, "%d was given back of %s, which says %d", back, m.ID, m.RefundedMinor)
		}
	}
}

// replay adds the entries up, and checks the balances after every posting.
func (c *check) replay() (posted, held map[string]int64) {
	posted, held = map[string]int64{}, map[string]int64{}
	holds, entries := map[string]int64{}, c.Database.Entries
	for start := 0; start < len(entries); {
		end, sums := start, map[string]int64{}
		for ; end < len(entries) && entries[end].Seq == entries[start].Seq; end++ {
			e := entries[end]
			cause, _, _ := strings.Cut(e.Key, "/")
			posted[e.Account] += e.AmountMinor
			held[e.Account] += e.HoldMinor
			holds[cause] += e.HoldMinor
			sums[e.Account[len(e.Account)-3:]] += e.AmountMinor
		}
		if c.Postings++; entries[start].Seq != int64(c.Postings) {
			c.fail(LedgerAgrees, "posting %d is missing", c.Postings)
			c.Postings = int(entries[start].Seq)
		}
		for _, e := range entries[start:end] {
			kind, _, _ := strings.Cut(e.Account, ":")
			if sum := sums[e.Account[len(e.Account)-3:]]; sum != 0 {
				c.fail(LedgerAgrees, "%s is out of balance by %d", e.Key, sum)
			}
			if held[e.Account] < 0 || (posted[e.Account] < held[e.Account] && !mayOverdraw[kind]) {
				c.fail(NoOverdraft, "after %s, %s has %d, of which %d is held", e.Key, e.Account, posted[e.Account], held[e.Account])
			}
		}
		start = end
	}
	for cause, amount := range holds {
		if m, known := c.byID[cause]; amount != 0 && (!known || final(m.Status)) {
			c.fail(NoOverdraft, "%s is over, but still holds %d", cause, amount)
		}
	}
	for _, m := range c.Database.Movements {
		if m.Status == "UNKNOWN" && !m.stuck() && m.Kind != "repayment" && holds[m.ID] != m.AmountMinor {
			c.fail(NoOverdraft, "%s is UNKNOWN for %d, but holds %d", m.ID, m.AmountMinor, holds[m.ID])
		}
	}
	return posted, held
}

// balancesDue works every balance out without the ledger.
func (c *check) balancesDue() map[string]int64 {
	due := map[string]int64{}
	maps.Copy(due, c.Funded)
	for _, line := range c.Banks {
		due["bank:"+line.Bank+":"+line.Currency] += line.change()
	}
	for _, m := range c.Database.Movements {
		add := func(kind, owner string, amount int64) { due[kind+":"+owner+":"+m.Currency] += amount }
		switch request := c.requests[m.Key]; {
		case m.stuck():
			add("transit", m.Owner, m.AmountMinor)
		case !m.paid() || m.Kind == "transfer":
		case m.Kind == "repayment":
			add("transit", m.Owner, -m.AmountMinor)
		case m.Kind == "payment_intent":
			add("merchant", m.Owner, c.taken(m)-m.FeeMinor)
			add("fees", m.Owner, m.FeeMinor)
		case m.Kind == "refund" || m.Kind == "payout":
			add("merchant", m.Owner, -m.AmountMinor)
		default:
			add("participant", request.From, -m.AmountMinor)
			add("participant", request.To, m.AmountMinor)
		}
	}
	return due
}
