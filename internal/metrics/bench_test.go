package metrics_test

import (
	"fmt"
	"testing"

	"github.com/tallyline/tallyline/internal/digest"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

// BenchmarkScrape reads the shared metrics of ten banks with a year of statements each, as movements are added.
func BenchmarkScrape(b *testing.B) {
	f := newFixture(b)
	const bank = `institution_id = 'bank' || n % 10`
	f.insertMany(10, "institutions", `id = 'bank' || n % 10`, `settings = '{}'`)
	f.insertMany(3650, "reconciliation_runs", `id = n`, bank, `day = current_date - 1 - n / 10 % 365`, `matched_id = n`)
	f.insertMany(3650, "statements", `id = n`, `run_id = n`, `matched_until = now()`, `proofs = '[{"currency": "KRW"}]'`)
	f.insert("principals", `id = 'mer'`, `kind = 'merchant'`)
	f.insert("webhook_endpoints", `id = 'we'`, `owner_id = 'mer'`)
	var batches int
	add := func(count int, status, due string) {
		batches++
		f.insertMany(count, "movements", fmt.Sprintf(`id = 'tr_%d' || lpad(n::text, 25, '0')`, batches), `kind = 'transfer'`, bank, `currency = 'KRW'`,
			`amount_minor = 1000`, `status = '`+status+`'`, `due_at = `+due, `updated_at = now() - interval '2 days'`)
	}
	measure := func(name string) {
		for more, last := true, false; !last; {
			var err error
			last = !more
			more, err = digest.Digest{DB: f.db}.Step(b.Context())
			check.NoError(b, err)
		}
		pgtest.Exec(b, f.db, `VACUUM ANALYZE`)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				f.scrape().Expect(b, 6, "shared_metrics_up")
			}
		})
	}
	add(1000, "SUCCEEDED", "NULL")
	measure("thousand")
	add(999_000, "SUCCEEDED", "NULL")
	measure("million")
	add(50_000, "UNKNOWN", ago("-1 minute"))
	add(50_000, "PROCESSING", ago("1 minute"))
	f.insertMany(100_000, "events", `seq = n`, `id = n`, `body = '{"type": "transfer.unknown", "timestamp": "2027-01-01T00:00:00Z"}'`)
	f.insertMany(100_000, "deliveries", `event_seq = n`, `endpoint_id = 'we'`)
	measure("outage")
}
