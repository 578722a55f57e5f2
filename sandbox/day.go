package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/sandbox/manifest"
)

// DayOptions are the flags of the command that fills a running sandbox.
type DayOptions struct {
	Data   string        `default:".sandbox" type:"path" placeholder:"DIR" help:"The running sandbox's data."`
	Orders int           `default:"400" help:"How many orders the shops take."`
	Over   time.Duration `default:"40s" help:"How long the day takes. The API dates everything itself, so a longer day gives fuller charts."`
}

// day plays a day of business through the API alone, with callers of its own.
type day struct {
	DayOptions
	manifest.Manifest
	// run keeps this day's order references apart from another's.
	run      string
	operator client.Client
	shops    []dayShop
	payers   []dayPayer
}

type object = map[string]any

// Run returns once every request of the day has been answered. Some movements stay open, as on any day.
func (o DayOptions) Run(ctx context.Context) (err error) {
	d := &day{DayOptions: o, run: strings.ToUpper(rand.Text()[:3])}
	if o.Orders < 1 || o.Over < 0 {
		return errors.New("--orders must be above zero, and --over not below")
	}
	if d.Manifest, err = manifest.Read(o.Data); err != nil {
		return fmt.Errorf("no sandbox is running in %s (start one with `make dev` or `tallyline-sandbox`): %w", o.Data, err)
	}
	err = runSteps(ctx, []step{
		{"Opening three shops, and linking their customers' accounts", d.open},
		{"Planting mistakes in two banks' statements", d.plant},
		{fmt.Sprintf("Taking %d orders over %s, while one bank slows down and another loses replies", o.Orders, o.Over), d.trade},
		{"Settling between the participant banks", d.settle},
		{"Having a bank contradict itself", d.contradict},
		{"Paying the shops out", d.payOut},
		{"Reconciling the day so far", d.reconcile},
	})
	if err == nil && ctx.Err() == nil {
		fmt.Printf("The day is done. See it at %s (log in as %s with %s).\n", d.ConsoleURL, d.Operators[0].Username, d.Operators[0].Password)
	}
	return err
}

func (d *day) as(token string) client.Client {
	return client.Client{BaseURL: d.APIURL, Token: token}
}

func post(ctx context.Context, caller client.Client, path string, body, result any) error {
	return caller.Call(ctx, client.Request{Method: http.MethodPost, Path: path, Body: body, IdempotencyKey: rand.Text()}, result)
}

// spells are the banks' bad times, as shares of the day.
var spells = []struct {
	institution string
	from, until float64
	faults      bank.Faults
}{
	{"birch", 0.30, 0.42, bank.Faults{LatencyMS: 600, ErrorRate: 0.25}},
	{"cedar", 0.62, 0.74, bank.Faults{DropReplyRate: 0.6}},
}

func (d *day) trade(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(64)
	began := time.Now()
	reach := func(share float64) bool {
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(began.Add(time.Duration(share * float64(d.Over))))):
		}
		return ctx.Err() == nil
	}
	for _, spell := range spells {
		group.Go(func() error {
			if !reach(spell.from) {
				return nil
			}
			err := d.afflict(ctx, spell.institution, spell.faults)
			reach(spell.until)
			return errors.Join(err, d.afflict(ctx, spell.institution, bank.Faults{}))
		})
	}
	for n := 0; n < d.Orders && reach(rush(float64(n)/float64(d.Orders))); n++ {
		group.Go(func() error { return d.order(ctx, n) })
	}
	return group.Wait()
}

// rush returns when a share of the orders has come in: slowly at first and last, and fastest around lunch and in the evening.
func rush(share float64) float64 {
	return share + 0.06*math.Sin(2*math.Pi*share) + 0.035*math.Sin(4*math.Pi*share)
}

// afflict outlives an interrupt, so that no bank is left sick.
func (d *day) afflict(ctx context.Context, institution string, faults bank.Faults) error {
	return client.Client{BaseURL: d.BankURL}.Call(context.WithoutCancel(ctx),
		client.Request{Method: http.MethodPut, Path: "/control/institutions/" + institution, Body: faults}, nil)
}

func (d *day) payOut(ctx context.Context) error {
	for _, shop := range d.shops {
		if err := unlessConflict(post(ctx, shop.Client, "/v1/payouts", object{"currency": "KRW"}, nil)); err != nil {
			return err
		}
	}
	return nil
}

// unlessConflict lets a shop take no for an answer, as when its balance does not cover a refund yet.
func unlessConflict(err error) error {
	if refused, ok := errors.AsType[*client.Response](err); ok && refused.Status == http.StatusConflict {
		return nil
	}
	return err
}

func poll(ctx context.Context, awaited string, done func() (bool, error)) error {
	for deadline := time.Now().Add(time.Minute); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if ok, err := done(); ok || err != nil {
			return err
		}
	}
	return fmt.Errorf("waited a minute for %s", awaited)
}
