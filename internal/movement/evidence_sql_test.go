package movement

import (
	"testing"
	"time"

	"github.com/tallyline/tallyline/test/check"
)

func TestOneBatchKeepsTheMerchantOfEitherContradiction(t *testing.T) {
	payout := Movement{ID: "po_1", Kind: Payout, Owner: "mer_1"}
	for _, outcomes := range [][]Outcome{{Pending, Executed}, {Executed, Pending}} {
		var batch observations
		for _, outcome := range outcomes {
			batch.record(payout, Evidence{Source: FromWebhook, Outcome: outcome}, ContradictsFinal, time.Time{})
		}
		check.Equal(t, "items", len(batch.reviews), 1)
		check.Equal(t, "whose balance is held", batch.reviews[reviewKey(payout, ReviewReason(ContradictsFinal))].endangered, payout.Owner)
	}
}
