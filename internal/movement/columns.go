package movement

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"
)

// column ties a column of movements to its field, once for reading and writing.
type column struct {
	name, sqlType string
	field         func(*Movement) any
}

type columns []column

// stateColumns are the id, and all that can change.
var stateColumns = columns{
	{"id", "text", func(m *Movement) any { return &m.ID }},
	{"status", "text", func(m *Movement) any { return &m.Status }},
	{"status_version", "integer", func(m *Movement) any { return &m.Version }},
	{"failure_code", "text", func(m *Movement) any { return &m.Failure }},
	{"action_reason", "text", func(m *Movement) any { return &m.Action.Reason }},
	{"action_url", "text", func(m *Movement) any { return &m.Action.URL }},
	{"try", "integer", func(m *Movement) any { return &m.Try }},
	{"step", "text", func(m *Movement) any { return &m.Step }},
	{"round", "integer", func(m *Movement) any { return &m.Round }},
	{"link_id", "text", func(m *Movement) any { return &m.Link }},
	{"institution_id", "text", func(m *Movement) any { return &m.Institution }},
	{"reserved_at", "timestamptz", func(m *Movement) any { return (*zeronull.Timestamptz)(&m.ReservedAt) }},
	{"payer_id", "text", func(m *Movement) any { return &m.Payer }},
	{"platform_id", "text", func(m *Movement) any { return &m.Platform }},
	{"mandate_id", "text", func(m *Movement) any { return &m.Mandate }},
	{"approval", "text", func(m *Movement) any { return &m.Approval }},
	{"link_shared", "boolean", func(m *Movement) any { return &m.LinkShared }},
	{"captured_minor", "bigint", func(m *Movement) any { return &m.Captured }},
	{"fee_minor", "bigint", func(m *Movement) any { return &m.Fee }},
	{"refunded_minor", "bigint", func(m *Movement) any { return &m.Refunded }},
	{"refunding_minor", "bigint", func(m *Movement) any { return &m.Refunding }},
	{"refunds", "integer", func(m *Movement) any { return &m.Refunds }},
	{"waits", "integer", func(m *Movement) any { return &m.Waits }},
	{"expires_at", "timestamptz", func(m *Movement) any { return &m.ExpiresAt }},
	{"due_at", "timestamptz", func(m *Movement) any { return (*zeronull.Timestamptz)(&m.DueAt) }},
	{"updated_at", "timestamptz", func(m *Movement) any { return &m.UpdatedAt }},
}

var allColumns = slices.Concat(stateColumns, columns{
	{"kind", "text", func(m *Movement) any { return &m.Kind }},
	{"owner_id", "text", func(m *Movement) any { return &m.Owner }},
	{"amount_minor", "bigint", func(m *Movement) any { return &m.Amount.Minor }},
	{"currency", "text", func(m *Movement) any { return &m.Amount.Currency }},
	{"order_ref", "text", func(m *Movement) any { return &m.OrderRef }},
	{"return_url", "text", func(m *Movement) any { return &m.ReturnURL }},
	{"metadata", "jsonb", func(m *Movement) any { return &m.Metadata }},
	{"created_at", "timestamptz", func(m *Movement) any { return &m.CreatedAt }},
	{"payment_id", "text", func(m *Movement) any { return &m.Payment }},
	{"payee_institution_id", "text", func(m *Movement) any { return &m.Payee.Institution }},
	{"payee_masked_number", "text", func(m *Movement) any { return &m.Payee.MaskedNumber }},
	{"payee_fingerprint", "text", func(m *Movement) any { return &m.Payee.Fingerprint }},
	{"sealed_payee_number", "bytea", func(m *Movement) any { return (*[]byte)(&m.Payee.SealedNumber) }},
})

var (
	selectMovements = `SELECT ` + allColumns.names("") + ` FROM movements `
	insertMovements = `INSERT INTO movements (` + allColumns.names("") + `) SELECT * FROM ` + allColumns.unnest()
	updateMovements = `UPDATE movements m SET (` + stateColumns[1:].names("") + `) = (` + stateColumns[1:].names("u.") + `)
		FROM ` + stateColumns.unnest() + ` u (` + stateColumns.names("") + `) WHERE m.id = u.id`
)

func (cs columns) join(each func(int, column) string) string {
	parts := make([]string, len(cs))
	for i, c := range cs {
		parts[i] = each(i, c)
	}
	return strings.Join(parts, ", ")
}

func (cs columns) names(prefix string) string {
	return cs.join(func(_ int, c column) string { return prefix + c.name })
}

func (cs columns) unnest() string {
	return "unnest(" + cs.join(func(i int, c column) string { return fmt.Sprintf("$%d::%s[]", i+1, c.sqlType) }) + ")"
}

func (cs columns) fields(m *Movement) []any {
	fields := make([]any, len(cs))
	for i, c := range cs {
		fields[i] = c.field(m)
	}
	return fields
}

// scanMovement reads a row of selectMovements. The movement has no attempts yet.
func scanMovement(row pgx.CollectableRow) (m Movement, err error) {
	err = row.Scan(allColumns.fields(&m)...)
	return m, err
}
