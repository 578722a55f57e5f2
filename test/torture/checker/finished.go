package checker

import "slices"

const (
	// This bank enforces no expiry and sends no statement, so "no record" there proves nothing.
	bankWithoutExpiry = "KFTC_OPEN_BANKING"
	// This account's bank fails every query about a request that it has.
	silentAccount = "silent"
)

// proofWithheld reports whether a movement is UNKNOWN because no query, webhook or statement could ever tell its fate.
func (c *check) proofWithheld(m Movement) bool {
	if m.Status != "UNKNOWN" {
		return false
	}
	var open Attempt
	for _, a := range c.Database.Attempts {
		if a.Movement == m.ID {
			open = a // They are in the order of their opening.
		}
	}
	lines := slices.DeleteFunc(slices.Clone(c.lines[m.ID]), func(l BankLine) bool { return l.reference() != open.Reference })
	if len(lines) == 0 {
		return open.Bank == bankWithoutExpiry
	}
	// A statement lists only what moved money.
	return !slices.ContainsFunc(lines, func(l BankLine) bool { return l.Account != silentAccount || l.change() != 0 })
}

// stillReserved reports whether the bank has an authorization that was neither captured nor voided.
func (c *check) stillReserved(m Movement) bool {
	return c.executed(m, "authorize") > c.executed(m, "capture")+c.executed(m, "void")
}

// checkFinished also allows the two items that are no doubt: money that the banks' books show to be stuck or reserved.
func (c *check) checkFinished() {
	inReview := map[Review]bool{}
	for _, item := range c.Database.Reviews {
		m := c.byID[item.Movement]
		inReview[item] = true
		switch {
		case item.Reason == "MANUAL_REVIEW" && c.proofWithheld(m):
		case item.Reason == "RETURN_FAILED" && final(m.Status) && (m.stuck() || (m.Kind == "repayment" && !m.paid())):
		case item.Reason == "VOID_FAILED" && final(m.Status) && c.stillReserved(m):
		default:
			c.fail(Finished, "%q, which is %s, is in review for %s", item.Movement, m.outcome(), item.Reason)
		}
	}
	for _, m := range c.Database.Movements {
		switch {
		case !final(m.Status) && !c.proofWithheld(m):
			c.fail(Finished, "%s is %s at step %q, and the banks have %+v", m.ID, m.Status, m.Step, c.lines[m.ID])
		case !final(m.Status) && !inReview[Review{m.ID, "MANUAL_REVIEW"}]:
			c.fail(Finished, "%s cannot be decided, and has no review item", m.ID)
		case final(m.Status) && c.stillReserved(m) && !inReview[Review{m.ID, "VOID_FAILED"}]:
			c.fail(NoOverdraft, "%s is %s, but its bank still reserves the money", m.ID, m.Status)
		}
	}
}
