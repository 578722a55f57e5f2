package console

import (
	"fmt"
	"testing"
	"time"

	"github.com/tallyline/tallyline/internal/digest"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/test/check"
)

func TestMoneyHasItsCurrencysDecimals(t *testing.T) {
	for amount, want := range map[money.Amount]string{
		{Minor: 12_900, Currency: "KRW"}: "12,900", {Minor: -123_456, Currency: "KRW"}: "-123,456", {Minor: 0, Currency: "USD"}: "0.00",
		{Minor: -5, Currency: "USD"}: "-0.05", {Minor: 123_456_700, Currency: "USD"}: "1,234,567.00", {Minor: 1_000_500, Currency: "KWD"}: "1,000.500",
	} {
		check.Equal(t, amount.String(), formatMoney(amount.Minor, amount.Currency), want+"\u00a0"+string(amount.Currency))
	}
}

func TestChartsScaleToARoundTopAndLeaveGapsWhereNothingEnded(t *testing.T) {
	periods := make([]digest.Period, 10)
	periods[0] = digest.Period{Paid: 3, Failed: 1, Volume: map[money.Currency]money.Minor{"USD": 150_000}}
	periods[1] = digest.Period{Paid: 1, Volume: map[money.Currency]money.Minor{"USD": 50_000, "KRW": 9_000_000}}
	periods[5] = digest.Period{Failed: 3}
	plot := plotter{periods: periods, zone: time.UTC, layout: "15:04"}

	volume := plot.volume("USD")
	check.Equal(t, "volume", fmt.Sprint([]string{volume.Total, volume.Levels[2].Text, volume.Bars[0].Height, volume.Bars[1].Height}), "[2,000.00\u00a0USD 2k 75.00% 25.00%]")
	rate := plot.successRate()
	check.Equal(t, "success", fmt.Sprint([]any{rate.Total, len(rate.Dots), len(rate.Lines), rate.Dots[0].Y, rate.Dots[2].Y}), "[50.0% 3 1 25.00% 100.00%]")
}
