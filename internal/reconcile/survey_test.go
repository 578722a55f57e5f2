package reconcile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/statement"
	"github.com/tallyline/tallyline/test/check"
)

// camt has one statement for each of accounts, which is a number, a date, an opening balance and one credit.
func camt(accounts ...[4]any) string {
	file := `<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.08"><BkToCstmrStmt>`
	for _, a := range accounts {
		balance := func(kind string, amount int) string {
			return fmt.Sprintf(`<Bal><Tp><CdOrPrtry><Cd>%s</Cd></CdOrPrtry></Tp><Amt Ccy="KRW">%d</Amt><CdtDbtInd>CRDT</CdtDbtInd><Dt><Dt>%s</Dt></Dt></Bal>`, kind, amount, a[1])
		}
		file += fmt.Sprintf(`<Stmt><Acct><Id><IBAN>%s</IBAN></Id><Ccy>KRW</Ccy></Acct>%s%s<Ntry><Amt Ccy="KRW">%d</Amt><CdtDbtInd>CRDT</CdtDbtInd></Ntry></Stmt>`,
			a[0], balance("OPBD", a[2].(int)), balance("CLBD", a[2].(int)+a[3].(int)), a[3])
	}
	return file + `</BkToCstmrStmt></Document>`
}

func (s survey) String() string {
	show := func(amount *money.Minor) any {
		if amount == nil {
			return "?"
		}
		return *amount
	}
	var days []string
	for _, day := range slices.Sorted(maps.Keys(s.days)) {
		for _, b := range s.days[day] {
			days = append(days, fmt.Sprintf("%s %s %v%+d=%v", day[8:], b.Currency, show(b.Opening), b.Sum, show(b.Closing)))
		}
	}
	return strings.Join(days, ", ")
}

func TestASurveyGivesEachBusinessDayItsBalances(t *testing.T) {
	const thu, fri, sat, mon, tue calendar.Day = "2026-03-05", "2026-03-06", "2026-03-07", "2026-03-09", "2026-03-10"
	opening, closing := row("Opening balance", "", won(100)), row("Closing balance", "", won(107))
	split := placement{split: true}
	for name, c := range map[string]struct {
		file string
		placement
		want string
	}{
		"one day":                    {header + opening + row("A", fri, won(7)) + row("B", mon, won(5), "pending") + closing, placement{}, "06 KRW 100+7=107"},
		"a closed date":              {header + row("A", sat, won(7)) + row("B", mon, won(-2)), placement{}, "09 KRW ?+5=?"},
		"lines after the cut-off":    {header + row("A", fri, won(7)) + row("B", mon, won(1)), placement{day: mon, calendar: calendar.Calendar{CutOff: "17:30"}}, "09 KRW ?+8=?"},
		"the day before's file":      {header + row("A", fri, won(7)), placement{day: mon}, "row 2 is dated 2026-03-06"},
		"a day that cannot be":       {header + row("A", thu, won(7)), placement{day: mon}, "row 2 is dated 2026-03-05"},
		"the bank's word on the day": {header + row("A", thu, won(7)), placement{day: mon, trusted: true}, "09 KRW ?+7=?"},
		"several days":               {header + row("A", fri, won(7)) + row("B", mon, won(1)), placement{}, "or split it"},
		"too many days":              {header + row("A", "2025-03-06", won(7)) + row("B", mon, won(1)), split, "93 business days at most"},
		"no date":                    {header + opening, placement{}, "neither a booked line nor a date"},
		"split, with a quiet day": {
			header + opening + row("C", tue, won(4)) + row("B", sat, won(2)) + row("A", thu, won(1)) + closing, split,
			"05 KRW 100+1=101, 06 KRW 101+0=101, 09 KRW 101+2=103, 10 KRW 103+4=107",
		},
		"split, and not adding up": {header + opening + row("A", thu, won(1)) + row("B", fri, won(2)) + closing, split, "05 KRW 100+1=101, 06 KRW 101+2=107"},
		"two currencies": {
			header + row("A", thu, won(1)) + row("B", fri, money.Amount{Minor: 250, Currency: "USD"}), split,
			"05 KRW ?+1=?, 05 USD ?+0=?, 06 KRW ?+0=?, 06 USD ?+250=?",
		},
		"two accounts":               {camt([4]any{"X", fri, 100, 1}, [4]any{"Y", fri, 50, 2}), placement{}, "06 KRW 150+3=153"},
		"statements in order":        {camt([4]any{"X", thu, 100, 1}, [4]any{"X", fri, 101, 2}), split, "05 KRW 100+1=101, 06 KRW 101+2=103"},
		"the newest statement first": {camt([4]any{"X", fri, 101, 2}, [4]any{"X", thu, 100, 1}), split, "05 KRW 100+1=101, 06 KRW 101+2=103"},
		"a date from nowhere":        {camt([4]any{"X", "0001-01-01", 100, 1}), placement{}, "must be in this millennium"},
	} {
		t.Run(name, func(t *testing.T) {
			c.calendar.Weekend = weekdays.Weekend
			found, err := surveyFile(t.Context(), strings.NewReader(c.file), int64(len(c.file)), statement.Layout{}, c.placement)
			if err != nil {
				check.Equal(t, err.Error(), strings.Contains(err.Error(), c.want), true)
			} else {
				check.Equal(t, "days", found.String(), c.want)
			}
		})
	}
}
