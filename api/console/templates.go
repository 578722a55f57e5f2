package console

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"html/template"
	"reflect"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/review"
	"github.com/tallyline/tallyline/ledger"
)

var assets = []string{"console.css", "console.js"}

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"money": formatMoney, "major": major, "count": count, "percent": percent, "age": age, "when": when, "words": words, "capitalized": capitalized,
	"href": href, "tone": tone, "meaning": meaning, "hex": hex.EncodeToString, "key": id.Unique, "list": func(items ...any) []any { return items },
	"roughly": roughly, "magnitude": func(amount money.Minor) money.Minor { return max(amount, -amount) },
	"percentOfPoints": func(points int64) string { return fmt.Sprintf("%d.%02d%%", points/100, points%100) },
	"text":            text, "ownAccounts": func() []ledger.Kind { return review.OwnAccounts },
	"version": func() string { return assetVersion },
}).ParseFS(files, "templates/*.html"))

// assetVersion changes with the style sheet and the script, so that browsers may keep both for good.
var assetVersion = func() string {
	hash := sha256.New()
	for _, name := range assets {
		content, _ := files.ReadFile(name) // It is embedded.
		hash.Write(content)
	}
	return hex.EncodeToString(hash.Sum(nil)[:6])
}()

// text looks through a pointer, as a template does when it prints one.
func text(value any) string {
	if pointer := reflect.ValueOf(value); pointer.Kind() == reflect.Pointer && !pointer.IsNil() {
		value = pointer.Elem().Interface()
	}
	return fmt.Sprint(value)
}

func major(amount money.Minor, currency money.Currency) string {
	return money.Amount{Minor: amount, Currency: currency}.Major()
}

// formatMoney writes all of the currency's decimals, and its code: "$" alone names a dozen currencies.
func formatMoney(amount money.Minor, currency money.Currency) string {
	return grouped(major(amount, currency)) + "\u00a0" + string(currency)
}

// count takes a whole number of any type.
func count(n any) string {
	return grouped(text(n))
}

// grouped puts commas between the thousands of a decimal number.
func grouped(number string) string {
	whole, _, _ := strings.Cut(number, ".")
	for at := len(whole) - 3; at > 0 && number[at-1] != '-'; at -= 3 {
		number = number[:at] + "," + number[at:]
	}
	return number
}

func percent(part, whole int64) string {
	if whole == 0 {
		return "–"
	}
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(whole))
}

// words turns a code such as NO_ANSWER into "no answer".
func words(code any) string {
	return strings.ToLower(strings.NewReplacer("payment_intent", "payment", "_", " ", ".", " ").Replace(text(code)))
}

func capitalized(sentence string) string {
	first, size := utf8.DecodeRuneInString(sentence)
	if size == 0 || strings.Contains(sentence[:min(len(sentence), 4)], "_") { // An id keeps its case.
		return sentence
	}
	return string(unicode.ToUpper(first)) + sentence[size:]
}
