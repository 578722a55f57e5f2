package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/refusal"
)

// form reads typed values, and keeps the first fault.
type form struct {
	v     *visit
	fault error
}

func (f *form) refuse(name, format string, args ...any) {
	f.fault = cmp.Or(f.fault, refusal.Invalid(name, format, args...))
}

func (f *form) text(name string) string {
	return strings.TrimSpace(f.v.Field(name))
}

func (f *form) required(name string) string {
	if f.text(name) == "" {
		f.refuse(name, "must not be empty")
	}
	return f.text(name)
}

func (f *form) within(name string, maxRunes int) string {
	if utf8.RuneCountInString(f.text(name)) > maxRunes {
		f.refuse(name, "may have %d characters at most", maxRunes)
	}
	return f.text(name)
}

// key is what the form was given when it was shown, so that sending it twice acts once.
func (f *form) key() string {
	f.required("key")
	return f.within("key", 35)
}

// money reads the fields "amount" and "currency".
func (f *form) money() money.Amount {
	currency := money.Currency(strings.ToUpper(f.text("currency")))
	return money.Amount{Minor: f.positive("amount", currency), Currency: currency}
}

// number is nil for a field that was left empty.
func (f *form) number(name string) *int {
	if f.text(name) == "" {
		return nil
	}
	number, err := strconv.Atoi(f.text(name))
	if err != nil {
		f.refuse(name, "must be a whole number")
	}
	return &number
}

// moment reads a local date and time in the visitor's zone. It is zero for a field that was left empty.
func (f *form) moment(name string) time.Time {
	at, err := time.ParseInLocation("2006-01-02T15:04", f.text(name), f.v.Zone)
	if err != nil && f.text(name) != "" {
		f.refuse(name, "must be a time such as 2027-01-31T17:30")
	}
	return at
}

// A comma counts only between thousands, so that "12,50" is refused and not read as 1250.
var amountPattern = regexp.MustCompile(`^(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?$`)

// amount reads major units.
func (f *form) amount(name string, currency money.Currency) money.Minor {
	amount, err := currency.Parse(strings.ReplaceAll(f.text(name), ",", ""))
	if !currency.Known() {
		f.refuse("currency", "must be an ISO 4217 code such as KRW")
	} else if err != nil || !amountPattern.MatchString(f.text(name)) {
		f.refuse(name, "must be an amount of %s such as %s", currency, major(12900, currency))
	}
	return amount
}

// positive is amount where zero would mean "all of it" to the service.
func (f *form) positive(name string, currency money.Currency) money.Minor {
	amount := f.amount(name, currency)
	if amount < 1 {
		f.refuse(name, "must be above zero")
	}
	return amount
}

// validate returns the first fault, or else holds a request to the bounds that its type declares for the JSON API.
func validate[Request any](f *form, request Request) error {
	encoded, err := json.Marshal(request)
	if err := cmp.Or(f.fault, err); err != nil {
		return err
	}
	var decoded any
	if err := json.Unmarshal(encoded, &decoded); err != nil {
		return err
	}
	if invalid, ok := errors.AsType[*huma.ErrorDetail](errors.Join(huma.NewModelValidator().Validate(reflect.TypeFor[Request](), decoded)...)); ok {
		return refusal.Invalid(invalid.Location, "%s", invalid.Message)
	}
	return nil
}
