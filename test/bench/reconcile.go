package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/sandbox/client"
)

// One in plantedEvery lines is left out, and another has the wrong amount.
const plantedEvery = 10_000

// compareReconciliation times whole days, from the start of the upload until the run is RECONCILED.
func (b *bench) compareReconciliation(ctx context.Context) error {
	db, err := pgx.Connect(ctx, b.sandbox.DatabaseURL)
	if err != nil {
		return err
	}
	defer db.Close(ctx)
	fmt.Printf("\n%-30s %10s %12s %7s %10s %28s\n", "Reconciliation, a CSV of", "baseline s", "reconciled s", "ratio", "serve MB", "payments meanwhile, p99 ms")
	for i, lines := range []int{1_000_000, 4_000_000} {
		day := time.Now().UTC().AddDate(0, 0, -10-i).Format(time.DateOnly)
		file, err := storeDay(ctx, db, day, lines)
		if err != nil {
			return err
		}
		baseline, _, err := b.whilePaying(ctx, func() error { return copyAndJoin(ctx, db, day, file, lines) })
		if err != nil {
			return err
		}
		peak, err := b.watchMemory()
		if err != nil {
			return err
		}
		took, payments, err := b.whilePaying(ctx, func() error { return b.reconcileDay(ctx, day, file, lines) })
		if err != nil {
			return err
		}
		fmt.Printf("  %-28s %10.2f %12.2f %6.2f× %10d %21d, %5.0f\n", strconv.Itoa(lines)+" lines",
			baseline.Seconds(), took.Seconds(), took.Seconds()/baseline.Seconds(), peak(), len(payments.times), payments.milliseconds(99))
	}
	const lines = 1_000_000
	day := time.Now().UTC().AddDate(0, 0, -12).Format(time.DateOnly)
	file, err := storeDay(ctx, db, day, lines)
	if err != nil {
		return err
	}
	return b.compareLedgerWhileReconciling(ctx, func() error { return b.reconcileDay(ctx, day, file, lines) })
}

// storeDay writes a day's executed requests by SQL, because the API would take hours, and returns their
// statement. They have no movements and no postings: matching reads neither.
func storeDay(ctx context.Context, db *pgx.Conn, day string, lines int) ([]byte, error) {
	_, err := db.Exec(ctx, fmt.Sprintf(`
		INSERT INTO attempts (movement_id, try, step, round, institution_id, reference, amount_minor, currency, state, sends, sender,
			resent, disputed, opened_at, expires_at, expiry_binds, executed_at)
		SELECT 'bench_' || reference, 1, 'debit', 0, 'aspen', reference, 1000 + n %% 90001, 'KRW', 'EXECUTED', 1, reference, false, false, at, at, true, at
		FROM generate_series(0, %[2]d - 1) n, LATERAL (SELECT '%[1]sT01:00Z'::timestamptz + n / 20 * (interval '22 hours' * 20 / %[2]d)) times (at),
		     upper(to_hex((extract(epoch FROM at) * 1000)::bigint) || left(md5(n::text), 15)) reference`, day, lines))
	if err != nil {
		return nil, err
	}
	if _, err := db.Exec(ctx, `VACUUM ANALYZE attempts`); err != nil {
		return nil, err
	}
	var file bytes.Buffer
	_, err = db.PgConn().CopyTo(ctx, &file, fmt.Sprintf(`COPY (
		SELECT reference, '%s' AS date, amount_minor + (n %% %d = 1)::integer AS amount, currency
		FROM (SELECT *, row_number() OVER () AS n FROM attempts WHERE %s) a WHERE n %% %[2]d <> 0) TO STDOUT (FORMAT csv, HEADER)`, day, plantedEvery, ofDay(day)))
	if err == nil {
		_, err = db.Exec(ctx, `CHECKPOINT`) // So that neither side pays for the writing of these rows.
	}
	return file.Bytes(), err
}

func ofDay(day string) string {
	return fmt.Sprintf(`institution_id = 'aspen' AND executed_at >= '%sT00:00Z' AND executed_at < '%[1]sT24:00Z'`, day)
}

// copyAndJoin is the baseline: a table without an index, and the plan that PostgreSQL likes best.
func copyAndJoin(ctx context.Context, db *pgx.Conn, day string, file []byte, lines int) error {
	table := pgx.Identifier{"bench_lines_" + day}.Sanitize()
	if _, err := db.Exec(ctx, `CREATE TABLE `+table+` (reference text COLLATE "C", date date, amount bigint, currency text)`); err != nil {
		return err
	}
	if _, err := db.PgConn().CopyFrom(ctx, bytes.NewReader(file), `COPY `+table+` FROM STDIN (FORMAT csv, HEADER)`); err != nil {
		return err
	}
	var differences int
	err := db.QueryRow(ctx, `
		SELECT count(*) FROM `+table+` l FULL JOIN (SELECT reference, amount_minor, currency FROM attempts WHERE `+ofDay(day)+`) a USING (reference)
		WHERE (l.amount, l.currency) IS DISTINCT FROM (a.amount_minor, a.currency)`).Scan(&differences)
	if err == nil && differences != 2*lines/plantedEvery {
		err = fmt.Errorf("the baseline found %d differences", differences)
	}
	return err
}

func (b *bench) reconcileDay(ctx context.Context, day string, file []byte, lines int) error {
	operator, err := b.operator(ctx)
	if err == nil {
		err = operator.Call(ctx, client.Request{Method: http.MethodPost, Path: "/v1/institutions/aspen/statements", Body: file}, nil)
	}
	if err != nil {
		return err
	}
	var run struct {
		Status, Problem string
		Differences     map[string]int `json:"open_differences"`
	}
	err = until(ctx, func() (bool, error) {
		err := operator.Call(ctx, client.Request{Path: "/v1/reconciliations/rec_aspen_" + day}, &run)
		return run.Status != "RUNNING", err
	})
	if planted := lines / plantedEvery; err == nil && fmt.Sprint(run.Differences) != fmt.Sprint(map[string]int{"AMOUNT_DIFFERS": planted, "INTERNAL_ONLY": planted}) {
		err = fmt.Errorf("the run ended as %+v", run)
	}
	return err
}

// whilePaying times some work beside twenty payments a second, and fails if any of those does.
func (b *bench) whilePaying(ctx context.Context, work func() error) (took time.Duration, payments measurement, err error) {
	done, paid := make(chan struct{}), make(chan error, 1)
	go func() {
		for tick := time.Tick(50 * time.Millisecond); ; {
			began := time.Now()
			m, err := b.sandbox.Merchant(0).Pay(ctx, client.PaymentRequest{
				MerchantID: b.sandbox.Merchants[0].ID, OrderRef: rand.Text(), AccountLinkID: b.sandbox.Accounts["ok"].LinkID, AmountMinor: 1000, Currency: "KRW",
			})
			if payments.times = append(payments.times, time.Since(began)); err != nil || m.Status != "SUCCEEDED" {
				paid <- errors.Join(err, fmt.Errorf("a payment was answered with %q", m.Status))
				return
			}
			select {
			case <-done:
				paid <- nil
				return
			case <-tick:
			}
		}
	}()
	began := time.Now()
	err = work()
	took = time.Since(began)
	close(done)
	err = errors.Join(err, <-paid)
	return took, payments, err
}
