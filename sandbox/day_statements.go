package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
)

// plant gives Aspen's statement one difference of each kind, and Birch's a charge, which a rule books.
func (d *day) plant(ctx context.Context) (err error) {
	var references [4]string
	for i, won := range []int64{42_300, 18_900, 27_000, 55_400} {
		if references[i], err = d.sell(ctx, "ok", fmt.Sprint("A", i+1), won); err != nil {
			return err
		}
	}
	for institution, faults := range map[string]bank.StatementFaults{
		"aspen": {
			Omit: references[:1], AmountsMinor: map[string]int64{references[1]: 19_800}, Duplicate: references[2:3], Reversed: references[3:],
			Extra: []bank.ExtraLine{{Reference: "COUNTER-" + d.run, AmountMinor: 150_000, Currency: "KRW"}},
		},
		"birch": {Extra: []bank.ExtraLine{{Reference: "FEE-" + d.run, AmountMinor: -3300, Currency: "KRW", Kind: bank.Charge}}},
	} {
		path := "/control/institutions/" + institution + "/statements/" + time.Now().UTC().Format(time.DateOnly) + "/faults"
		err = errors.Join(err, client.Client{BaseURL: d.BankURL}.Call(ctx, client.Request{Method: http.MethodPut, Path: path, Body: faults}, nil))
	}
	return err
}

// reconcile leaves Cedar out, so that its UNKNOWN payments are there to try the console on.
func (d *day) reconcile(ctx context.Context) error {
	for _, institution := range []string{"aspen", "birch"} {
		var run struct{ ID, Status string }
		if err := post(ctx, d.operator, "/v1/reconciliations", object{"institution": institution}, &run); err != nil {
			return err
		}
		err := poll(ctx, "the statement of "+institution, func() (bool, error) {
			err := d.operator.Call(ctx, client.Request{Path: "/v1/reconciliations/" + run.ID}, &run)
			return run.Status != "RUNNING", err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
