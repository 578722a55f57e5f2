package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func TestVerifyFailsOnTampering(t *testing.T) {
	paid := awaitPayment(t, pay(t, newOrder("ok")).ID, "SUCCEEDED").ID
	entry := fmt.Sprintf(`WHERE line = 2 AND seq = (SELECT max(seq) FROM postings WHERE key LIKE '%s/%%')`, paid)
	row := fmt.Sprintf(`WHERE id = '%s'`, paid)
	for _, c := range []struct{ tamper, undo, want string }{
		{`entries SET amount_minor = amount_minor + 1 ` + entry, `entries SET amount_minor = amount_minor - 1 ` + entry, "its hash does not match"},
		{`movements SET amount_minor = amount_minor + 1 ` + row, `movements SET amount_minor = amount_minor - 1 ` + row, "does not match its attempt"},
		{`movements SET owner_id = owner_id || 'x' ` + row, `movements SET owner_id = left(owner_id, -1) ` + row, "is missing or differs"},
		{`movements SET reserved_at = NULL ` + row, `movements SET reserved_at = created_at ` + row, "held: false"},
		{`movements SET status = 'REFUNDED' ` + row, `movements SET status = 'SUCCEEDED' ` + row, "0 is refunded"},
		{`movements SET status = 'PARTIALLY_REFUNDED', refunded_minor = 1 ` + row, `movements SET status = 'SUCCEEDED', refunded_minor = 0 ` + row, "differ from its refunds"},
		{`movements SET status = 'FAILED' ` + row, `movements SET status = 'SUCCEEDED' ` + row, "but its attempt at the bank"},
	} {
		pgtest.Tamper(t, db, "UPDATE "+c.tamper)
		output, passed := verify(t)
		pgtest.Tamper(t, db, "UPDATE "+c.undo)
		check.Equal(t, "passed", passed, false)
		check.Equal(t, output, strings.Contains(output, paid) && strings.Contains(output, c.want), true)
	}
	output, passed := verify(t)
	check.Equal(t, output, passed, true)
}
