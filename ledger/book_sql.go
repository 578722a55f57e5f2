package ledger

import (
	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/database"
)

// whereRelated finds postings by key, by the hold that they release, and by the original that they reverse.
const whereRelated = `WHERE p.seq = ANY(ARRAY(
	SELECT seq FROM postings WHERE key = ANY($1)
	UNION ALL SELECT seq FROM postings WHERE releases = ANY($2)
	UNION ALL SELECT seq FROM postings WHERE reverses = ANY($3)))`

// Load queues the queries for all that was wanted since the last call.
func (b *Book) Load(queries *pgx.Batch) {
	if accounts := b.wantedAccounts.take(); len(accounts) > 0 {
		ids := make([]string, len(accounts))
		for i, account := range accounts {
			ids[i] = account.String()
		}
		queries.Queue(`SELECT account, posted_minor, held_minor FROM balances WHERE account = ANY($1)`, ids).
			Query(database.EachRow(func(row pgx.CollectableRow) error {
				var account Account
				var balance Balance
				err := row.Scan(&account, &balance.Posted, &balance.Held)
				b.balances[account] = balance
				return err
			}))
	}
	keys, releases, reversals := b.wantedKeys.take(), b.wantedReleases.take(), b.wantedReversals.take()
	if len(keys)+len(releases)+len(reversals) > 0 {
		queries.Queue(selectRecords+whereRelated+` ORDER BY p.seq, e.line`, keys, releases, reversals).
			Query(func(rows pgx.Rows) error {
				records, err := scanRecords(rows)
				for _, r := range records {
					b.remember(r.posting())
				}
				return err
			})
	}
}

// Write queues the statements that store what was posted. The caller stores Head.
func (b *Book) Write(queries *pgx.Batch) {
	var postings, entries, balances database.Rows
	lastSeq := map[Account]Seq{}
	for _, r := range b.added {
		postings.Add(int64(r.seq), string(r.key), database.NullIfZero(r.releases), database.NullIfZero(r.reverses), r.at, r.hash)
		for line, e := range r.entries {
			entries.Add(int64(r.seq), line, e.account.String(),
				int64(e.change.Posted), int64(e.change.Held), int64(e.after.Posted), int64(e.after.Held))
			lastSeq[e.account] = r.seq
		}
	}
	for account, seq := range lastSeq {
		balance := b.balances[account]
		balances.Add(account.String(), int64(balance.Posted), int64(balance.Held), int64(seq))
	}
	postings.Queue(queries, `
		INSERT INTO postings (seq, key, releases, reverses, posted_at, hash)
		SELECT * FROM unnest($1::bigint[], $2::text[], $3::text[], $4::text[], $5::timestamptz[], $6::bytea[])`)
	entries.Queue(queries, `
		INSERT INTO entries (seq, line, account, amount_minor, hold_minor, posted_after_minor, held_after_minor)
		SELECT * FROM unnest($1::bigint[], $2::smallint[], $3::text[], $4::bigint[], $5::bigint[], $6::bigint[], $7::bigint[])`)
	balances.Queue(queries, `
		INSERT INTO balances (account, posted_minor, held_minor, seq)
		SELECT * FROM unnest($1::text[], $2::bigint[], $3::bigint[], $4::bigint[])
		ON CONFLICT (account) DO UPDATE
		SET posted_minor = excluded.posted_minor, held_minor = excluded.held_minor, seq = excluded.seq`)
}
