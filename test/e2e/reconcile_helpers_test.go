package e2e

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/harness"
	"github.com/tallyline/tallyline/test/pgtest"
)

// ownBank is a simulated bank, and a merchant, that no other test touches: reconciliation judges all of a bank's day.
type ownBank struct {
	*bank.Bank
	institution string
	shop        merchant
	operator    client.Client
	day         string
}

// newOwnBank copies one of the sandbox's banks. Its day ends at cutOff, a whole minute; zero is twelve hours from now.
func newOwnBank(t *testing.T, like string, cutOff time.Time, flags ...string) ownBank {
	t.Helper()
	cutOff = cmp.Or(cutOff, time.Now().Add(12*time.Hour).Truncate(time.Minute)).UTC()
	date := cutOff.Add(-time.Minute).Truncate(24 * time.Hour)
	clock := cutOff.Sub(date)
	b := ownBank{institution: like + "-" + strings.ToLower(client.NewID()[:8]), operator: admin(t), day: date.Format(time.DateOnly)}
	profile := bank.Profiles[slices.IndexFunc(bank.Profiles, func(p bank.Profile) bool { return p.ID == like })]
	var err error
	b.Bank, err = bank.Open(t.TempDir(), bank.Config{
		Profile: profile, Address: "127.0.0.1:" + strconv.Itoa(harness.FreePorts(t.Context(), 1)), Zone: time.FixedZone("", int((24*time.Hour - clock).Seconds())),
		ClientSecret: client.NewID(), WebhookSecret: "whsec_" + base64.StdEncoding.EncodeToString([]byte(client.NewID())),
		CallbackURL: box.APIURL + "/pay/link-callback", WebhookURL: box.APIURL + "/v1/bank-webhooks/" + b.institution,
	})
	check.NoError(t, err)
	t.Cleanup(func() { check.NoError(t, b.Close()) })
	b.tallyline(t, append([]string{
		"admin", "set-institution", b.institution, "--name", "Zz " + b.institution, "--base-url", b.URL(), "--client-secret", b.ClientSecret,
		"--webhook-secret", b.WebhookSecret, "--request-ttl", "8s", "--statement-format", profile.StatementFormat,
	}, flags...)...)
	b.configure(t, object{
		"calendar": object{"cut_off": fmt.Sprintf("%02d:%02d", int(clock.Hours()), int(clock.Minutes())%60)}, "first_day": b.day,
		"layout": json.RawMessage(profile.StatementLayout), "carry_over_seconds": 0, "fetch_delay_seconds": 0,
	})
	b.shop = newMerchant(t, object{"fee_fixed_minor": 10})
	return b
}

func (b ownBank) tallyline(t *testing.T, args ...string) []byte {
	t.Helper()
	command := box.Tallyline(t.Context(), args...)
	var complaint strings.Builder
	command.Stderr = &complaint
	output, err := command.Output()
	check.Equal(t, complaint.String(), err, nil)
	return output
}

func (b ownBank) configure(t *testing.T, settings object) {
	t.Helper()
	call[object](t, b.operator, posting("/v1/institutions/"+b.institution+"/reconciliation", settings))
}

// booked is a movement with the reference of its request.
type booked struct {
	client.Movement
	reference string
}

func (b ownBank) withReference(t *testing.T, movementID, status string) booked {
	t.Helper()
	return booked{await(t, b.shop.Client, movementID, status), pgtest.Value[string](t, db, `SELECT reference FROM attempts WHERE movement_id = $1`, movementID)}
}

func (b ownBank) sell(t *testing.T, account string, amount int64, status string) booked {
	t.Helper()
	if b.shop.links[account] == "" {
		linkID, err := b.shop.payer.Link(t.Context(), b.institution, account)
		check.NoError(t, err)
		b.shop.links[account] = linkID
		call[object](t, b.shop.payer.Client, posting("/v1/mandates", object{"account_link_id": linkID, "merchant_id": b.shop.ID, "max_amount_minor": 999_999}))
	}
	return b.withReference(t, move(t, b.shop.Client, "payment-intents", b.shop.order(t, account, amount)).ID, status)
}

func (b ownBank) plant(t *testing.T, faults bank.StatementFaults) {
	t.Helper()
	check.NoError(t, b.SetStatementFaults(b.day, faults))
}

type proof struct {
	Currency    string
	Holds       bool
	Collected   int64  `json:"collected_minor"`
	Returned    int64  `json:"returned_minor"`
	Adjusted    int64  `json:"adjusted_minor"`
	Closing     int64  `json:"closing_minor"`
	Explained   int64  `json:"explained_minor"`
	Unexplained *int64 `json:"unexplained_minor"`
}

type reconciliation struct {
	ID, Status, Problem string
	Differences         map[string]int `json:"open_differences"`
	CarriedOver         int            `json:"carried_over"`
	Proofs              []proof
	Verification        *struct{ Fault string } `json:"ledger_verification"`
	Statements          []struct {
		ID, SHA256 string
		Standing   bool
	}
}

func (r reconciliation) won(t *testing.T) proof {
	t.Helper()
	won := r.Proofs[slices.IndexFunc(r.Proofs, func(p proof) bool { return p.Currency == "KRW" })]
	check.Equal(t, fmt.Sprintf("the proof holds, against the bank's balance: %+v", won), won.Holds && won.Unexplained != nil, true)
	return won
}

func (b ownBank) start(t *testing.T, day string) string {
	t.Helper()
	return call[reconciliation](t, b.operator, posting("/v1/reconciliations", object{"institution": b.institution, "day": day})).ID
}

func (b ownBank) awaitRun(t *testing.T, day, status string) (r reconciliation) {
	t.Helper()
	check.Eventually(t, 2*patience, day+" to be "+status, func() bool {
		response := send(t, b.operator, client.Request{Path: "/v1/reconciliations/rec_" + b.institution + "_" + day})
		if response.Status == http.StatusOK {
			r = decode[reconciliation](t, response)
		}
		return r.Status == status
	})
	return r
}

// reconcile runs the day so far.
func (b ownBank) reconcile(t *testing.T) reconciliation {
	t.Helper()
	b.start(t, b.day)
	return b.awaitRun(t, b.day, "PARTIAL")
}

type reviewItem struct {
	ID, Status, Reason, Reference string
	Version                       int   `json:"status_version"`
	Amount                        int64 `json:"amount_minor"`
	Held                          int64 `json:"held_minor"`
}

func itemsOf(t *testing.T, filter string) []reviewItem {
	t.Helper()
	return get[client.List[reviewItem]](t, admin(t), "/v1/review-items?limit=500&"+filter).Data
}

// open returns the bank's open items by their references.
func (b ownBank) open(t *testing.T) map[string]reviewItem {
	t.Helper()
	items := map[string]reviewItem{}
	for _, item := range itemsOf(t, "institution="+b.institution) {
		check.Equal(t, "another item about "+item.Reference, items[item.Reference], reviewItem{})
		items[item.Reference] = item
	}
	return items
}

// expectOpen takes each item's reason, amount and hold.
func (b ownBank) expectOpen(t *testing.T, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	for reference, item := range b.open(t) {
		got[reference] = fmt.Sprint(item.Reason, " ", item.Amount, " ", item.Held)
	}
	check.Equal(t, "open items", fmt.Sprint(got), fmt.Sprint(want))
}

type resolved struct {
	ID, Status string
	Effects    []struct {
		Problem   string
		Repayment string `json:"repayment_id"`
		Entries   []struct {
			Account string
			Amount  int64 `json:"amount_minor"`
		}
	}
}

func resolution(request object, items ...reviewItem) client.Request {
	seen := []object{}
	for _, item := range items {
		seen = append(seen, object{"id": item.ID, "status_version": item.Version})
	}
	request["items"], request["note"] = seen, cmp.Or(request["note"], any("The bank's desk has confirmed it."))
	return posting("/v1/resolutions", request)
}

func secondAdmin(t *testing.T) client.Client {
	t.Helper()
	return login(t, box.Operators[1].Username, box.Operators[1].Password)
}

// resolve has one operator propose, and another approve.
func resolve(t *testing.T, request object, items ...reviewItem) resolved {
	t.Helper()
	proposed := call[resolved](t, admin(t), resolution(request, items...))
	applied := call[resolved](t, secondAdmin(t), posting("/v1/resolutions/"+proposed.ID+"/approve", nil))
	check.Equal(t, "status and problem", applied.Status+applied.Effects[0].Problem, "APPLIED")
	return applied
}

func (m merchant) expectAvailable(t *testing.T, available, underReview int64) {
	t.Helper()
	type balance struct {
		Available   int64 `json:"available_minor"`
		UnderReview int64 `json:"under_review_minor"`
	}
	check.Equal(t, "balance", get[client.List[balance]](t, m.Client, "/v1/balance").Data[0], balance{available, underReview})
}
