package statement

import (
	"slices"
	"strings"

	"github.com/tallyline/tallyline/internal/money"
)

// withdrawn currencies are still met in archived statements. All had two decimals.
var withdrawn = []money.Currency{"ANG", "BGN", "CUC", "CYP", "DEM", "EEK", "FIM", "FRF", "HRK", "LTL", "LVL", "MTL", "NLG", "SKK", "SLL", "ZWL"}

var dollars = []money.Currency{"USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN", "BRL", "ARS", "CLP", "COP"}

// symbols lists what each sign can stand for. In CP949 and Shift JIS, the backslash shows as one.
var symbols = map[string][]money.Currency{
	"₩": {"KRW"}, "￦": {"KRW"}, "원": {"KRW"}, "원화": {"KRW"}, "WON": {"KRW"}, `\`: {"KRW", "JPY"},
	"€": {"EUR"}, "£": {"GBP"}, "¥": {"JPY", "CNY"}, "￥": {"JPY", "CNY"}, "円": {"JPY"}, "元": {"CNY", "TWD"}, "₹": {"INR"},
	"$": dollars, "US$": {"USD"}, "A$": {"AUD"}, "C$": {"CAD"}, "CA$": {"CAD"}, "HK$": {"HKD"}, "S$": {"SGD"}, "R$": {"BRL"},
	"KR": {"SEK", "NOK", "DKK", "ISK"}, "ZŁ": {"PLN"},
}

// unit is a currency with its exponent.
type unit struct {
	currency money.Currency
	decimals int
}

func unitOf(code money.Currency) (unit, bool) {
	if decimals, known := code.Decimals(); known {
		return unit{money.Currency(strings.Clone(string(code))), decimals}, true
	}
	return unit{code, 2}, slices.Contains(withdrawn, code)
}

// currenciesNamed returns those that a code or a sign can mean.
func currenciesNamed(name string) []money.Currency {
	name = strings.ToUpper(name)
	if currencies, ok := symbols[name]; ok {
		return currencies
	}
	if u, ok := unitOf(money.Currency(name)); ok {
		return []money.Currency{u.currency}
	}
	return nil
}

// units remembers what the names in one file mean.
type units map[string]unit

// named returns false unless the name means exactly one currency.
func (us units) named(name string) (unit, bool) {
	if u, ok := us[name]; ok {
		return u, true
	}
	currencies := currenciesNamed(name)
	if len(currencies) != 1 {
		return unit{}, false
	}
	u, _ := unitOf(currencies[0])
	remember(us, name, u)
	return u, true
}
