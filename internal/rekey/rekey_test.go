package rekey

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/tallyline/tallyline/internal/secret"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// unsealed are the binary columns that hold nothing under an encryption key: hashes, and others' documents.
var unsealed = strings.Fields(`
	authenticators.recovery_digests idempotency_keys.fingerprint journal_head.hash link_sessions.state_digest postings.hash
	principals.api_key_digest rtgs_messages.fingerprint rtgs_messages.sha256 rtgs_originals.body rtgs_originals.sha256
	rtgs_parts.document rtgs_parts.sha256 rtgs_transactions.fingerprint statement_files.content statement_files.sha256
	statements.sha256 throttles.subject`)

func ring(t *testing.T, letters ...string) *secret.Keyring {
	t.Helper()
	var keys []string
	for _, letter := range letters {
		keys = append(keys, base64.StdEncoding.EncodeToString([]byte(strings.Repeat(letter, 32))))
	}
	keyring, err := secret.NewKeyring(keys)
	check.NoError(t, err)
	return keyring
}

// A new binary column fails this until it is either resealed or listed above.
func TestTheOldKeyOpensNothingAfterwards(t *testing.T) {
	db := pgtest.New(t)
	sealed := pgtest.Value[[]string](t, db, `
		SELECT array_agg(name ORDER BY name) FROM information_schema.columns, concat(table_name, '.', column_name) name
		WHERE table_schema = current_schema() AND udt_name IN ('bytea', '_bytea') AND name <> ALL($1)`, unsealed)
	// So that a row needs only its id and its secret.
	for _, statement := range pgtest.Value[[]string](t, db, `
		SELECT array_agg(format('ALTER TABLE %I ALTER %I DROP NOT NULL', table_name, column_name)) FROM information_schema.columns
		WHERE table_schema = current_schema() AND is_nullable = 'NO' AND column_name <> 'id'
		  AND table_name IN (SELECT split_part(unnest($1::text[]), '.', 1))`, sealed) {
		pgtest.Exec(t, db, statement)
	}
	for _, name := range sealed {
		table, column, _ := strings.Cut(name, ".")
		pgtest.Tamper(t, db, fmt.Sprintf(`INSERT INTO %s (id, %s) VALUES ('%s', '\x%x')`, table, column, name, ring(t, "o").Seal("hush", name)))
	}

	_, err := All(t.Context(), db, ring(t, "n"))
	check.Equal(t, fmt.Sprint("without the old key: ", err), err != nil && strings.Contains(err.Error(), "not configured"), true)
	count, err := All(t.Context(), db, ring(t, "n", "o"))
	check.NoError(t, err)
	for _, name := range sealed {
		table, column, _ := strings.Cut(name, ".")
		text, err := ring(t, "n").Open(pgtest.Value[[]byte](t, db, `SELECT `+column+` FROM `+table+` WHERE id = $1`, name), name)
		check.Equal(t, name+" must be named sealed_…, or be listed as unsealed", err, nil)
		check.Equal(t, name, string(text), "hush")
	}
	check.Equal(t, "resealed", count, len(sealed))
}
