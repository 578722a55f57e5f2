package metrics_test

import (
	"fmt"
	"log/slog"
	"math"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tallyline/tallyline/internal/digest"
	"github.com/tallyline/tallyline/internal/metrics"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/reconcile"
	"github.com/tallyline/tallyline/internal/review"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
	"github.com/tallyline/tallyline/test/scrape"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// fixture has rows that are written by hand, because the product cannot make old or faulty ones.
type fixture struct {
	testing.TB
	db  *pgxpool.Pool
	url string
}

func newFixture(t testing.TB) fixture {
	db, registry := pgtest.New(t), prometheus.NewRegistry()
	registry.MustRegister(&metrics.Shared{
		DB: db, Banks: provider.NewRegistry(db, nil), Reviews: &review.Service{DB: db}, Reconciler: &reconcile.Service{DB: db}, Log: slog.New(slog.DiscardHandler),
	})
	server := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	t.Cleanup(server.Close)
	f := fixture{t, db, server.URL}
	f.insert("institutions", `id = 'aspen'`, `capabilities = '{}'`, `settings = '{}'`)
	return f
}

func (f fixture) insert(table string, assignments ...string) {
	f.Helper()
	f.insertMany(1, table, assignments...)
}

// insertMany adds rows, whose values can use their number n. A required column that is not given gets an empty value.
func (f fixture) insertMany(count int, table string, assignments ...string) {
	f.Helper()
	values := pgtest.Value[map[string]string](f, f.db, `
		SELECT jsonb_object_agg(column_name, CASE WHEN data_type IN ('text', 'bytea') THEN '''''' WHEN data_type LIKE 'timestamp%' THEN 'now()'
			WHEN data_type IN ('ARRAY', 'jsonb') THEN '''{}''' ELSE '''0''' END)
		FROM information_schema.columns WHERE table_name = $1 AND is_nullable = 'NO' AND column_default IS NULL AND is_identity = 'NO'`, table)
	for _, assignment := range assignments {
		column, value, _ := strings.Cut(assignment, " = ")
		values[column] = value
	}
	var columns, row []string
	for column, value := range values {
		columns, row = append(columns, column), append(row, value)
	}
	pgtest.Exec(f, f.db, fmt.Sprintf(`INSERT INTO %s (%s) SELECT %s FROM generate_series(1, %d) n`,
		table, strings.Join(columns, ", "), strings.Join(row, ", "), count))
}

func ago(age string) string { return `now() - interval '` + age + `'` }

// transfer is known by its amount. It was created two days ago.
func (f fixture) transfer(amount int, status, changed, due string) {
	f.insert("movements", fmt.Sprintf(`id = 'tr_%d'`, amount), `kind = 'transfer'`, `institution_id = 'aspen'`, `currency = 'KRW'`,
		fmt.Sprint(`amount_minor = `, amount), `status = '`+status+`'`, `created_at = `+ago("2 days"), `updated_at = `+changed, `due_at = `+due)
}

func (f fixture) follow() {
	check.NoError(f, digest.Digest{DB: f.db}.Follow(f.Context()))
}

func (f fixture) scrape() scrape.Page { return scrape.Get(f.TB, f.url) }

func (f fixture) expectMinutes(page scrape.Page, want float64, name string, labels ...string) {
	f.Helper()
	check.Equal(f, fmt.Sprint("minutes of ", name, labels), math.Floor(page.Sum(name, labels...)/60), want)
}

func TestAnOutageOfTheDatabaseShowsAsOneAndNotAsZeros(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.scrape().Expect(t, 0, "review_items")
	config := f.db.Config().ConnConfig
	admin := pgtest.Open(t, strings.Replace(config.ConnString(), config.Database, "postgres", 1))
	pgtest.Exec(t, admin, `ALTER DATABASE `+config.Database+` ALLOW_CONNECTIONS false`)
	pgtest.Exec(t, admin, `SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = $1`, config.Database)

	down := f.scrape()
	down.Expect(t, 0, "database_up")
	down.Expect(t, 0, "shared_metrics_up")
	for series := range down.Values {
		check.Equal(t, series+" only says what is down", strings.Contains(series, "_up"), true)
	}

	pgtest.Exec(t, admin, `ALTER DATABASE `+config.Database+` ALLOW_CONNECTIONS true`)
	check.Eventually(t, 10*time.Second, "the metrics to be back", func() bool { return f.scrape().Sum("review_items") == 0 })
}

func TestAQueryThatHangsLosesOnlyItsOwnPart(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	tx, err := f.db.Begin(t.Context())
	check.NoError(t, err)
	_, err = tx.Exec(t.Context(), `LOCK digest_warnings`)
	check.NoError(t, err)
	page := f.scrape()
	check.NoError(t, tx.Rollback(t.Context()))
	page.Expect(t, 1, "database_up")
	page.Expect(t, 0, "shared_metrics_up", `part="webhooks"`)
	check.Equal(t, "what was read before the query is left out too", math.IsNaN(page.Sum("webhook_pending")), true)
	page.Expect(t, 1, "shared_metrics_up", `part="reconciliation"`)
}

func TestMoneyIsPastItsDeadlineOnlyOnceItsDayIs(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	cutOff := time.Now().UTC().Add(-5 * time.Hour).Truncate(time.Minute)
	configure := func(lateAfter time.Duration) {
		clock := strings.Replace(cutOff.Format("15:04"), "00:00", "24:00", 1)
		pgtest.Exec(t, f.db, fmt.Sprintf(`UPDATE reconciliation_settings
			SET settings = settings || '{"calendar": {"zone": "UTC", "cut_off": "%s"}, "late_after_seconds": %.0f}'`, clock, lateAfter.Seconds()))
	}
	day := `day = '` + cutOff.Add(-time.Minute).Format(time.DateOnly) + `'`
	before, after := ago("6 hours"), ago("4 hours")
	f.transfer(1, "UNKNOWN", before, "now()")
	f.transfer(2, "UNKNOWN", after, "now()")
	f.transfer(4, "PROCESSING", before, "now()")
	for amount, item := range map[int][]string{
		10:  {`reason = 'EXTERNAL_ONLY'`, day, `opened_at = ` + after},
		20:  {`reason = 'RETURN_FAILED'`, `opened_at = ` + before, `status = 'AWAITING_APPROVAL'`},
		40:  {`reason = 'RETURN_FAILED'`, `opened_at = ` + after},
		80:  {`reason = 'MANUAL_REVIEW'`, `opened_at = ` + before},
		160: {`reason = 'DUPLICATE'`, day, `status = 'RESOLVED'`},
	} {
		f.insert("review_items", append(item, fmt.Sprintf(`id = '%d'`, amount), fmt.Sprintf(`key = '%d'`, amount),
			fmt.Sprint(`amount_minor = `, amount), `institution_id = 'aspen'`, `currency = 'KRW'`)...)
	}
	f.follow()

	configure(6 * time.Hour)
	page := f.scrape()
	page.Expect(t, 0, "past_deadline_minor")
	page.Expect(t, 1+2, "unknown_minor")
	page.Expect(t, 10+20+40, "unresolved_minor")
	page.Expect(t, 4, "review_items")
	f.expectMinutes(page, 6*60, "status_oldest_seconds", `status="UNKNOWN"`)

	configure(4 * time.Hour)
	page = f.scrape()
	page.Expect(t, 1, "past_deadline_minor", `cause="unknown"`)
	page.Expect(t, 10+20, "past_deadline_minor", `cause="review"`)

	pgtest.Exec(t, f.db, `UPDATE movements SET status = 'PROCESSING', updated_at = now() WHERE amount_minor = 1`)
	f.follow()
	page = f.scrape()
	page.Expect(t, 0, "past_deadline_minor", `cause="unknown"`)
	f.expectMinutes(page, 4*60, "status_oldest_seconds", `status="UNKNOWN"`)
}

func TestLateDaysAndUnexplainedMoneyShowBehindDaysWithoutAStatement(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for days, matched := range map[int]string{0: "", 1: "", 2: "stm"} {
		f.insert("reconciliation_runs", fmt.Sprintf(`id = 'rec_%d'`, days), `institution_id = 'aspen'`, fmt.Sprint(`day = current_date - `, days),
			fmt.Sprintf(`late_at = now() + interval '1 hour' - interval '%d days'`, days), `matched_id = '`+matched+`'`)
	}
	f.insert("statements", `id = 'stm'`, `run_id = 'rec_2'`, `matched_until = now()`,
		`proofs = '[{"currency": "KRW", "closing_minor": 1000, "unmatched_minor": 50, "bank": {"closing_minor": 350}}]'`)
	page := f.scrape()
	page.Expect(t, 1, "reconciliation_late_runs")
	page.Expect(t, 350-1000-50, "reconciliation_unexplained_minor")
}

func TestQueuesHoldOnlyWhatIsDue(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.transfer(1, "PROCESSING", ago("9 minutes"), ago("7 minutes"))
	f.transfer(2, "PROCESSING", "now()", ago("1 minute"))
	f.transfer(3, "UNKNOWN", "now()", ago("-1 hour"))
	f.transfer(4, "SUCCEEDED", "now()", "NULL")
	f.insert("bank_webhooks", `received_at = `+ago("3 minutes"), `due_at = `+ago("-10 seconds"))
	f.insert("rtgs_transactions", `due_at = `+ago("4 minutes"))
	f.insert("reconciliation_runs", `institution_id = 'aspen'`, `day = current_date`, `fetch_at = `+ago("5 minutes"))
	f.insert("principals", `id = 'usr'`, `kind = 'payer'`)
	f.insert("merchant_terms", `merchant_id = 'usr'`, `next_payout_at = `+ago("6 minutes"))
	f.insert("consents", `institution_id = 'aspen'`)
	for link, expires := range map[string]string{"unwarned": ago("-1 day"), "warned": ago("8 minutes")} {
		f.insert("account_links", `id = '`+link+`'`, `bank_account_id = '`+link+`'`, `payer_id = 'usr'`, `institution_id = 'aspen'`, `status = 'ACTIVE'`,
			`created_at = `+ago("1 year"), `due_at = `+ago("8 minutes"), `consent_expires_at = `+expires)
	}
	page := f.scrape()
	for queue, want := range map[string]struct{ items, minutes float64 }{
		"movements": {2, 7}, "bank_webhooks": {1, 3}, "interbank": {1, 4}, "reconciliation": {1, 5}, "payouts": {1, 6}, "consent_warnings": {1, 8}, "digest": {4, 9},
	} {
		page.Expect(t, want.items, "queue_items", `queue="`+queue+`"`)
		f.expectMinutes(page, want.minutes, "queue_oldest_seconds", `queue="`+queue+`"`)
	}
	page.Expect(t, 2, "backlog_movements", `institution="aspen"`)
	f.follow()
	f.scrape().Expect(t, 0, "queue_oldest_seconds", `queue="digest"`)
}

func TestFaultsOfTheLedgerShow(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	pgtest.Tamper(t, f.db, `
		INSERT INTO entries VALUES (1, 100, 0, 100, 0, 0, 'merchant:a:KRW'), (1, -99, 0, -99, 0, 1, 'bank:aspen:KRW');
		UPDATE journal_head SET seq = 1`)
	f.insert("ledger_verifications", `fault = 'posting 1 does not balance'`)
	f.follow()
	page := f.scrape()
	page.Expect(t, 1, "ledger_imbalance_minor", `currency="KRW"`)
	page.Expect(t, 1, "ledger_verification_failed")
}
