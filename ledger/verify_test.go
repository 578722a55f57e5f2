package ledger_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func smallJournal(t *testing.T) *pgxpool.Pool {
	db := pgtest.New(t)
	seq := pgtest.Sequencer(t, db)
	bank := ledger.Account{Kind: ledger.Bank, Owner: "a", Currency: "KRW"}
	shop := ledger.Account{Kind: ledger.Merchant, Owner: "m", Currency: "KRW"}
	for _, posting := range []ledger.Posting{
		{Key: "sale", Legs: []ledger.Leg{ledger.Debit(bank, 100), ledger.Credit(shop, 100)}},
		{Key: "hold", Hold: ledger.Leg{Account: shop, Amount: 40}},
		{Key: "refund", Releases: "hold", Reverses: "sale", Legs: []ledger.Leg{ledger.Debit(shop, 30), ledger.Credit(bank, 30)}},
		{Key: "open", Hold: ledger.Leg{Account: shop, Amount: 5}},
	} {
		_, err := sequencer.Submit(t.Context(), seq, sequencer.Post(posting))
		check.NoError(t, err)
	}
	return db
}

func TestVerifyNamesEachKindOfTampering(t *testing.T) {
	report, err := ledger.Verify(t.Context(), smallJournal(t))
	check.NoError(t, err)
	check.Equal(t, "report", [3]int{int(report.Head.Seq), report.Accounts, report.OpenHolds}, [3]int{4, 2, 1})

	for tampering, want := range map[string]string{
		`UPDATE entries SET amount_minor = 101 WHERE seq = 1 AND line = 1`:                     "posting 1 (sale): its hash",
		`UPDATE entries SET amount_minor = amount_minor * 2 WHERE seq = 3`:                     "posting 3 (refund): its hash",
		`UPDATE entries SET account = 'merchant:thief:KRW' WHERE seq = 1 AND line = 1`:         "posting 1 (sale): its hash",
		`UPDATE entries SET held_after_minor = 0 WHERE seq = 2`:                                "posting 2 (hold): its hash",
		`UPDATE postings SET posted_at = posted_at + '1 microsecond' WHERE seq = 2`:            "posting 2 (hold): its hash",
		`UPDATE postings SET reverses = NULL WHERE seq = 3`:                                    "posting 3 (refund): its hash",
		`DELETE FROM entries WHERE seq = 3 AND line = 2`:                                       "posting 3 (refund): its hash",
		`DELETE FROM postings WHERE seq = 2`:                                                   "posting 2 is missing",
		`DELETE FROM entries WHERE seq = 4`:                                                    "posting 4 is missing",
		`UPDATE journal_head SET seq = 3`:                                                      "posting 4 lies outside",
		`UPDATE journal_head SET hash = sha256('x')`:                                           "head does not carry the hash",
		`UPDATE balances SET posted_minor = posted_minor + 1 WHERE account = 'merchant:m:KRW'`: "balance of merchant:m:KRW",
		`UPDATE balances SET held_minor = 0`:                                                   "balance of merchant:m:KRW",
		`INSERT INTO balances VALUES ('merchant:thief:KRW', 9, 0, 99)`:                         "balance of merchant:thief:KRW",
		`DELETE FROM balances WHERE account = 'bank:a:KRW'`:                                    "bank:a:KRW has entries but no balance",
	} {
		db := smallJournal(t)
		pgtest.Tamper(t, db, tampering)
		_, err := ledger.Verify(t.Context(), db)
		if fault, ok := errors.AsType[*ledger.Fault](err); !ok || !strings.Contains(fault.Detail, want) {
			t.Errorf("%s\ngot %v, want a fault that says %q", tampering, err, want)
		}
	}
}

func TestDatabaseGuardsTheLedgerByItself(t *testing.T) {
	db := smallJournal(t)
	for statement, constraint := range map[string]string{
		`UPDATE entries SET amount_minor = 1`: "append_only",
		`DELETE FROM entries`:                 "append_only",
		`TRUNCATE entries`:                    "append_only",
		`UPDATE postings SET key = key`:       "append_only",
		`DELETE FROM postings`:                "append_only",
		`TRUNCATE postings`:                   "append_only",
		`DELETE FROM journal_head`:            "append_only",
		`INSERT INTO entries VALUES (5, 7, 0, 7, 0, 0, 'bank:a:KRW'), (5, -7, 0, 0, 0, 1, 'bank:a:USD')`: "entries_balance",
		`INSERT INTO postings VALUES (5, 'sale', NULL, NULL, now(), '')`:                                 "postings_key_once",
		`INSERT INTO postings VALUES (5, 'again', 'hold', NULL, now(), '')`:                              "postings_release_once",
		`UPDATE balances SET held_minor = 71 WHERE account = 'merchant:m:KRW'`:                           "balances_no_overdraft",
	} {
		if _, err := db.Exec(t.Context(), statement); !database.Violates(err, constraint) {
			t.Errorf("%s\ngot %v, want a violation of %s", statement, err, constraint)
		}
	}
}
