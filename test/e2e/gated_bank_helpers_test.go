package e2e

import (
	"encoding/base64"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
)

// gatedBank is an ownBank behind a gate, with all the capabilities of the bank that it copies.
type gatedBank struct {
	ownBank
	gate    *gate
	control client.Client
	heard   *inbox
}

var gatedBanks atomic.Int64

func newGatedBank(t *testing.T, operator client.Client, like string) gatedBank {
	t.Helper()
	profile := bank.Profiles[slices.IndexFunc(bank.Profiles, func(p bank.Profile) bool { return p.ID == like })]
	b := gatedBank{institution: "gated-" + strings.ToLower(client.NewID()[:8]), operator: operator, heard: &inbox{}}
	// Its day ends in twelve hours.
	cutOff := time.Now().UTC().Add(12 * time.Hour).Truncate(time.Hour).Add(time.Minute)
	b.day = cutOff.Format(time.DateOnly)

	address := "127.0.0.1:" + strconv.Itoa(box.Port+150+int(gatedBanks.Add(1)%49)) // The sandbox leaves these of its ports unused.
	b.gate = newGate("http://" + address)
	var err error
	b.Bank, err = bank.Open(t.TempDir(), bank.Config{
		Profile: profile, Address: address, Today: time.Now, Zone: time.FixedZone("", 24*3600-cutOff.Hour()*3600-60), ClientSecret: client.NewID(),
		CallbackURL: box.APIURL + "/pay/link-callback", WebhookURL: b.gate.URL + "/v1/bank-webhooks/" + b.institution,
		WebhookSecret: "whsec_" + base64.StdEncoding.EncodeToString([]byte(client.NewID())),
	})
	check.NoError(t, err)
	b.Address = b.gate.Listener.Addr().String() // It names itself to payers, and in its OAuth answers.
	control := httptest.NewServer(bank.Control([]*bank.Bank{b.Bank}))
	b.control.BaseURL = control.URL
	t.Cleanup(func() { control.Close(); b.gate.Close(); check.NoError(t, b.Close()) })

	flags := []string{"--webhook-secret", b.WebhookSecret, "--enforces-expiry", "--authorizes", "--statement-format", profile.StatementFormat}
	if profile.KFTC {
		flags = []string{
			"--protocol", "KFTC_OPEN_BANKING", "--kftc-code", bank.KFTCCode, "--kftc-name", "Tallyline", "--kftc-account", bank.KFTCAccount, "--kftc-pass-phrase", b.ClientSecret,
		}
	} else if profile.Deduplicates {
		flags = append(flags, "--deduplicates-for", "24h")
	}
	b.tallyline(t, append([]string{"admin", "set-institution", b.institution, "--name", "Zz " + b.institution, "--base-url", b.gate.URL, "--client-secret", b.ClientSecret}, flags...)...)
	call[object](t, operator, posting("/v1/institutions/"+b.institution+"/settings", object{"timeout_ms": 15_000, "concurrency": 256, "connections": 768, "maintenance": []object{}}))
	b.configure(t, object{"calendar": object{"cut_off": cutOff.Format("15:04")}, "first_day": b.day, "carry_over_seconds": 0, "after_outage_seconds": 86400})

	b.shop = merchant{
		createCaller(t, operator, "merchant", object{"requests_per_second": 10_000}),
		createCaller(t, operator, "payer", object{"requests_per_second": 10_000}),
		map[string]string{},
	}
	receiver, err := b.shop.Receive(t.Context(), b.heard.add)
	check.NoError(t, err)
	t.Cleanup(func() { check.NoError(t, receiver.Close(t.Context())) })
	return b
}

// link links accounts, each with a mandate for the bank's merchant.
func (b gatedBank) link(t *testing.T, accounts ...string) {
	t.Helper()
	for _, account := range accounts {
		linkID, err := b.shop.payer.Link(t.Context(), b.institution, account)
		check.NoError(t, err)
		b.shop.links[account] = linkID
		call[object](t, b.shop.payer.Client, posting("/v1/mandates", object{"account_link_id": linkID, "merchant_id": b.shop.ID, "max_amount_minor": 999_999}))
	}
}

func (b gatedBank) account(name string) object {
	return object{"institution": b.institution, "account_number": box.Accounts[name].AccountNumber}
}

// lines spells out what the bank has booked of an amount on an account: "-" for each debit, and "+" for each credit.
func (b gatedBank) lines(t *testing.T, account string, amount int64) (signs string) {
	t.Helper()
	for _, line := range get[bank.Statement](t, b.control, "/control/accounts/"+account).Movements {
		signs += map[int64]string{-amount: "-", amount: "+"}[line.AmountMinor]
	}
	return signs
}
