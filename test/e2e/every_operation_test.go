package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

// The expected balances come from what the API says of each movement. This test runs alone, because it
// reads whole balances.
func TestRandomMixLeavesLedgerStatusesAndBanksInAgreement(t *testing.T) {
	random := rand.New(rand.NewPCG(20022, 1))
	accounts := []string{"ok", "ok_other_bank", "ok_no_dedup", "lost_reply", "lost_request", "closed", "no_deposits", "slow"}
	m := newMerchant(t, object{"fee_basis_points": 175, "fee_fixed_minor": 30, "reserve_minor": 2000, "payout_account": accountOf("merchant")})
	payer := m.payer.Client
	for _, account := range accounts {
		m.order(t, account, 1)
	}
	atBanks := func() (byAccount map[string]int64, ours int64) {
		byAccount = map[string]int64{}
		for _, account := range append(accounts, "merchant") {
			byAccount[account] = get[bank.Statement](t, box.Banks(), "/control/accounts/"+account).BalanceMinor
		}
		return byAccount, pgtest.Value[int64](t, db, `SELECT coalesce(-sum(posted_minor), 0) FROM balances WHERE account LIKE 'bank:%:KRW'`)
	}
	check.Eventually(t, patience, "other tests' movements to come to rest", func() bool {
		return !pgtest.Value[bool](t, db, `SELECT EXISTS (SELECT FROM movements WHERE status IN ('PROCESSING', 'CAPTURED'))`)
	})
	want, oursBefore := atBanks()
	for _, account := range []string{"ok", "ok_other_bank", "ok_no_dedup"} {
		afflict(t, account, bank.Faults{DropReplyRate: 0.05, LatencyMS: 3})
	}

	// made maps each movement to the account that it is about, and a transfer also to its payee's.
	made, payments := map[string][2]string{}, []string{}
	for range 15 {
		about := make([][2]string, 20)
		for i, response := range together(t, len(about), func(i int) (client.Client, client.Request) {
			from, to, amount := accounts[random.IntN(len(accounts))], accounts[random.IntN(len(accounts))], 1+random.Int64N(5000)
			about[i] = [2]string{from, to}
			switch pick, earlier := random.IntN(10), random.Int(); {
			case pick < 4 || len(payments) == 0:
				order := m.order(t, from, amount)
				order.CaptureMethod = []string{"AUTOMATIC", "MANUAL"}[pick%2]
				return m.Client, posting("/v1/payment-intents", order)
			case pick == 4:
				return payer, posting("/v1/transfers", transferOf(m.links[from], to, amount))
			case pick == 5:
				return m.Client, posting("/v1/payouts", object{"currency": "KRW", "amount_minor": amount})
			case pick == 6:
				return m.Client, posting(pathOf(payments[earlier%len(payments)])+"/cancel", nil)
			case pick == 7:
				return m.Client, posting(pathOf(payments[earlier%len(payments)])+"/capture", object{"amount_minor": 1 + amount/4})
			default:
				return m.Client, posting("/v1/refunds", refundOf(payments[earlier%len(payments)], 1+amount/8))
			}
		}) {
			check.Equal(t, response.Error(), response.Status < 500, true)
			if response.Status == 201 {
				movementID := decode[client.Movement](t, response).ID
				if made[movementID] = about[i]; movementID[:2] == "pi" {
					payments = append(payments, movementID)
				}
			}
		}
	}

	var merchantOwns, weKeep int64
	seen := map[string]bool{}
	for movementID, about := range made {
		owner := map[bool]client.Client{true: payer, false: m.Client}[movementID[:2] == "tr"]
		ended := await(t, owner, movementID, "SUCCEEDED", "FAILED", "CANCELED", "AUTHORIZED", "PARTIALLY_REFUNDED", "REFUNDED", "REFUND_FAILED")
		seen[movementID[:2]+" "+ended.Status] = true
		switch movementID[:2] {
		case "pi":
			want[about[0]] += ended.RefundedMinor - ended.CapturedMinor
			merchantOwns += ended.CapturedMinor - ended.FeeMinor - ended.RefundedMinor
			weKeep += ended.FeeMinor
		case "po":
			want["merchant"] += ended.AmountMinor
			merchantOwns -= ended.AmountMinor
		case "tr":
			arrived := map[bool]int64{true: ended.AmountMinor}[ended.Status == "SUCCEEDED"]
			want[about[0]] -= arrived + ended.OwedMinor
			want[about[1]] += arrived
			weKeep += ended.OwedMinor
		}
	}
	got, ours := atBanks()
	check.Equal(t, "the banks' books", fmt.Sprint(got), fmt.Sprint(want))
	check.Equal(t, "our money at the banks", ours-oursBefore, merchantOwns+weKeep)
	m.expectBalance(t, merchantOwns, 0)
	output, passed := verify(t)
	check.Equal(t, output, passed, true)
	for outcome := range slices.Values([]string{"pi SUCCEEDED", "pi FAILED", "pi CANCELED", "re SUCCEEDED", "po SUCCEEDED", "tr SUCCEEDED", "tr FAILED"}) {
		check.Equal(t, "the mix reached "+outcome, seen[outcome], true)
	}
}
