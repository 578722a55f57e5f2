package statement

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/tallyline/tallyline/internal/money"
)

// number is an amount as it was written, before we know which mark is the decimal one.
type number struct {
	// digits has the separators too.
	digits   string
	negative bool
	// symbol is the currency code or sign that stood beside it.
	symbol string
}

// splitNumber takes the sign and the currency off an amount such as "(₩12,900)" or "12,90- EUR".
func splitNumber(text string) (number, bool) {
	start, end := 0, len(text)
	for start < end && !isDigit(text[start]) {
		start++
	}
	for start < end && !isDigit(text[end-1]) {
		end--
	}
	if start == end {
		return number{}, false
	}
	if start > 0 && (text[start-1] == '.' || text[start-1] == ',') {
		start--
	}
	n, before, after := number{digits: text[start:end]}, text[:start], text[end:]
	if after == "" && (before == "" || before == "-") {
		n.negative = before != ""
		return n, true
	}
	return n.withAffixes(strings.TrimPrefix(before, "'"), strings.TrimPrefix(after, "."))
}

func (n number) withAffixes(before, after string) (number, bool) {
	signs := 0
	if strings.Contains(before, "(") && strings.Contains(after, ")") {
		before, after = strings.Replace(before, "(", "", 1), strings.Replace(after, ")", "", 1)
		n.negative, signs = true, 1
	}
	words := strings.Map(func(r rune) rune {
		switch r {
		case '-', '−', '–', '‐', '‑', '－':
			n.negative = true
			fallthrough
		case '+':
			signs++
			return ' '
		}
		return unicode.ToUpper(r)
	}, before+" "+after)
	for word := range strings.FieldsSeq(words) {
		switch {
		case word == "CR" || word == "DR":
			n.negative = word == "DR"
			signs++
		case n.symbol == "" && currenciesNamed(word) != nil:
			n.symbol = word
		default:
			return n, false
		}
	}
	return n, signs <= 1
}

// decimal is mantissa × 10^−scale, without zeros at the end of its fraction.
type decimal struct {
	mantissa int64
	scale    int
	tooLarge bool
}

func (d *decimal) push(digit byte) {
	value := int64(digit - '0')
	if d.mantissa > (math.MaxInt64-value)/10 {
		d.tooLarge = true
		return
	}
	d.mantissa = d.mantissa*10 + value
}

// under reads the number with this decimal mark. It returns false if the rest is not grouped as thousands
// are: by threes, or by twos before the last three as in India.
func (n number) under(mark byte) (d decimal, ok bool) {
	whole, fraction := n.digits, ""
	if at := strings.IndexByte(whole, mark); at >= 0 {
		whole, fraction = whole[:at], strings.TrimRight(whole[at+1:], "0")
	}
	var separator rune
	group := 0
	for _, r := range whole {
		switch {
		case r >= '0' && r <= '9':
			d.push(byte(r))
			group++
			continue
		case separator == 0 && strings.ContainsRune(".,'’ \u00A0\u202F\u2009", r) && group >= 1 && group <= 3 && whole[0] != '0':
		case separator != 0 && r == separator && (group == 2 || group == 3):
		default:
			return d, false
		}
		separator, group = r, 0
	}
	for i := range len(fraction) {
		if !isDigit(fraction[i]) {
			return d, false
		}
		d.push(fraction[i])
	}
	if d.scale = len(fraction); n.negative {
		d.mantissa = -d.mantissa
	}
	return d, separator == 0 || group == 3
}

var scientificNumber = regexp.MustCompile(`^(\d)[.,](\d+)[Ee]\+(\d\d?)$`)

// scientific reads 1.2900E+04, unless its digits stop short of the minor unit, as they do after rounding.
func (n number) scientific(u unit) (decimal, bool) {
	if strings.IndexByte(n.digits, '+') < 0 {
		return decimal{}, false
	}
	parts := scientificNumber.FindStringSubmatch(n.digits)
	if parts == nil {
		return decimal{}, false
	}
	fraction := parts[2]
	shift, _ := strconv.Atoi(parts[3])
	if len(fraction) < shift+u.decimals {
		return decimal{}, false
	}
	n.digits = parts[1] + fraction[:shift] + "." + fraction[shift:]
	return n.under('.')
}

func (n number) readable() bool {
	_, point := n.under('.')
	_, comma := n.under(',')
	return point || comma
}

// provenMark returns the decimal mark if the number can be read with only one, and else 0.
func (n number) provenMark() byte {
	_, point := n.under('.')
	switch _, comma := n.under(','); {
	case point == comma:
		return 0
	case point:
		return '.'
	}
	return ','
}

// in converts exactly. written is the amount as the file has it.
func (d decimal) in(u unit, written string) (money.Minor, error) {
	if d.scale > u.decimals {
		return 0, fmt.Errorf("the amount %s has more decimals than %s, which has %d", quote(written), u.currency, u.decimals)
	}
	for range u.decimals - d.scale {
		d.tooLarge = d.tooLarge || max(d.mantissa, -d.mantissa) > math.MaxInt64/10
		d.mantissa *= 10
	}
	if d.tooLarge {
		return 0, fmt.Errorf("the amount %s is too large", quote(written))
	}
	return money.Minor(d.mantissa), nil
}

func notAnAmount(written string) error {
	return fmt.Errorf("%s is not an amount; write it like -1234.50", quote(written))
}
