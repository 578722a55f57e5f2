package statement

import (
	"encoding/xml"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// spreadsheetDigits is how many digits of a number a spreadsheet keeps. Any more are binary noise.
const spreadsheetDigits = 15

// sheet turns a worksheet's XML into rows.
type sheet struct {
	strings *sharedStrings
	visit   func(row) error

	row     row
	column  int
	kind    string
	value   string
	formula bool
	inline  richText
}

func (s *sheet) open(element xml.StartElement) error {
	switch element.Name.Local {
	case "row":
		number, _ := strconv.Atoi(attribute(element, "r")) // It is optional.
		s.row = row{number: max(number, s.row.number+1), cells: s.row.cells[:0], numeric: s.row.numeric[:0]}
		s.column = -1
	case "c":
		s.column = columnIndex(attribute(element, "r"), s.column+1)
		s.kind, s.value, s.formula = attribute(element, "t"), "", false
	default:
		s.inline.open(element.Name.Local)
	}
	return nil
}

// columnIndex reads the letters of an address such as AB12.
func columnIndex(address string, otherwise int) int {
	number := 0
	for i := 0; i < len(address) && address[i] >= 'A' && address[i] <= 'Z' && number <= maxColumns; i++ {
		number = number*26 + int(address[i]-'A') + 1
	}
	if number == 0 {
		return otherwise
	}
	return number - 1
}

func (s *sheet) close(name string, text []byte) error {
	switch name {
	case "v":
		s.value = cellText(string(text))
	case "f":
		s.formula = true
	case "is":
		s.value = s.inline.take()
	case "c":
		return s.endCell()
	case "row":
		if len(s.row.cells) > 0 {
			return s.visit(s.row)
		}
	default:
		s.inline.close(name, text)
	}
	return nil
}

func (s *sheet) endCell() (err error) {
	numeric := false
	switch {
	case s.value == "" && s.formula && s.kind != "str":
		s.value = "=formula without a saved result"
	case s.value == "":
	case s.kind == "s":
		if s.value, err = s.strings.at(s.value); err != nil {
			return err
		}
	case s.kind == "b":
		s.value = strconv.FormatBool(s.value == "1")
	case s.kind == "" || s.kind == "n":
		s.value, numeric = asShown(s.value), true
	}
	if s.value == "" {
		return nil
	}
	if s.column < 0 || s.column >= maxColumns {
		return refuseAt("row", s.row.number, fmt.Errorf("it has more than %d columns", maxColumns))
	}
	for len(s.row.cells) <= s.column {
		s.row.cells, s.row.numeric = append(s.row.cells, ""), append(s.row.numeric, false)
	}
	s.row.cells[s.column], s.row.numeric[s.column] = s.value, numeric
	return nil
}

// asShown turns 129.04999999999998 back into the 129.05 that was typed. A number with more whole digits than
// a spreadsheet keeps gets an exponent, with which no amount or reference is accepted.
func asShown(stored string) string {
	if len(stored) <= spreadsheetDigits && !strings.ContainsAny(stored, "eE") {
		return strings.TrimSuffix(stored, ".0")
	}
	value, err := strconv.ParseFloat(stored, 64)
	if err != nil {
		return stored
	}
	shown := strconv.FormatFloat(value, 'G', spreadsheetDigits, 64)
	if cutShort.MatchString(shown) {
		return strconv.FormatFloat(value, 'G', spreadsheetDigits-1, 64)
	}
	return shown
}

// Some writers cut at the last digit instead of rounding, which makes that 129.049999999999. No currency has a fifth decimal.
var cutShort = regexp.MustCompile(`\.\d{4,}9$`)
