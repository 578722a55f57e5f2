package statement

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	delimiters  = ",;\t|"
	maxRowBytes = 64 << 10
	maxColumns  = 1024
)

// delimitedGrids offers a text file split at each delimiter: the right one is the one that shows the headers.
func delimitedGrids(file *io.SectionReader, start []byte, layout Layout) (grids []grid) {
	coding, name, skip := layout.encoding(), cmp.Or(layout.Encoding, "UTF-8"), int64(0)
	switch {
	case bytes.HasPrefix(start, []byte("\uFEFF")):
		coding, name, skip = encoding.Nop, "UTF-8", 3
	case bytes.HasPrefix(start, []byte("\xFF\xFE")) || bytes.HasPrefix(start, []byte("\xFE\xFF")):
		coding, name = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM), "UTF-16"
	}
	for _, delimiter := range []byte(delimiters) {
		grids = append(grids, grid{scan: func(visit func(row) error) error {
			var text io.Reader = io.NewSectionReader(file, skip, file.Size()-skip)
			if coding != encoding.Nop {
				text = transform.NewReader(text, coding.NewDecoder())
			}
			d := delimited{lines: bufio.NewScanner(text), delimiter: delimiter, encoding: name, decoded: coding != encoding.Nop}
			d.lines.Buffer(make([]byte, maxRowBytes), maxRowBytes)
			d.lines.Split(splitLines)
			return d.scan(visit)
		}})
	}
	return grids
}

// splitLines ends a line at LF, CRLF or CR.
func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	// Short steps, so that a file with only CR is not searched to the end of the buffer for every line.
	const step = 256
	for from := 0; from < len(data); from += step {
		part := data[from:min(from+step, len(data))]
		lf := bytes.IndexByte(part, '\n')
		if lf >= 0 {
			part = part[:lf]
		}
		cr := bytes.IndexByte(part, '\r')
		switch end := from + cr; {
		case cr < 0 && lf < 0:
		case cr < 0:
			return from + lf + 1, data[:from+lf], nil
		case end+1 == len(data) && !atEOF:
			return 0, nil, nil
		case end+1 < len(data) && data[end+1] == '\n':
			return end + 2, data[:end], nil
		default:
			return end + 1, data[:end], nil
		}
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

// delimited splits text into cells. encoding/csv will not do: it has no bound on a row, and either refuses a
// quote in the middle of a cell or lets an unclosed one swallow the rest of the file.
type delimited struct {
	lines     *bufio.Scanner
	delimiter byte
	encoding  string
	// decoded says that a decoder has put U+FFFD in the place of invalid bytes.
	decoded bool
	line    int
}

func (d *delimited) scan(visit func(row) error) error {
	var r row
	for {
		r.number = d.line + 1
		text, err := d.nextLine()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			r.cells, err = d.split(text, r.cells[:0])
		}
		if err != nil {
			return refuseAt("row", r.number, err)
		}
		if r.cells[0] != "" || r.filled() > 0 {
			if err := visit(r); err != nil {
				return err
			}
		}
	}
}

func (d *delimited) nextLine() (string, error) {
	if !d.lines.Scan() {
		if errors.Is(d.lines.Err(), bufio.ErrTooLong) {
			return "", fmt.Errorf("it is longer than %d bytes", maxRowBytes)
		}
		return "", cmp.Or(d.lines.Err(), io.EOF)
	}
	d.line++
	text := d.lines.Text()
	if !utf8.ValidString(text) || (d.decoded && strings.Contains(text, "\uFFFD")) {
		return "", fmt.Errorf("it has bytes that are not valid %s; give the file's encoding, such as cp949, in the layout", d.encoding)
	}
	if strings.IndexByte(text, 0) >= 0 {
		return "", errors.New("it has a NUL byte; if the file is UTF-16 without a byte order mark, give utf-16le as the encoding in the layout")
	}
	return text, nil
}

func (d *delimited) split(text string, cells []string) ([]string, error) {
	for quotes := strings.IndexByte(text, '"') >= 0; len(cells) < maxColumns; {
		var inQuotes string
		if quotes {
			// ="0012" is how exports keep a spreadsheet from dropping zeros.
			if inside, ok := strings.CutPrefix(strings.TrimPrefix(strings.TrimLeft(text, " "), "="), `"`); ok {
				var err error
				if inQuotes, text, err = d.unquote(inside); err != nil {
					return nil, err
				}
			}
		}
		end := strings.IndexByte(text, d.delimiter)
		if end < 0 {
			return append(cells, trim(inQuotes+text)), nil
		}
		cells, text = append(cells, trim(inQuotes+text[:end])), text[end+1:]
	}
	return nil, fmt.Errorf("it has more than %d columns", maxColumns)
}

var errOpenQuote = errors.New(`a quote (") opens a cell and is not closed; close or remove it`)

// unquote reads up to the closing quote, which may be on a later line.
func (d *delimited) unquote(text string) (cell, rest string, err error) {
	var earlier strings.Builder
	for firstLine := d.line; earlier.Len() < maxRowBytes; {
		inside, rest, closed := strings.Cut(text, `"`)
		switch {
		case !closed:
			earlier.WriteString(inside + "\n")
			if text, err = d.nextLine(); errors.Is(err, io.EOF) {
				return "", "", errOpenQuote
			} else if err != nil {
				return "", "", err
			}
		case strings.HasPrefix(rest, `"`):
			earlier.WriteString(inside + `"`)
			text = rest[1:]
		default:
			// A stray quote must not pair with one in a later row, and hide the rows between them.
			if after := strings.TrimLeft(rest, " "); d.line > firstLine && after != "" && after[0] != d.delimiter {
				return "", "", errOpenQuote
			}
			cell = earlier.String() + inside
			if d.line > firstLine && hidesRow(cell) {
				return "", "", errOpenQuote
			}
			if formula, ok := strings.CutPrefix(cell, `="`); ok {
				cell = strings.TrimSuffix(formula, `"`)
			}
			return cell, rest, nil
		}
	}
	return "", "", errOpenQuote
}

// hidesRow reports whether one cell's text has a line that would be a movement if it were split.
func hidesRow(cell string) bool {
	for line := range strings.Lines(cell) {
		for _, delimiter := range delimiters {
			if strings.Count(line, string(delimiter)) < 2 {
				continue
			}
			var dated, counted bool
			for part := range strings.SplitSeq(line, string(delimiter)) {
				part = strings.Trim(trim(part), `"`)
				if !dated && len(part) <= maxDateBytes && readDate(withoutTime(part)).orders() != 0 {
					dated = true
				} else if _, ok := splitNumber(part); ok {
					counted = true
				}
			}
			if dated && counted {
				return true
			}
		}
	}
	return false
}
