package restore

import (
	"fmt"
	"testing"
	"time"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/payment"
	"github.com/tallyline/tallyline/internal/rulebook"
	"github.com/tallyline/tallyline/internal/transfer"
	"github.com/tallyline/tallyline/test/check"
)

func TestWhatAHeldMovementBecomes(t *testing.T) {
	now := time.Now()
	held := func(kind movement.Kind, step movement.Step, status movement.Status) movement.Movement {
		return movement.Movement{
			ID: "pi_1", Kind: kind, Owner: "shop", Amount: money.Amount{Minor: 100, Currency: "KRW"}, Status: status, Try: 1, Quarantined: true,
			Step: step, Institution: "aspen", ReservedAt: now, DueAt: now, ExpiresAt: now.Add(-time.Minute),
		}
	}
	debit, credit := held(movement.Payment, movement.Debit, movement.Processing), held(movement.Transfer, movement.Credit, movement.Processing)
	authorized, payout := held(movement.Payment, movement.Capture, movement.Authorized), held(movement.Payout, movement.Credit, movement.Processing)
	mandated := debit
	mandated.Mandate = "man_1"
	const fromBackup, fromPause = true, false
	for name, c := range map[string]struct {
		m          movement.Movement
		fromBackup bool
		line       Line
		want       string
	}{
		"a debit that may have been canceled":      {debit, fromBackup, Line{}, "FAILED debit NOT_EXECUTED"},
		"a payout that may have failed":            {payout, fromBackup, Line{}, "FAILED credit NOT_EXECUTED"},
		"a new debit":                              {debit, fromPause, Line{Institution: "aspen", Flow: 99}, "PROCESSING debit "},
		"a debit whose line was posted":            {debit, fromPause, Line{Institution: "aspen", Flow: 100, Merchant: "shop"}, "FAILED debit OUTCOME_FORGOTTEN"},
		"a line of another merchant":               {debit, fromPause, Line{Institution: "aspen", Flow: 100, Merchant: "other"}, "PROCESSING debit "},
		"a line in the other direction":            {debit, fromPause, Line{Institution: "aspen", Flow: -100}, "PROCESSING debit "},
		"a checkout paid at another bank":          {debit, fromBackup, Line{Institution: "birch", Flow: 100}, "FAILED debit OUTCOME_FORGOTTEN"},
		"a mandate's debit and another bank":       {mandated, fromPause, Line{Institution: "birch", Flow: 100}, "PROCESSING debit "},
		"a payout of another balance":              {payout, fromPause, Line{Institution: "aspen", Flow: -250, Merchant: "shop"}, "FAILED credit OUTCOME_FORGOTTEN"},
		"a payout and a transfer's booked leg":     {payout, fromPause, Line{Institution: "aspen", Flow: -250}, "PROCESSING credit "},
		"an authorization and such a leg":          {authorized, fromBackup, Line{Institution: "aspen", Flow: 60}, "AUTHORIZED capture "},
		"a credit that we owe":                     {credit, fromBackup, Line{}, "PROCESSING credit , with time"},
		"a credit that may have been returned":     {credit, fromBackup, Line{Institution: "birch", Flow: -100}, "FAILED credit OUTCOME_FORGOTTEN"},
		"an authorization":                         {authorized, fromBackup, Line{Institution: "aspen", Flow: 101}, "AUTHORIZED capture "},
		"an authorization that was partly claimed": {authorized, fromBackup, Line{Institution: "aspen", Flow: 60, Merchant: "shop"}, "PROCESSING void OUTCOME_FORGOTTEN, with time"},
	} {
		c.line.Currency = "KRW"
		after := released(c.m, c.fromBackup, []Line{c.line}, now)
		got := fmt.Sprint(after.Status, " ", after.Step, " ", after.Failure, map[bool]string{true: ", with time"}[after.ExpiresAt.After(now)])
		check.Equal(t, name, got, c.want)
		check.Equal(t, name+" is held", after.Held(), false)
		_, err := movement.Advance(rulebook.New(payment.Rules{}, transfer.Rules{})[c.m.Kind], c.m, after, now)
		check.NoError(t, err)
	}
}
