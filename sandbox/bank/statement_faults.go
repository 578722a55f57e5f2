package bank

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"sync"

	"github.com/bojanz/currency"
)

// LineKind marks a line that the bank books by itself.
type LineKind string

// The kinds.
const (
	Ordinary LineKind = ""
	Charge   LineKind = "charge"
	Interest LineKind = "interest"
	Funding  LineKind = "funding"
)

// ExtraLine is a line that no request caused.
type ExtraLine struct {
	Reference string `json:"reference"`
	// AmountMinor is negative for money that leaves the product's account.
	AmountMinor int64    `json:"amount_minor"`
	Currency    string   `json:"currency"`
	Kind        LineKind `json:"kind,omitempty"`
}

// StatementFaults are what is wrong with one date's statement. They name the references of lines of that date,
// extra ones too. Balances follow what is listed, on later days as well.
type StatementFaults struct {
	// Withheld answers that the statement is not ready.
	Withheld bool        `json:"withheld,omitempty"`
	Extra    []ExtraLine `json:"extra,omitempty"`
	Omit     []string    `json:"omit,omitempty"`
	// AmountsMinor are positive: a line keeps its direction.
	AmountsMinor map[string]int64 `json:"amounts_minor,omitempty"`
	Duplicate    []string         `json:"duplicate,omitempty"`
	Pending      []string         `json:"pending,omitempty"`
	// Reversed lines are followed by a reversal with the same reference and the opposite sign.
	Reversed []string `json:"reversed,omitempty"`
	// NextDay lines are on the next date's statement instead, as if they had missed the cut-off.
	NextDay []string `json:"next_day,omitempty"`
}

var extraReference = regexp.MustCompile(`^[A-Za-z0-9_/-]{0,35}$`)

func (f StatementFaults) validate() error {
	for _, extra := range f.Extra {
		if !extraReference.MatchString(extra.Reference) || extra.Currency == "" || !currency.IsValid(extra.Currency) ||
			extra.AmountMinor == 0 || extra.AmountMinor > plenty || extra.AmountMinor < -plenty ||
			!slices.Contains([]LineKind{Ordinary, Charge, Interest, Funding}, extra.Kind) {
			return fmt.Errorf("%w: an extra line needs an amount, a currency, a reference of up to 35 letters, digits, _, / and -, "+
				"and as its kind charge, interest, funding or none", statusError(http.StatusBadRequest))
		}
	}
	for _, amount := range f.AmountsMinor {
		if amount <= 0 || amount > plenty {
			return fmt.Errorf("%w: amounts_minor must be from 1 to %d", statusError(http.StatusBadRequest), int64(plenty))
		}
	}
	return nil
}

// apply returns what the statements list in the place of one line.
func (f StatementFaults) apply(l line) []line {
	if slices.Contains(f.Omit, l.Reference) {
		return nil
	}
	if amount, changed := f.AmountsMinor[l.Reference]; changed {
		l.AmountMinor = map[bool]int64{true: -amount, false: amount}[l.AmountMinor < 0]
	}
	if slices.Contains(f.NextDay, l.Reference) {
		l.day = l.day.AddDate(0, 0, 1)
	}
	l.pending = slices.Contains(f.Pending, l.Reference)
	listed := []line{l}
	if slices.Contains(f.Duplicate, l.Reference) {
		listed = append(listed, l)
	}
	if slices.Contains(f.Reversed, l.Reference) {
		l.AmountMinor, l.reversal = -l.AmountMinor, true
		listed = append(listed, l)
	}
	return listed
}

// plantedFaults last until the bank stops.
type plantedFaults struct {
	mu     sync.Mutex
	byDate map[string]StatementFaults
}

func (p *plantedFaults) all() map[string]StatementFaults {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.byDate)
}

// SetStatementFaults replaces the faults of one date, written 2006-01-02.
func (b *Bank) SetStatementFaults(date string, faults StatementFaults) error {
	if _, err := b.statementDay(date); err != nil {
		return err
	}
	if err := faults.validate(); err != nil {
		return err
	}
	b.planted.mu.Lock()
	defer b.planted.mu.Unlock()
	if b.planted.byDate == nil {
		b.planted.byDate = map[string]StatementFaults{}
	}
	b.planted.byDate[date] = faults
	return nil
}

// StatementFaults returns the faults of one date.
func (b *Bank) StatementFaults(date string) StatementFaults {
	return b.planted.all()[date]
}
