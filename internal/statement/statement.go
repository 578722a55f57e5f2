// Package statement reads bank statements: camt.053, delimited text and xlsx. It streams, converts amounts
// exactly, and refuses what it would have to guess.
package statement

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/refusal"
)

const (
	// MaxReferenceBytes bounds a line's reference. A longer one is refused, because a cut one could match another.
	MaxReferenceBytes = 256
	// MaxTextBytes is where a line's text is cut.
	MaxTextBytes = 500

	maxStatements = 50_000
)

// Class marks a line that is the bank's or our own doing, and no customer's movement.
type Class string

// The classes.
const (
	Ordinary Class = ""
	Charge   Class = "CHARGE"
	Interest Class = "INTEREST"
	Funding  Class = "FUNDING"
)

// Line is one movement on our account.
type Line struct {
	// Statement is an index into Read's result.
	Statement int
	// Row is the row of a table, or the entry's number in a camt.053 file. The lines of a batch share it.
	Row int
	// Reference is empty where the bank gives none.
	Reference string
	// Amount is negative for money that left our account.
	Amount money.Amount
	// IncludedCharge is what the bank says that it took out of Amount, in the same currency.
	IncludedCharge money.Minor
	Day            calendar.Day
	// Pending lines are not booked, and are in no balance.
	Pending bool
	// Reversal lines undo an earlier one. Amount has the sign of the undoing.
	Reversal bool
	Class    Class
	Text     string
}

// Statement is one account's report in one currency.
type Statement struct {
	ID, Account string
	Currency    money.Currency
	// Opening and Closing are the booked balances, or nil where the file has none.
	Opening, Closing *money.Minor
	// OpeningCurrency and ClosingCurrency are empty unless a camt.053 file has that balance only in another currency.
	OpeningCurrency, ClosingCurrency money.Currency
	// AsOf is when the bank made the statement, and Day the date that it reports. Either may be zero.
	AsOf time.Time
	Day  calendar.Day
	// Lines counts all its lines, and Sum adds those that are booked in Currency.
	Lines int
	Sum   money.Minor
	// ForeignLines counts the booked lines in another currency, which only camt.053 can have.
	ForeignLines int
}

// Difference is closing − opening − Sum: zero if the statement adds up, nil if that cannot be told.
func (s Statement) Difference() *money.Minor {
	if s.Opening == nil || s.Closing == nil || s.OpeningCurrency != "" || s.ClosingCurrency != "" {
		return nil
	}
	expected, err := s.Opening.Add(s.Sum)
	if err != nil {
		return nil
	}
	difference, err := s.Closing.Add(-expected)
	if err != nil {
		return nil
	}
	return &difference
}

func refuse(format string, args ...any) error {
	return refusal.Invalid("file", format, args...)
}

// refuseAt names a place that a person can find, such as row 7.
func refuseAt(unit string, number int, cause error) error {
	if refusal.Is(cause, refusal.InvalidField) { // It names its own place.
		return cause
	}
	return refuse("%s %d: %v", unit, number, cause)
}

// quote shows a value from the file in a message.
func quote(value string) string {
	return fmt.Sprintf("%q", clip(value, 60))
}

// clip cuts text between two characters.
func clip(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	for maxBytes > 0 && !utf8.RuneStart(text[maxBytes]) {
		maxBytes--
	}
	return strings.Clone(text[:maxBytes])
}

func checkReference(reference string) error {
	if len(reference) > MaxReferenceBytes {
		return fmt.Errorf("the reference %s is longer than %d bytes", quote(reference), MaxReferenceBytes)
	}
	if strings.Contains(reference, "\uFFFD") {
		return fmt.Errorf("the reference %s has a character that was lost in a change of encoding", quote(reference))
	}
	return nil
}
