package database

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Column ties a column to a field of Row, once for reading and writing.
type Column[Row any] struct {
	name, sqlType string
	field         func(*Row) any
}

// Col returns a column. field returns a pointer into its argument.
func Col[Row any](name, sqlType string, field func(*Row) any) Column[Row] {
	return Column[Row]{name, sqlType, field}
}

// Columns are some of a table's. The first is its key.
type Columns[Row any] []Column[Row]

func (cs Columns[Row]) join(each func(int, Column[Row]) string) string {
	parts := make([]string, len(cs))
	for i, c := range cs {
		parts[i] = each(i, c)
	}
	return strings.Join(parts, ", ")
}

// Names lists the columns, each behind a prefix such as "m.".
func (cs Columns[Row]) Names(prefix string) string {
	return cs.join(func(_ int, c Column[Row]) string { return prefix + c.name })
}

func (cs Columns[Row]) unnest() string {
	return "unnest(" + cs.join(func(i int, c Column[Row]) string { return fmt.Sprintf("$%d::%s[]", i+1, c.sqlType) }) + ")"
}

// Insert is the statement that inserts Rows that were gathered with Fields.
func (cs Columns[Row]) Insert(table string) string {
	return `INSERT INTO ` + table + ` (` + cs.Names("") + `) SELECT * FROM ` + cs.unnest()
}

// Update is the statement that updates them by their key.
func (cs Columns[Row]) Update(table string) string {
	key := cs[0].name
	return `UPDATE ` + table + ` t SET (` + cs[1:].Names("") + `) = ROW(` + cs[1:].Names("u.") + `)
		FROM ` + cs.unnest() + ` u (` + cs.Names("") + `) WHERE t.` + key + ` = u.` + key
}

// Fields returns a pointer to each column's field.
func (cs Columns[Row]) Fields(row *Row) []any {
	fields := make([]any, len(cs))
	for i, c := range cs {
		fields[i] = c.field(row)
	}
	return fields
}

// Scan reads a row that was selected by Names.
func (cs Columns[Row]) Scan(from pgx.CollectableRow) (row Row, err error) {
	err = from.Scan(cs.Fields(&row)...)
	return row, err
}
