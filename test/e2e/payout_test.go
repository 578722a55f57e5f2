package e2e

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
)

type statementLine struct {
	Type     string
	Amount   int64     `json:"amount_minor"`
	OrderRef string    `json:"order_ref"`
	PostedAt time.Time `json:"posted_at"`
}

// statement follows the cursor two lines at a time, and returns the lines oldest first.
func (m merchant) statement(t *testing.T, pathAndQuery string) (lines []statementLine, summary string) {
	t.Helper()
	for cursor, more := "", true; more; more = cursor != "" {
		page := get[client.List[statementLine]](t, m.Client, pathAndQuery+"&limit=2&cursor="+cursor)
		for _, line := range page.Data {
			lines, summary = append([]statementLine{line}, lines...), fmt.Sprint(line.Type, " ", line.Amount, ", ", summary)
		}
		cursor = page.NextCursor
	}
	return lines, strings.TrimSuffix(summary, ", ")
}

func TestSixPayoutsOfAThousandAgainstFiveThousandGiveFive(t *testing.T) {
	t.Parallel()
	m := newMerchant(t, object{"payout_account": accountOf("ok_no_dedup")})
	m.sell(t, "ok", 5000)
	won := winners(t, together(t, 6, func(int) (client.Client, client.Request) {
		return m.Client, posting("/v1/payouts", object{"currency": "KRW", "amount_minor": 1000})
	}), "INSUFFICIENT_BALANCE")
	check.Equal(t, "payouts", len(won), 5)
	for _, payout := range won {
		await(t, m.Client, payout.ID, "SUCCEEDED")
	}
	m.expectBalance(t, 0, 0)
	expectBooked(t, "ok_no_dedup", 1000, 5)
}

func TestPayoutsKeepTheReserveAndAreItemised(t *testing.T) {
	t.Parallel()
	m := newMerchant(t, object{"fee_fixed_minor": 10, "reserve_minor": 300})
	first := m.sell(t, "ok", 1000)
	expectProblem(t, send(t, m.Client, posting("/v1/payouts", object{"currency": "KRW", "amount_minor": 691})), 409, "INSUFFICIENT_BALANCE", "amount_minor")
	expectProblem(t, send(t, m.Client, posting("/v1/payouts", object{"currency": "USD"})), 409, "NO_PAYOUT_ACCOUNT", "currency")
	expectProblem(t, send(t, m.Client, posting("/v1/payouts", object{"currency": "KRW", "payee": accountOf("ok")})), 422, "INVALID_FIELD", "payee")
	all := await(t, m.Client, move(t, m.Client, "payouts", object{"currency": "KRW"}).ID, "SUCCEEDED")
	check.Equal(t, "all above the reserve", all.AmountMinor, 690)

	await(t, m.Client, move(t, m.Client, "refunds", refundOf(first.ID, 200)).ID, "SUCCEEDED") // The reserve is for this.
	m.sell(t, "ok", 2000)
	m.amend(t, object{"payout_account": accountOf("closed")})
	await(t, m.Client, move(t, m.Client, "payouts", object{"currency": "KRW"}).ID, "FAILED")
	m.expectBalance(t, 2090, 0)

	m.amend(t, object{"payout_account": accountOf("merchant"), "payout_schedule": "DAILY", "first_payout_at": time.Now().AddDate(0, 0, -3)})
	var payouts []client.Movement
	check.Eventually(t, patience, "the scheduled payout", func() bool {
		payouts = get[client.List[client.Movement]](t, m.Client, "/v1/payouts?status=SUCCEEDED").Data
		return len(payouts) == 2
	})
	m.expectBalance(t, 300, 0)
	next := get[client.List[struct {
		At time.Time `json:"next_payout_at"`
	}]](t, m.Client, "/v1/terms").Data[0].At
	check.Equal(t, "the next is due within a day", next.After(time.Now()) && time.Until(next) < 24*time.Hour, true)
	_, items := m.statement(t, pathOf(payouts[0].ID)+"/items?")
	check.Equal(t, "items of "+fmt.Sprint(payouts[0].AmountMinor), items, "refund -200, payment 2000, fee -10")

	lines, summary := m.statement(t, "/v1/balance/transactions?currency=KRW")
	check.Equal(t, "statement", summary, "payment 1000, fee -10, payout -690, refund -200, payment 2000, fee -10, payout -1790")
	check.Equal(t, "the refund's order", lines[3].OrderRef, first.OrderRef)
	stamp := func(i int) string { return url.QueryEscape(lines[i].PostedAt.Format(time.RFC3339Nano)) }
	_, period := m.statement(t, "/v1/balance/transactions?posted_from="+stamp(2)+"&posted_before="+stamp(4))
	check.Equal(t, "period", period, "payout -690, refund -200")
}

func TestExportKeepsOrderReferencesText(t *testing.T) {
	t.Parallel()
	m := newMerchant(t, object{})
	for orderRef, want := range map[string]string{
		"=1+1": "'=1+1", " @SUM(A1)": "' @SUM(A1)", "a;=1+1": "a;'=1+1", "-5": "'-5", "주문, \"7\"\n둘": "주문, \"7\"\n둘", "a-1": "a-1",
	} {
		order := m.order(t, "ok_usd", 12_905)
		order.OrderRef = orderRef
		await(t, m.Client, move(t, m.Client, "payment-intents", order).ID, "SUCCEEDED")
		records, err := csv.NewReader(bytes.NewReader(send(t, m.Client, client.Request{Path: "/v1/balance/transactions.csv"}).Body)).ReadAll()
		check.NoError(t, err)
		check.Equal(t, "newest row", [3]string{records[1][3], records[1][5], records[1][8]}, [3]string{"129.05", "USD", want})
	}
}
