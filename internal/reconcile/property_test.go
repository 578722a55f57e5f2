package reconcile

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/review"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

const (
	modelDays = 4
	ruleLimit = 50
)

var modelCurrencies = []money.Currency{"KRW", "USD"}

type modelRequest struct {
	executed
	day int
	// late is within the carry-over of its day's end.
	late bool
}

type modelLine struct {
	reference    string
	amount       money.Amount
	status, kind string
}

// modelFile is one version of one day's statement.
type modelFile struct {
	lines            []modelLine
	opening, closing map[money.Currency]money.Minor
}

// model keeps whole statements, and works everything out from those that stand.
type model struct {
	requests []modelRequest
	standing [modelDays]*modelFile
}

func drawRequests(t *rapid.T) (requests []modelRequest) {
	for day := range modelDays {
		for _, at := range []time.Duration{0, 12 * time.Hour, 24*time.Hour - 5*time.Minute, 24*time.Hour - time.Microsecond} {
			flow := money.Amount{Minor: rapid.SampledFrom([]money.Minor{1000, 2500, -700}).Draw(t, "flow"), Currency: rapid.SampledFrom(modelCurrencies).Draw(t, "currency")}
			requests = append(requests, modelRequest{executed{fmt.Sprint("R", len(requests)), flow, monday.Add(day).Midnight().Add(at)}, day, at > 23*time.Hour})
		}
	}
	return requests
}

// drawFiles returns all days as a bank with random faults tells them.
func drawFiles(t *rapid.T, requests []modelRequest) (files [modelDays]modelFile) {
	add := func(day int, line modelLine) {
		if day >= 0 && day < modelDays {
			files[day].lines = append(files[day].lines, line)
		}
	}
	for _, r := range requests {
		line, later := modelLine{reference: r.reference, amount: r.flow}, r.day+rapid.IntRange(0, 2).Draw(t, "days later")
		switch rapid.SampledFrom([]string{"none", "omitted", "moved", "amount", "twice", "reversed", "pending", "none"}).Draw(t, "fault") {
		case "none":
			add(r.day, line)
		case "moved":
			add(later, line)
		case "amount":
			line.amount.Minor += 100
			add(later, line)
		case "twice":
			add(r.day, line)
			add(later, line)
		case "reversed":
			add(r.day, line)
			add(later, modelLine{r.reference, money.Amount{Minor: -r.flow.Minor, Currency: r.flow.Currency}, "reversal", ""})
		case "pending":
			add(r.day, modelLine{r.reference, r.flow, "pending", ""})
			if later > r.day {
				add(later, line)
			}
		}
	}
	balances := map[money.Currency]money.Minor{}
	for day := range files {
		for range rapid.IntRange(0, 2).Draw(t, "strays") {
			add(day, modelLine{fmt.Sprint("STRAY", day), won(77), "", ""})
		}
		for range rapid.IntRange(0, 2).Draw(t, "charges") {
			minor := rapid.SampledFrom([]money.Minor{ruleLimit, ruleLimit + 1}).Draw(t, "charge")
			add(day, modelLine{fmt.Sprint("FEE", day), won(-minor), "", "charge"})
		}
		file := &files[day]
		file.opening, file.closing = map[money.Currency]money.Minor{}, map[money.Currency]money.Minor{}
		for _, currency := range modelCurrencies {
			file.opening[currency] = balances[currency]
			balances[currency] += file.sum(currency)
			file.closing[currency] = balances[currency]
		}
	}
	return files
}

func (f modelFile) sum(currency money.Currency) (sum money.Minor) {
	for _, line := range f.lines {
		if line.amount.Currency == currency && line.status != "pending" {
			sum += line.amount.Minor
		}
	}
	return sum
}

func (f modelFile) rows(day int) (rows []string) {
	for _, currency := range modelCurrencies {
		rows = append(rows, row("Opening balance", "", money.Amount{Minor: f.opening[currency], Currency: currency}))
	}
	for _, line := range f.lines {
		rows = append(rows, row(line.reference, monday.Add(day), line.amount, line.status, line.kind))
	}
	for _, currency := range modelCurrencies {
		rows = append(rows, row("Closing balance", "", money.Amount{Minor: f.closing[currency], Currency: currency}))
	}
	return rows
}

// expected returns the open items, and what rules have booked.
func (m model) expected() (open map[string]string, charges money.Minor) {
	lines, net := map[string][]modelLine{}, map[string]money.Minor{}
	for _, file := range m.standing {
		if file == nil {
			continue
		}
		for _, line := range file.lines {
			if line.kind == "charge" && line.amount.Minor >= -ruleLimit {
				charges += line.amount.Minor
			} else if lines[line.reference] = append(lines[line.reference], line); line.status != "pending" {
				net[line.reference] += line.amount.Minor
			}
		}
	}
	open = map[string]string{}
	for reference, sum := range net {
		if reference[0] != 'R' {
			open[reference] = fmt.Sprint(review.ExternalOnly, " ", sum)
		}
	}
	for _, r := range m.requests {
		count := map[string]int{}
		for _, line := range lines[r.reference] {
			count[line.status]++
		}
		mayComeNext := r.late && count["reversal"] == 0 && (r.day == modelDays-1 || m.standing[r.day+1] == nil)
		gap, reason := net[r.reference]-r.flow.Minor, review.AmountDiffers
		switch {
		case gap == 0, count[""] == 0 && (m.standing[r.day] == nil || mayComeNext):
			continue
		case count[""] > 1:
			reason = review.Duplicate
		case len(count) == 0:
			reason = review.InternalOnly
		case count[""] == 0 || count["reversal"] > 0:
			reason = review.StatusDiffers
		}
		open[r.reference] = fmt.Sprint(reason, " ", gap)
	}
	return open, charges
}

// proof returns a day's closing balance, and what neither a standing line nor a missing day's request accounts for.
func (m model) proof(day int, currency money.Currency) (closing, unexplained money.Minor) {
	unexplained = m.standing[day].closing[currency]
	for _, file := range m.standing[:day+1] {
		if file != nil {
			unexplained -= file.sum(currency)
		}
	}
	for _, r := range m.requests {
		if r.day <= day && r.flow.Currency == currency {
			if closing += r.flow.Minor; m.standing[r.day] == nil {
				unexplained -= r.flow.Minor
			}
		}
	}
	return closing, unexplained
}

func TestResultsFollowFromTheStandingStatementsInWhateverOrderTheyCame(t *testing.T) {
	check.Property(t, 12, func(t *rapid.T) {
		b, m := newBooks(t), model{requests: drawRequests(t)}
		b.change(ReconciliationChange{Rules: &[]BookingRule{{"CHARGE", "KRW", ruleLimit}}})
		var requests []executed
		for _, r := range m.requests {
			requests = append(requests, r.executed)
		}
		b.execute(requests...)
		versions := [][modelDays]modelFile{drawFiles(t, m.requests), drawFiles(t, m.requests)}
		for _, day := range rapid.Permutation([]int{0, 0, 0, 1, 1, 1, 2, 2, 3, 3}).Draw(t, "days") {
			m.standing[day] = &versions[rapid.IntRange(0, 1).Draw(t, "version")][day]
			b.reconcile(monday.Add(day), m.standing[day].rows(day)...)

			open, charges := m.expected()
			check.Equal(t, "open items", b.open(), fmt.Sprint(open))
			check.Equal(t, "charges", pgtest.Value[money.Minor](t, b.DB, `SELECT coalesce(sum(posted_minor), 0)::bigint FROM balances WHERE account LIKE 'charges:%'`), charges)
			for day, file := range m.standing {
				if file == nil {
					continue
				}
				proofs := b.result(monday.Add(day)).Proofs
				check.Equal(t, "currencies", slices.EqualFunc(proofs, modelCurrencies, func(p Proof, c money.Currency) bool { return p.Currency == c }), true)
				for _, p := range proofs {
					closing, unexplained := m.proof(day, p.Currency)
					check.Equal(t, fmt.Sprint("the proof of day ", day, " in ", p.Currency),
						fmt.Sprint(p.Closing, *p.Unexplained, p.LedgerAddsUp, *p.BankAddsUp, p.Holds), fmt.Sprint(closing, unexplained, true, true, unexplained == 0))
				}
			}
		}
		check.NoError(t, review.Verify(t.Context(), b.DB))
	})
}
