package calendar_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestTimeAfterACutOffAndOnClosedDaysBelongsToTheNextBusinessDay(t *testing.T) {
	seoul := calendar.Calendar{Zone: "Asia/Seoul", CutOff: "17:30", Weekend: []string{"Saturday", "Sunday"}, Holidays: []calendar.Day{"2027-01-01"}}
	for at, want := range map[string]calendar.Day{
		"2026-12-30T17:30:00+09:00": "2026-12-31", "2026-12-31T17:29:59.999+09:00": "2026-12-31", "2026-12-31T17:30:00+09:00": "2027-01-04",
		"2027-01-02T12:00:00+09:00": "2027-01-04", "2027-01-04T08:29:00Z": "2027-01-04", "2027-01-04T08:30:00Z": "2027-01-05",
	} {
		moment, err := time.Parse(time.RFC3339, at)
		check.NoError(t, err)
		check.Equal(t, at, seoul.At(moment), want)
		check.Equal(t, at+" around the clock", calendar.Calendar{}.At(moment), calendar.DayOf(moment.UTC()))
	}
}

func TestEachMomentHasExactlyOneBusinessDay(t *testing.T) {
	check.Property(t, 3000, func(t *rapid.T) {
		c, err := calendar.Calendar{
			Zone:    rapid.SampledFrom([]string{"", "America/New_York", "America/Santiago", "Pacific/Kiritimati", "Australia/Lord_Howe"}).Draw(t, "zone"),
			CutOff:  rapid.SampledFrom([]string{"", "00:01", "01:30", "02:30", "23:30"}).Draw(t, "cut-off"),
			Weekend: rapid.SliceOfN(rapid.SampledFrom([]string{"Friday", "Saturday", "Sunday"}), 0, 3).Draw(t, "weekend"),
		}.Normalize()
		check.NoError(t, err)
		at := time.Date(2027, 1, 1, 0, 30*rapid.IntRange(0, 365*48).Draw(t, "half hours"), 0, 0, time.UTC)
		day := c.At(at)
		check.Equal(t, "it is within its day", c.Open(day) && !at.Before(c.Start(day)) && at.Before(c.End(day)), true)
	})
}

func TestAChangeMovesNoPostingToAnotherDay(t *testing.T) {
	db := pgtest.New(t)
	business := calendar.Business{DB: db, Sequencer: pgtest.Sequencer(t, db)}
	set := func(c calendar.Calendar) calendar.Calendar {
		_, err := business.Set(t.Context(), audit.CommandLine, c)
		check.NoError(t, err)
		c, err = business.Get(t.Context())
		check.NoError(t, err)
		return c
	}
	now := time.Now()
	open := set(calendar.Calendar{Zone: "Asia/Seoul"}).At(now)
	check.Equal(t, "an empty journal takes it at once", open, calendar.DayOf(now.In(time.FixedZone("", 9*3600))))

	bank := ledger.Account{Kind: ledger.Bank, Owner: "b", Currency: "KRW"}
	_, err := sequencer.Submit(t.Context(), business.Sequencer, sequencer.Post(ledger.Posting{Key: "k", Hold: ledger.Credit(bank, 1)}))
	check.NoError(t, err)
	set(calendar.Calendar{Holidays: []calendar.Day{open.Add(2)}})
	changed := set(calendar.Calendar{Zone: "Europe/London", CutOff: "16:00", Holidays: []calendar.Day{open, open.Add(1)}})
	check.Equal(t, "the open day", changed.At(now), open)
	check.Equal(t, "its end", changed.End(open), open.Add(1).Midnight().Add(-9*time.Hour))
	check.Equal(t, "the next day", changed.Next(open), open.Add(2))
	period, err := business.Locate(t.Context(), open, open)
	check.NoError(t, err)
	check.Equal(t, "its postings", [2]ledger.Seq{period.First, period.Before}, [2]ledger.Seq{1, 2})

	for _, bad := range []calendar.Calendar{{Zone: "Mars"}, {CutOff: "25:00"}, {Weekend: []string{"Sun"}}, {Holidays: []calendar.Day{"2027-02-30"}}} {
		_, err := business.Set(t.Context(), audit.CommandLine, bad)
		check.Equal(t, "refused", refusal.Is(err, refusal.InvalidField), true)
	}
}
