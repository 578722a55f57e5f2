package sequencer_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

// Each currency has three accounts in a row.
var accounts = []ledger.Account{
	{Kind: ledger.Bank, Owner: "a", Currency: "KRW"},
	{Kind: ledger.Merchant, Owner: "m", Currency: "KRW"},
	{Kind: ledger.Merchant, Owner: "n", Currency: "KRW"},
	{Kind: ledger.Bank, Owner: "a", Currency: "USD"},
	{Kind: ledger.Merchant, Owner: "m", Currency: "USD"},
	{Kind: ledger.Payer, Owner: "p", Currency: "USD"},
}

func drawAmount(t *rapid.T) money.Minor {
	if rapid.IntRange(0, 19).Draw(t, "huge") == 19 {
		return money.Minor(rapid.Int64Range(math.MaxInt64-100, math.MaxInt64).Draw(t, "amount"))
	}
	return money.Minor(rapid.Int64Range(1, 100).Draw(t, "amount"))
}

func drawTransfer(t *rapid.T, currency int) []ledger.Leg {
	from, amount := rapid.IntRange(0, 2).Draw(t, "from"), drawAmount(t)
	to := (from + rapid.IntRange(1, 2).Draw(t, "to")) % 3
	return []ledger.Leg{ledger.Debit(accounts[3*currency+from], amount), ledger.Credit(accounts[3*currency+to], amount)}
}

func drawPosting(t *rapid.T, key ledger.Key, history model) ledger.Posting {
	earlier := func(wanted func(ledger.Posting) bool) ledger.Posting {
		candidates := slices.DeleteFunc(slices.Clone(history), func(p ledger.Posting) bool { return !wanted(p) })
		missing := ledger.Posting{Key: "missing", Legs: []ledger.Leg{ledger.Debit(accounts[0], 5), ledger.Credit(accounts[1], 5)}}
		return rapid.SampledFrom(append(candidates, missing)).Draw(t, "earlier")
	}
	holds := func(p ledger.Posting) bool { return p.Hold.Amount > 0 }
	moves := func(p ledger.Posting) bool { return len(p.Legs) > 0 }
	p := ledger.Posting{Key: key}
	switch rapid.SampledFrom([]string{"transfer", "hold", "reverse", "release", "capture", "exchange", "repeat", "reuse", "unbalanced"}).Draw(t, "kind") {
	case "transfer":
		p.Legs = drawTransfer(t, rapid.IntRange(0, 1).Draw(t, "currency"))
	case "exchange":
		p.Legs = append(drawTransfer(t, 0), drawTransfer(t, 1)...)
	case "unbalanced":
		p.Legs = []ledger.Leg{ledger.Debit(accounts[0], 7), ledger.Credit(accounts[4], 7)}
	case "hold":
		p.Hold = ledger.Leg{Account: rapid.SampledFrom(accounts).Draw(t, "account"), Amount: drawAmount(t)}
	case "release":
		p.Releases = earlier(holds).Key
	case "capture":
		p.Releases, p.Legs = earlier(holds).Key, drawTransfer(t, 0)
	case "reverse":
		original := earlier(moves)
		amount := drawAmount(t)
		p.Reverses, p.Legs = original.Key, []ledger.Leg{ledger.Debit(original.Legs[1].Account, amount), ledger.Credit(original.Legs[0].Account, amount)}
	case "repeat":
		return earlier(moves)
	case "reuse":
		p.Key, p.Legs = earlier(moves).Key, drawTransfer(t, 0)
	}
	return p
}

func TestLedgerAgreesWithAnIndependentModel(t *testing.T) {
	seen := map[error]int{}
	reasons := []error{
		ledger.ErrInsufficientFunds, ledger.ErrNoOpenHold, ledger.ErrBadReversal, ledger.ErrKeyReused, ledger.ErrUnbalanced, money.ErrOverflow,
	}
	check.Property(t, 40, func(t *rapid.T) {
		db := pgtest.New(t)
		seq := pgtest.Sequencer(t, db)
		var books model
		for batch := range 12 {
			var postings []ledger.Posting
			var commands []sequencer.Command[struct{}]
			var wanted []bool
			for i := range rapid.IntRange(1, 20).Draw(t, "batch size") {
				p := drawPosting(t, ledger.Key(fmt.Sprint(batch, "-", i)), books)
				var accepted bool
				books, accepted = books.post(p)
				postings, commands, wanted = append(postings, p), append(commands, sequencer.Post(p)), append(wanted, accepted)
			}
			for i, err := range sequencer.SubmitTogether(t.Context(), seq, commands...) {
				check.Equal(t, fmt.Sprintf("%+v accepted (%v)", postings[i], err), err == nil, wanted[i])
				if err != nil {
					known := slices.IndexFunc(reasons, func(reason error) bool { return errors.Is(err, reason) })
					check.Equal(t, "has a reason: "+err.Error(), known >= 0, true)
					seen[reasons[known]]++
				}
			}
		}
		for _, account := range accounts {
			posted, held := books.balance(account)
			stored := pgtest.Value[string](t, db,
				`SELECT coalesce((SELECT posted_minor || ' ' || held_minor FROM balances WHERE account = $1), '0 0')`, account.String())
			check.Equal(t, account.String(), stored, fmt.Sprint(posted, held))
		}
		report, err := ledger.Verify(t.Context(), db)
		check.NoError(t, err)
		check.Equal(t, "postings", int(report.Head.Seq), len(books))
	})
	for _, reason := range reasons {
		check.Equal(t, "the cases reached: "+reason.Error(), seen[reason] > 0, true)
	}
}
