package statement

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// maxTitleRows is how many rows with text may stand above the header.
const maxTitleRows = 100

// row is valid until the next one is read. Its cells are trimmed, valid UTF-8 without NUL.
type row struct {
	number int
	cells  []string
	// numeric marks the cells that a workbook holds as numbers. It is nil in a text file.
	numeric []bool
}

func (r row) isNumeric(at int) bool {
	return at >= 0 && at < len(r.numeric) && r.numeric[at]
}

func (r row) filled() (count int) {
	for _, cell := range r.cells {
		if cell != "" {
			count++
		}
	}
	return count
}

// grid is one way to see a file as rows: a sheet, or the text split at one delimiter.
type grid struct {
	// scan visits the rows that are not empty, from the top each time that it is called.
	scan func(visit func(row) error) error
	// from1904 is the epoch of a workbook's dates.
	from1904 bool
}

// errEnough ends a scan early.
var errEnough = errors.New("enough rows were read")

// findHeader returns the first grid that has the columns, with the rows above its header.
func findHeader(grids []grid, layout Layout) (grid, header, []row, error) {
	var failure error
	var closest row
	var lacking []string
	names := namesFor(layout)
	for _, g := range grids {
		var found *header
		var titles []row
		err := g.scan(func(r row) error {
			h := names.match(r, layout)
			missing := h.missing(layout)
			if missing == nil {
				found = &h
				return errEnough
			}
			r.cells, r.numeric = slices.Clone(r.cells), slices.Clone(r.numeric)
			if lacking == nil || len(missing) < len(lacking) {
				closest, lacking = r, missing
			}
			if titles = append(titles, r); len(titles) > maxTitleRows {
				return errEnough
			}
			return nil
		})
		switch {
		case found != nil && found.repeated != "":
			return g, *found, nil, refuse("row %d: two columns have the header %s; rename one", found.row, quote(found.repeated))
		case found != nil:
			return g, *found, titles, nil
		case !errors.Is(err, errEnough):
			failure = cmp.Or(failure, err)
		}
	}
	if failure == nil && lacking == nil {
		failure = refuse("it has no rows")
	}
	return grid{}, header{}, nil, cmp.Or(failure, refuse(
		"no row has the headers: row %d (%s) comes closest, and lacks %s; rename the columns, or give their headers and the encoding in the layout",
		closest.number, quote(strings.Join(closest.cells, " | ")), strings.Join(lacking, ", ")))
}
