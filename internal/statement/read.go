package statement

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const sniffBytes = 4096

// unreadable are the files that people mistake for a statement, by their first bytes.
var unreadable = map[string]string{
	"\xD0\xCF\x11\xE0": "an old .xls workbook, or one with a password; save it as plain .xlsx or CSV",
	"%PDF-":            "a PDF; ask the bank for camt.053, CSV or xlsx",
	"\x1F\x8B":         "compressed with gzip; unpack it",
}

// Read finds the file's format from its content, and calls each for every line, in the file's order.
// A bad file is a refusal.Error that names the place and the cause; the caller then discards the lines that it
// was given. Errors of each and of file are returned as they are.
func Read(file io.ReaderAt, size int64, layout Layout, each func(Line) error) ([]Statement, error) {
	if err := layout.Validate(); err != nil {
		return nil, err
	}
	watched := &watchedFile{file: file, size: size}
	var stopped error
	statements, err := read(io.NewSectionReader(watched, 0, size), layout, func(line Line) error {
		stopped = each(line)
		return stopped
	})
	switch {
	case stopped != nil:
		return nil, stopped
	case watched.failure != nil:
		return nil, fmt.Errorf("read the statement: %w", watched.failure)
	case err != nil:
		return nil, err
	}
	return statements, nil
}

func read(file *io.SectionReader, layout Layout, each func(Line) error) ([]Statement, error) {
	start, err := io.ReadAll(io.NewSectionReader(file, 0, sniffBytes))
	if err != nil {
		return nil, err
	}
	for signature, what := range unreadable {
		if bytes.HasPrefix(start, []byte(signature)) {
			return nil, refuse("it is %s", what)
		}
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), start) // The last character may be cut.
	text = bytes.TrimSpace(text)
	switch {
	case len(text) == 0 && file.Size() <= sniffBytes:
		return nil, refuse("it is empty")
	case bytes.HasPrefix(start, []byte("PK\x03\x04")):
		return readWorkbook(file, layout, each)
	case bytes.HasPrefix(text, []byte("<")):
		return readCamt(file, each)
	}
	return readTable(delimitedGrids(file, start, layout), layout, each)
}

// watchedFile remembers a failure of the storage, which the parsers above it would blame on the file.
type watchedFile struct {
	file    io.ReaderAt
	size    int64
	failure error
}

func (w *watchedFile) ReadAt(into []byte, offset int64) (int, error) {
	n, err := w.file.ReadAt(into, offset)
	if errors.Is(err, io.EOF) {
		if offset+int64(n) < w.size {
			w.failure = io.ErrUnexpectedEOF
		}
	} else if err != nil {
		w.failure = err
	}
	return n, err
}
