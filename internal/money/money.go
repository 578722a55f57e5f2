// Package money holds exact amounts: whole minor units of an ISO 4217 currency.
package money

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/bojanz/currency"
)

// ErrOverflow means that a result does not fit in 64 bits.
var ErrOverflow = errors.New("amount overflows 64 bits")

// Minor counts a currency's smallest unit: won, cents, fils.
type Minor int64

// MaxMovement is the largest amount of one movement. Twelve digits fit every bank format that we
// speak, and stay exact in a client that reads JSON numbers as floats.
const MaxMovement Minor = 999_999_999_999

// Add returns m + n. It refuses math.MinInt64 too, so that every result can be negated.
func (m Minor) Add(n Minor) (Minor, error) {
	sum := m + n
	if (n > 0 && sum < m) || (n < 0 && sum > m) || sum == math.MinInt64 {
		return 0, ErrOverflow
	}
	return sum, nil
}

// Currency is an ISO 4217 alphabetic code.
type Currency string

// Known reports whether c is a current ISO 4217 currency.
func (c Currency) Known() bool {
	return c != "" && currency.IsValid(string(c))
}

// Decimals returns the currency's exponent, and false if it is not known.
func (c Currency) Decimals() (int, bool) {
	digits, _ := currency.GetDigits(string(c))
	return int(digits), c.Known()
}

// Amount is a sum of money in one currency.
type Amount struct {
	Minor    Minor    `json:"amount_minor"`
	Currency Currency `json:"currency"`
}

// String writes the amount in major units, such as "12.90 USD".
func (a Amount) String() string {
	major, err := currency.NewAmountFromInt64(int64(a.Minor), string(a.Currency))
	if err != nil {
		return fmt.Sprintf("%d minor units of %s", a.Minor, strconv.Quote(string(a.Currency)))
	}
	return major.String()
}

// Major writes the number alone, such as "12.90".
func (a Amount) Major() string {
	number, _, _ := strings.Cut(a.String(), " ")
	return number
}

// Format writes the amount for people who read a language, such as "₩12,900" for "ko".
func (a Amount) Format(language string) string {
	major, err := currency.NewAmountFromInt64(int64(a.Minor), string(a.Currency))
	if err != nil {
		return a.String()
	}
	return currency.NewFormatter(currency.NewLocale(language)).Format(major)
}

// Parse reads a number of major units, such as "12.90". It refuses one that is finer than the minor unit.
func (c Currency) Parse(major string) (Minor, error) {
	amount, err := currency.NewAmount(major, string(c))
	if err != nil {
		return 0, err
	}
	if !amount.Equal(amount.Round()) {
		return 0, fmt.Errorf("%s has more decimals than %s", major, c)
	}
	minor, err := amount.Int64()
	return Minor(minor), err
}
