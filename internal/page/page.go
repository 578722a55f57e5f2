// Package page is the shape that every list shares.
package page

import (
	"strconv"

	"github.com/tallyline/tallyline/internal/refusal"
)

// ErrCursor refuses a cursor that its list did not give out.
var ErrCursor = refusal.Invalid("cursor", "must be the next_cursor of an earlier page of this list")

// Request asks for Limit items after the one that Cursor names.
type Request struct {
	Cursor string `query:"cursor" maxLength:"512" doc:"The next_cursor of the page before."`
	Limit  int    `query:"limit" default:"25" minimum:"1" maximum:"500"`
}

// Position reads a cursor that is a number. Without a cursor it returns start.
func (r Request) Position(start int64) (int64, error) {
	if r.Cursor == "" {
		return start, nil
	}
	position, err := strconv.ParseInt(r.Cursor, 10, 64)
	if err != nil {
		return 0, ErrCursor
	}
	return position, nil
}

// List is one page.
type List[Item any] struct {
	Data       []Item  `json:"data" nullable:"false"`
	NextCursor *string `json:"next_cursor" doc:"Null on the last page."`
}

// Of cuts a page from rows that were read with a limit one above the request's.
func Of[Row, Item any](rows []Row, limit int, item func(Row) Item, cursor func(Row) string) List[Item] {
	list := List[Item]{Data: make([]Item, 0, len(rows))}
	if len(rows) > limit {
		rows = rows[:limit]
		list.NextCursor = new(cursor(rows[limit-1]))
	}
	for _, row := range rows {
		list.Data = append(list.Data, item(row))
	}
	return list
}

// Cut is Of for rows that are shown as they are.
func Cut[Item any](rows []Item, limit int, cursor func(Item) string) List[Item] {
	return Of(rows, limit, func(row Item) Item { return row }, cursor)
}

// All is a list so short that it has one page.
func All[Item any](items []Item) List[Item] {
	return List[Item]{Data: append([]Item{}, items...)}
}
