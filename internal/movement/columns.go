package movement

import (
	"slices"

	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/tallyline/tallyline/internal/database"
)

type columns = database.Columns[Movement]

// stateColumns are the id, and all that can change.
var stateColumns = columns{
	database.Col("id", "text", func(m *Movement) any { return &m.ID }),
	database.Col("status", "text", func(m *Movement) any { return &m.Status }),
	database.Col("status_version", "integer", func(m *Movement) any { return &m.Version }),
	database.Col("failure_code", "text", func(m *Movement) any { return &m.Failure }),
	database.Col("action_reason", "text", func(m *Movement) any { return &m.Action.Reason }),
	database.Col("action_url", "text", func(m *Movement) any { return &m.Action.URL }),
	database.Col("try", "integer", func(m *Movement) any { return &m.Try }),
	database.Col("step", "text", func(m *Movement) any { return &m.Step }),
	database.Col("round", "integer", func(m *Movement) any { return &m.Round }),
	database.Col("link_id", "text", func(m *Movement) any { return &m.Link }),
	database.Col("institution_id", "text", func(m *Movement) any { return &m.Institution }),
	database.Col("reserved_at", "timestamptz", func(m *Movement) any { return (*zeronull.Timestamptz)(&m.ReservedAt) }),
	database.Col("payer_id", "text", func(m *Movement) any { return &m.Payer }),
	database.Col("platform_id", "text", func(m *Movement) any { return &m.Platform }),
	database.Col("mandate_id", "text", func(m *Movement) any { return &m.Mandate }),
	database.Col("approval", "text", func(m *Movement) any { return &m.Approval }),
	database.Col("link_shared", "boolean", func(m *Movement) any { return &m.LinkShared }),
	database.Col("captured_minor", "bigint", func(m *Movement) any { return &m.Captured }),
	database.Col("fee_minor", "bigint", func(m *Movement) any { return &m.Fee }),
	database.Col("refunded_minor", "bigint", func(m *Movement) any { return &m.Refunded }),
	database.Col("refunding_minor", "bigint", func(m *Movement) any { return &m.Refunding }),
	database.Col("refunds", "integer", func(m *Movement) any { return &m.Refunds }),
	database.Col("contradicted", "boolean", func(m *Movement) any { return &m.Contradicted }),
	database.Col("quarantined", "boolean", func(m *Movement) any { return &m.Quarantined }),
	database.Col("waits", "integer", func(m *Movement) any { return &m.Waits }),
	database.Col("expires_at", "timestamptz", func(m *Movement) any { return &m.ExpiresAt }),
	database.Col("due_at", "timestamptz", func(m *Movement) any { return (*zeronull.Timestamptz)(&m.DueAt) }),
	database.Col("updated_at", "timestamptz", func(m *Movement) any { return &m.UpdatedAt }),
}

var allColumns = slices.Concat(stateColumns, columns{
	database.Col("kind", "text", func(m *Movement) any { return &m.Kind }),
	database.Col("owner_id", "text", func(m *Movement) any { return &m.Owner }),
	database.Col("amount_minor", "bigint", func(m *Movement) any { return &m.Amount.Minor }),
	database.Col("currency", "text", func(m *Movement) any { return &m.Amount.Currency }),
	database.Col("order_ref", "text", func(m *Movement) any { return &m.OrderRef }),
	database.Col("return_url", "text", func(m *Movement) any { return &m.ReturnURL }),
	database.Col("metadata", "jsonb", func(m *Movement) any { return &m.Metadata }),
	database.Col("created_at", "timestamptz", func(m *Movement) any { return &m.CreatedAt }),
	database.Col("payment_id", "text", func(m *Movement) any { return &m.Payment }),
	database.Col("payee_institution_id", "text", func(m *Movement) any { return &m.Payee.Institution }),
	database.Col("payee_masked_number", "text", func(m *Movement) any { return &m.Payee.MaskedNumber }),
	database.Col("payee_fingerprint", "text", func(m *Movement) any { return &m.Payee.Fingerprint }),
	database.Col("sealed_payee_number", "bytea", func(m *Movement) any { return (*[]byte)(&m.Payee.SealedNumber) }),
})

var (
	selectMovements = `SELECT ` + allColumns.Names("") + ` FROM movements `
	insertMovements = allColumns.Insert("movements")
	updateMovements = stateColumns.Update("movements")
	// scanMovement reads a row of selectMovements. The movement has no attempts yet.
	scanMovement = allColumns.Scan
)
