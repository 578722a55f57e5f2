package movement

import (
	"testing"
	"time"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/test/check"
)

func lapsedPayout(status Status) Movement {
	first := Attempt{Step: Credit, Reference: "REF", State: Lapsed, Amount: money.Amount{Minor: 100, Currency: "KRW"}}
	return Movement{ID: "po_1", Kind: Payout, Owner: "mer_1", Status: status, Step: Credit, Round: 1, Attempts: []Attempt{first}}
}

func TestWhatAHaltFreesIsHeldWhileTheBankClaimsTheRequest(t *testing.T) {
	halted, unknown := lapsedPayout(Processing), lapsedPayout(Unknown)
	check.Equal(t, "pending", halted.endangers(Evidence{Outcome: Pending, Reference: "REF"}, ContradictsFinal), halted.Owner)
	check.Equal(t, "another amount", halted.endangers(Evidence{Outcome: Executed, Reference: "REF"}, WrongAmount), halted.Owner)
	check.Equal(t, "declined", halted.endangers(Evidence{Outcome: Declined, Reference: "REF"}, WrongAmount), "")
	unknown.Round, unknown.Attempts[0].State = 0, InDoubt
	check.Equal(t, "one that has its own hold", unknown.endangers(Evidence{Outcome: Executed, Reference: "REF"}, WrongAmount), "")
}

func TestAStatementOpensAnItemOnlyWhereItHaltsAPayout(t *testing.T) {
	for status, items := range map[Status]int{Processing: 1, Failed: 0, Succeeded: 0} {
		var batch observations
		batch.record(lapsedPayout(status), Evidence{Source: FromStatement, Outcome: Executed, Reference: "REF"}, ContradictsFinal, time.Time{})
		check.Equal(t, string(status), len(batch.reviews), items)
	}
}

func TestOneBatchKeepsTheMerchantOfEitherContradiction(t *testing.T) {
	payout := lapsedPayout(Succeeded)
	for _, outcomes := range [][]Outcome{{Pending, Executed}, {Executed, Pending}} {
		var batch observations
		for _, outcome := range outcomes {
			batch.record(payout, Evidence{Source: FromWebhook, Outcome: outcome, Reference: "REF"}, ContradictsFinal, time.Time{})
		}
		check.Equal(t, "items", len(batch.reviews), 1)
		check.Equal(t, "whose balance is held", batch.reviews[reviewKey(payout, ReviewReason(ContradictsFinal))].endangered, payout.Owner)
	}
}
