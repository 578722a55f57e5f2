package retention

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func defaults(t *testing.T) (p Periods) {
	t.Helper()
	_, err := kong.Must(&p).Parse(nil)
	check.NoError(t, err)
	check.NoError(t, p.Check())
	return p
}

func inWords(period time.Duration) string {
	for _, unit := range []struct {
		name   string
		length time.Duration
	}{{"day", day}, {"hour", time.Hour}} {
		if period == unit.length {
			return "1 " + unit.name
		} else if period%unit.length == 0 {
			return fmt.Sprintf("%d %ss", period/unit.length, unit.name)
		}
	}
	return fmt.Sprintf("%d minutes", period/time.Minute)
}

func TestTheManualListsEveryTableWithItsPeriod(t *testing.T) {
	manual, err := os.ReadFile("../../docs/data.md")
	check.NoError(t, err)
	_, section, _ := strings.Cut(string(manual), "\n## Retention\n")
	section, _, _ = strings.Cut(section, "\n## ")
	stated := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| (`.*?) \\| (.*?) \\|").FindAllStringSubmatch(section, -1) {
		for table := range strings.SplitSeq(row[1], ", ") {
			stated[strings.Trim(table, "`")] = row[2]
		}
	}
	emptiedByItsOwner := map[string]string{"digest_warnings": "Until the warning is delivered"}
	tables := pgtest.Value[[]string](t, pgtest.New(t), `SELECT array_agg(tablename::text) FROM pg_tables WHERE schemaname = current_schema()`)
	for _, table := range tables {
		var periods []string
		for _, r := range defaults(t).rules() {
			if r.table == table {
				periods = append(periods, inWords(r.keep))
			}
		}
		if periods == nil {
			periods = []string{cmp.Or(emptiedByItsOwner[table], "For good")}
		}
		check.Equal(t, "what docs/data.md says of "+table, stated[table], strings.Join(periods, ", "))
	}
	check.Equal(t, "tables in docs/data.md", len(stated), len(tables))
}

func TestOnlyWhatIsOldAndDoneWithGoes(t *testing.T) {
	db, periods := pgtest.New(t), defaults(t)
	// Each table gets more than two batches of rows from 100 days ago, and one of now. n counts them.
	const old = 2*batchRows + 1
	rows := fmt.Sprintf(` FROM generate_series(1, %d) n, LATERAL (SELECT CASE WHEN n <= %d THEN now() - interval '100 days' ELSE now() END AS at) a`, old+1, old)
	fillers := map[string]string{
		"rtgs_nonces":    `SELECT 'p', n, at`,
		"bank_calls":     `SELECT at, 'aspen', n, 1, 0`,
		"logouts":        `SELECT n, at`,
		"link_sessions":  `SELECT n, 'usr', 'aspen', '{}', '', false, int4send(n), '', 'LINKED', '{}', at`,
		"throttles":      `SELECT int4send(n), 1, at`,
		"spending":       `SELECT 'usr_' || n || ' KRW ' || to_char(at, 'YYYY-MM-DD'), 1`,
		"bank_webhooks":  `SELECT 100000 + n, 'aspen', n, '', at, NULL, 'APPLIED'`,
		"deliveries":     `SELECT n, 'we', 'DELIVERED', 1, '[]', at, at, NULL`,
		"digest_periods": `SELECT (ARRAY['1 minute', '1 hour', '24 hours'])[n % 3 + 1]::interval, at, n, '', '', 1, 1`,
	}
	for table, filler := range fillers {
		pgtest.Tamper(t, db, `INSERT INTO `+table+` `+filler+rows)
	}
	stillNeeded := []string{"spending", "spending", "bank_webhooks", "deliveries", "deliveries"}
	pgtest.Exec(t, db, `
		INSERT INTO spending VALUES ('al_1', 1), ('usr_1 KRW to mer_1', 1);
		INSERT INTO bank_webhooks VALUES ('0', 'aspen', 'unapplied', '', '2020-01-01', '2020-01-01');
		INSERT INTO deliveries VALUES (0, 'dead', 'DEAD', 9, '[]', '2020-01-01', '2020-01-01', NULL), (0, 'due', 'PENDING', 1, '[]', '2020-01-01', '2020-01-01', now())`)
	count := func(table string) int { return pgtest.Value[int](t, db, `SELECT count(*) FROM `+table) }

	check.NoError(t, Periods{}.Apply(t.Context(), db))
	check.Equal(t, "deliveries that are kept for good", count("deliveries"), old+3)
	check.NoError(t, periods.Apply(t.Context(), db))
	for _, r := range periods.rules() {
		needed := slices.DeleteFunc(slices.Clone(stillNeeded), func(table string) bool { return table != r.table })
		check.Equal(t, r.table+" is tested", fillers[r.table] != "", true)
		check.Equal(t, "rows left in "+r.table, count(r.table), 1+len(needed))
	}
	check.Equal(t, "a period of an hour is refused", Periods{KeepDeliveries: time.Hour}.Check() != nil, true)
}
