package money_test

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/test/check"
)

func TestAddIsExactOrRefuses(t *testing.T) {
	check.Property(t, 2000, func(t *rapid.T) {
		a, b := rapid.Int64().Draw(t, "a"), rapid.Int64().Draw(t, "b")
		exact := new(big.Int).Add(big.NewInt(a), big.NewInt(b))
		sum, err := money.Minor(a).Add(money.Minor(b))
		check.Equal(t, "accepted", err == nil, exact.CmpAbs(big.NewInt(math.MaxInt64)) <= 0)
		if err == nil {
			check.Equal(t, "sum", int64(sum), exact.Int64())
		}
	})
}

func TestAmountsShowTheirCurrencysDecimals(t *testing.T) {
	for currency, want := range map[money.Currency]string{"KRW": "12905 KRW", "USD": "129.05 USD", "KWD": "12.905 KWD", "IQD": "12.905 IQD"} {
		check.Equal(t, string(currency), money.Amount{Minor: 12905, Currency: currency}.String(), want)
	}
	for _, currency := range []money.Currency{"", "krw", "ABC", "XXX", "KRW "} {
		check.Equal(t, "known: "+string(currency), currency.Known(), false)
	}
}
