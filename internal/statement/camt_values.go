package statement

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/money"
)

type writtenAmount struct {
	text, currency string
}

// signed converts an amount with its CdtDbtInd.
func (c *camt) signed(a writtenAmount, indicator string) (money.Amount, error) {
	n, ok := splitNumber(a.text)
	if !ok || n.symbol != "" {
		return money.Amount{}, notAnAmount(a.text)
	}
	u, ok := c.units.named(c.currencyOf(a))
	if !ok {
		return money.Amount{}, fmt.Errorf("the currency %s is not an ISO 4217 code", quote(c.currencyOf(a)))
	}
	mark := byte('.')
	if strings.Contains(n.digits, ",") { // Against the schema, and taken only if it has one meaning.
		mark = n.provenMark()
	}
	value, ok := n.under(cmp.Or(mark, '.'))
	if !ok || mark == 0 {
		return money.Amount{}, notAnAmount(a.text)
	}
	minor, err := value.in(u, a.text)
	switch {
	case err != nil:
	case strings.EqualFold(indicator, "DBIT"):
		minor = min(minor, -minor)
	case minor != 0 && !strings.EqualFold(indicator, "CRDT"):
		err = fmt.Errorf("CdtDbtInd is %s, and must be CRDT or DBIT", quote(indicator))
	case minor < 0:
		err = fmt.Errorf("the negative amount %s contradicts CRDT", quote(a.text))
	}
	return money.Amount{Minor: minor, Currency: u.currency}, err
}

// isoDay is the date that an ISO date or time shows in its own zone, or "".
func isoDay(text string) calendar.Day {
	text = text[:min(len(text), len(time.DateOnly))]
	if _, err := time.Parse(time.DateOnly, text); err == nil {
		return calendar.Day(text)
	}
	day, other := readDate(text).under(anyOrder)
	if other != "" {
		return ""
	}
	return day
}

// isoTime takes a time without a zone as UTC. It is zero if text is no time.
func isoTime(text string) time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05"} {
		if at, err := time.Parse(layout, text); err == nil {
			return at
		}
	}
	return time.Time{}
}
