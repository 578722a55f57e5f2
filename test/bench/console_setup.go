package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/digest"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/sandbox/manifest"
	"github.com/tallyline/tallyline/test/harness"
)

//go:embed console.sql
var storePayments string

// storedConsole is a `tallyline serve` on a database of its own, with two users logged in. It has no
// worker, which would set about the made-up payments.
type storedConsole struct {
	client.Client
	operator, participant http.Header
	serve                 *exec.Cmd
}

func (b *bench) startConsole(ctx context.Context, payments int) (*storedConsole, error) {
	db, err := b.scratchDatabase(ctx, "bench_console_"+strconv.Itoa(payments))
	if err != nil {
		return nil, err
	}
	defer db.Close()
	if err := b.store(ctx, db, payments); err != nil {
		return nil, err
	}
	address := "127.0.0.1:" + strconv.Itoa(harness.FreePorts(ctx, 1))
	c := &storedConsole{Client: client.Client{BaseURL: "http://" + address}}
	c.serve = b.sandbox.Tallyline(ctx, "serve", "--role", "api", "--listen", address, "--log-level", "error")
	c.serve.Env, c.serve.Stderr = append(c.serve.Env, "TALLYLINE_DATABASE_URL="+db.Config().ConnString()), os.Stderr
	if err := c.serve.Start(); err != nil {
		return nil, err
	}
	if c.operator, err = c.logIn(ctx, b.sandbox.Operators[0]); err == nil {
		c.participant, err = c.logIn(ctx, b.sandbox.Participants[0].Login)
	}
	if err != nil {
		return nil, errors.Join(err, c.stop())
	}
	return c, nil
}

func (c *storedConsole) logIn(ctx context.Context, user manifest.Login) (http.Header, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := until(ctx, func() (bool, error) { return c.Call(ctx, client.Request{Path: "/healthz"}, nil) == nil, nil }); err != nil {
		return nil, err
	}
	response, err := c.Do(ctx, client.Form("/console/login", url.Values{"username": {user.Username}, "password": {user.Password}}))
	if err != nil {
		return nil, err
	}
	cookie, _, _ := strings.Cut(response.Header.Get("Set-Cookie"), ";")
	return http.Header{"Cookie": {cookie}}, nil
}

func (c *storedConsole) stop() error {
	return errors.Join(c.serve.Process.Signal(syscall.SIGTERM), c.serve.Wait())
}

// store writes the rows by SQL, because the API would take two hours. The digest is the product's own work.
func (b *bench) store(ctx context.Context, db *pgxpool.Pool, payments int) error {
	product, err := pgx.Connect(ctx, b.sandbox.DatabaseURL)
	if err != nil {
		return err
	}
	defer product.Close(ctx)
	err = pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		for _, table := range []string{"principals", "institutions", "consents", "account_links"} {
			var rows bytes.Buffer
			if _, err := product.PgConn().CopyTo(ctx, &rows, "COPY "+table+" TO STDOUT"); err != nil {
				return err
			}
			if _, err := tx.Conn().PgConn().CopyFrom(ctx, &rows, "COPY "+table+" FROM STDIN"); err != nil {
				return err
			}
		}
		_, err := tx.Exec(ctx, strings.ReplaceAll(storePayments, ":payments", strconv.Itoa(payments)))
		return err
	})
	began, summaries := time.Now(), digest.Digest{DB: db}
	// A step that leaves less than a stride says that there is no more, so one further step takes that in.
	for more, last := true, false; err == nil && !last; {
		last = !more
		more, err = summaries.Step(ctx)
	}
	if err != nil {
		return err
	}
	fmt.Printf("  The digest took in %d payments in %.1f s\n", payments, time.Since(began).Seconds())
	if err := summaries.ForgetOldPeriods(ctx); err != nil {
		return err
	}
	_, err = db.Exec(ctx, `VACUUM ANALYZE`) // Autovacuum would have, over thirty days.
	return err
}
