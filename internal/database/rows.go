package database

import "github.com/jackc/pgx/v5"

// Rows gathers rows column by column, so that one statement over unnest($1, $2, …) handles them all.
type Rows struct {
	columns [][]any
}

// Add appends one row. Every row has the same columns.
func (r *Rows) Add(values ...any) {
	if r.columns == nil {
		r.columns = make([][]any, len(values))
	}
	for i, value := range values {
		r.columns[i] = append(r.columns[i], value)
	}
}

// Queue adds the statement to batch, with one array parameter per column, unless there are no rows.
func (r *Rows) Queue(batch *pgx.Batch, sql string) {
	if r.columns != nil {
		batch.Queue(sql, r.arrays()...)
	}
}

// Query is Queue for a statement that returns rows.
func (r *Rows) Query(batch *pgx.Batch, sql string, read func(pgx.CollectableRow) error) {
	if r.columns != nil {
		batch.Queue(sql, r.arrays()...).Query(EachRow(read))
	}
}

func (r *Rows) arrays() []any {
	arrays := make([]any, len(r.columns))
	for i, column := range r.columns {
		arrays[i] = column
	}
	return arrays
}

// NullIfZero turns the zero value into SQL's NULL.
func NullIfZero[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

// EachRow adapts a function that reads one row to a queued query's callback.
func EachRow(read func(pgx.CollectableRow) error) func(pgx.Rows) error {
	return func(rows pgx.Rows) error {
		for rows.Next() {
			if err := read(rows); err != nil {
				return err
			}
		}
		return rows.Err()
	}
}
