package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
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
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tallyline/tallyline/internal/digest"
	"github.com/tallyline/tallyline/internal/retention"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/sandbox/manifest"
	"github.com/tallyline/tallyline/test/harness"
)

//go:embed stored.sql
var storePayments string

const (
	fewPayments, manyPayments = 1_000, 1_000_000
	loadsOfEachPage           = 41
)

// storedProduct is a `tallyline serve` with a database and a Temporal namespace of its own, and its callers' credentials.
type storedProduct struct {
	client.Client
	operator, participant   http.Header
	merchantKey, payerToken string
	serve                   *exec.Cmd
}

func (b *bench) compareStored(ctx context.Context) (err error) {
	pages, err := pagesToTime()
	if err != nil {
		return err
	}
	fmt.Println("\nStoring a thousand and a million payments, which takes a few minutes…")
	var products [2]*storedProduct
	for i, payments := range []int{fewPayments, manyPayments} {
		if products[i], err = b.startStored(ctx, payments); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, products[i].stop()) }()
	}
	return errors.Join(compareSizes(ctx, "Console pages", products, pages), compareSizes(ctx, "The API", products, b.apiRequests()))
}

func (b *bench) startStored(ctx context.Context, payments int) (*storedProduct, error) {
	name := "bench_stored_" + strconv.Itoa(payments)
	db, err := b.scratchDatabase(ctx, name)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	_, err = b.temporal.WorkflowService().RegisterNamespace(ctx,
		&workflowservice.RegisterNamespaceRequest{Namespace: name, WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour)})
	if err := errors.Join(err, b.store(ctx, db, payments)); err != nil {
		return nil, err
	}
	tallyline := func(args ...string) *exec.Cmd {
		command := b.sandbox.Tallyline(ctx, args...)
		command.Env, command.Stderr = append(command.Env, "TALLYLINE_DATABASE_URL="+db.Config().ConnString()), os.Stderr
		return command
	}
	var merchant manifest.Key
	printed, err := tallyline("admin", "replace-secret", "mer_1").Output()
	if err := errors.Join(err, json.Unmarshal(printed, &merchant)); err != nil {
		return nil, err
	}
	address := "127.0.0.1:" + strconv.Itoa(harness.FreePorts(ctx, 1))
	c := &storedProduct{BaseURL: "http://" + address, merchantKey: merchant.APIKey}
	c.serve = tallyline("serve", "--temporal-namespace", name, "--listen", address, "--log-level", "error")
	if err := c.serve.Start(); err != nil {
		return nil, err
	}
	if c.operator, err = c.logIn(ctx, b.sandbox.Operators[0]); err == nil {
		c.participant, err = c.logIn(ctx, b.sandbox.Participants[0].Login)
	}
	if err == nil {
		c.payerToken, err = c.Login(ctx, b.sandbox.Payer.Username, b.sandbox.Payer.Password)
	}
	if err != nil {
		return nil, errors.Join(err, c.stop())
	}
	return c, nil
}

func (c *storedProduct) logIn(ctx context.Context, user manifest.Login) (http.Header, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := until(ctx, func() (bool, error) {
		var ready struct{ Temporal bool }
		return c.Call(ctx, client.Request{Path: "/readyz"}, &ready) == nil && ready.Temporal, nil
	}); err != nil {
		return nil, err
	}
	response, err := c.Do(ctx, client.Form("/console/login", url.Values{"username": {user.Username}, "password": {user.Password}}))
	if err != nil {
		return nil, err
	}
	cookie, _, _ := strings.Cut(response.Header.Get("Set-Cookie"), ";")
	return http.Header{"Cookie": {cookie}}, nil
}

func (c *storedProduct) stop() error {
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
		for _, table := range []string{"principals", "institutions", "consents", "account_links", "mandates"} {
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
	if err := new(retention.Periods).Apply(ctx, db); err != nil {
		return err
	}
	_, err = db.Exec(ctx, `VACUUM ANALYZE`) // Autovacuum would have, over thirty days.
	return err
}
