package provider_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/secret"
	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/harness"
)

var seoul = time.FixedZone("KST", 9*3600)

// simulated gives each protocol a bank, an account with money and one without.
var simulated = map[provider.Protocol]struct{ bank, funded, empty string }{
	provider.Generic: {"aspen", "ok", "insufficient_funds"},
	provider.KFTC:    {"KFTC_OPEN_BANKING", "kftc_ok", "kftc_insufficient_funds"},
}

// subject is a connector with its simulated bank.
type subject struct {
	*provider.Bank
	t         *testing.T
	simulator *bank.Bank
}

func connect(t *testing.T, protocol provider.Protocol, today func() time.Time) subject {
	return connectTo(t, simulated[protocol].bank, protocol, bank.Config{Today: today})
}

func connectTo(t *testing.T, bankID string, protocol provider.Protocol, config bank.Config) subject {
	config.Profile = bank.Profiles[slices.IndexFunc(bank.Profiles, func(p bank.Profile) bool { return p.ID == bankID })]
	config.ClientSecret, config.CallbackURL = "secret", "http://127.0.0.1:1/callback"
	config.Address = fmt.Sprint("127.0.0.1:", harness.FreePorts(t.Context(), 1))
	simulator, err := bank.Open(t.TempDir(), config)
	check.NoError(t, err)
	t.Cleanup(func() { check.NoError(t, simulator.Close()) })
	return subject{provider.NewBank(provider.Institution{
		ID: "bank", Protocol: protocol, BaseURL: simulator.URL(), ClientID: "tallyline", Settings: provider.DefaultSettings(protocol),
		Capabilities: provider.Capabilities{StatementFormat: config.StatementFormat},
		Secrets: provider.Secrets{Client: "secret", KFTC: provider.KFTCContract{
			Code: bank.KFTCCode, Name: "Tallyline", Account: bank.KFTCAccount, PassPhrase: "secret", ConsentDays: 365,
			Declines: map[string]movement.FailureCode{"412": movement.AccountNotFound},
		}},
	}), t, simulator}
}

// link goes through the bank's consent page.
func (s subject) link(account string) (provider.Tokens, provider.Account) {
	authorization := provider.Authorization{
		CallbackURL: s.simulator.CallbackURL, State: secret.Text(strings.Repeat("s", 32)), Verifier: secret.Text(strings.Repeat("v", 43)), Scopes: client.AllScopes,
	}
	response, err := client.Client{}.Do(s.t.Context(), client.Form(s.AuthorizationURL(authorization), url.Values{"account": {account}, "scope": client.AllScopes}))
	check.NoError(s.t, err)
	check.Equal(s.t, "consent page", response.Status, http.StatusSeeOther)
	callback, err := url.Parse(response.Header.Get("Location"))
	check.NoError(s.t, err)
	check.Equal(s.t, "issuer", callback.Query().Get("iss"), s.Issuer())
	tokens, err := s.Exchange(s.t.Context(), authorization, secret.Text(callback.Query().Get("code")))
	check.NoError(s.t, err)
	consent, err := s.Consent(s.t.Context(), tokens)
	check.NoError(s.t, err)
	return tokens, consent.Accounts[0]
}

func (s subject) open(step movement.Step, minor money.Minor, at time.Time) movement.Attempt {
	return movement.Attempt{
		Step: step, Institution: s.ID, Reference: s.NewReference(), Amount: money.Amount{Minor: minor, Currency: "KRW"},
		Sends: 1, OpenedAt: at, ExpiresAt: time.Now().Add(time.Minute),
	}
}

func (s subject) history(tokens provider.Tokens, account provider.Account) (amounts []money.Minor) {
	for request := (page.Request{Limit: 7}); ; {
		lines, err := s.Transactions(s.t.Context(), tokens.Access, account.ID, request)
		check.NoError(s.t, err)
		for _, line := range lines.Data {
			amounts = append(amounts, line.AmountMinor)
		}
		if lines.NextCursor == nil {
			return amounts
		}
		request.Cursor = *lines.NextCursor
	}
}

func TestEveryConnectorConforms(t *testing.T) {
	for protocol, accounts := range simulated {
		t.Run(string(protocol), func(t *testing.T) {
			s, ctx := connect(t, protocol, time.Now), t.Context()
			tokens, account := s.link(accounts.funded)
			tokens, err := s.Refresh(ctx, tokens.Refresh)
			check.NoError(t, err)
			payer := provider.Party{AccountNumber: account.Number, Token: tokens.Access}
			payee := secret.Text(bank.Accounts[slices.IndexFunc(bank.Accounts, func(a bank.Account) bool { return a.Name == accounts.funded })].Number)
			before, err := s.Balance(ctx, tokens.Access, account.ID)
			check.NoError(t, err)

			var booked []money.Minor
			var net money.Minor
			for step, party := range map[movement.Step]provider.Party{movement.Debit: payer, movement.Return: payer, movement.Credit: {AccountNumber: payee}} {
				for minor := money.Minor(1); minor <= 10; minor++ {
					request := s.open(step, minor, time.Now())
					check.Equal(t, "before the send", s.Query(ctx, request).Outcome, movement.NoRecord)
					for _, evidence := range []movement.Evidence{s.Send(ctx, request, party), s.Query(ctx, request)} {
						check.Equal(t, fmt.Sprint(step, evidence.Detail), evidence.Outcome, movement.Executed)
						check.Equal(t, "amount", evidence.Amount, request.Amount)
						check.Equal(t, "reference", evidence.Echo, request.Reference)
					}
					signed := map[bool]money.Minor{true: -minor, false: minor}[step == movement.Debit]
					booked, net = slices.Insert(booked, 0, signed), net+signed
				}
			}
			after, err := s.Balance(ctx, tokens.Access, account.ID)
			check.NoError(t, err)
			check.Equal(t, "balance", after, before+net)
			check.Equal(t, "history", fmt.Sprint(s.history(tokens, account)), fmt.Sprint(booked))

			for number, want := range map[secret.Text]bool{payee: true, "0979999999999": false} {
				holder, err := s.Holder(ctx, number)
				check.NoError(t, err)
				check.Equal(t, "has a holder", holder != "", want)
			}

			emptyTokens, empty := s.link(accounts.empty)
			declined := s.Send(ctx, s.open(movement.Debit, 5, time.Now()), provider.Party{AccountNumber: empty.Number, Token: emptyTokens.Access})
			check.Equal(t, "decline", fmt.Sprint(declined.Outcome, declined.Failure), fmt.Sprint(movement.Declined, movement.InsufficientFunds))
			check.Equal(t, "a bad token", s.Send(ctx, s.open(movement.Debit, 5, time.Now()), provider.Party{AccountNumber: account.Number, Token: "bad"}).Outcome, movement.TokenRejected)

			for faults, want := range map[bank.Faults]movement.Outcome{
				{DropReplyRate: 1}: movement.Executed, {DropRequestRate: 1}: movement.NoRecord, {ErrorRate: 1}: movement.NoRecord,
			} {
				check.NoError(t, s.simulator.SetFaults(faults))
				request := s.open(movement.Debit, 99, time.Now())
				check.Equal(t, "in trouble", s.Send(ctx, request, payer).Outcome, movement.NoAnswer)
				check.NoError(t, s.simulator.SetFaults(bank.Faults{}))
				check.Equal(t, fmt.Sprintf("after %+v", faults), s.Query(ctx, request).Outcome, want)
			}
			check.Equal(t, "lines after trouble", len(s.history(tokens, account)), len(booked)+1)
		})
	}
}

func TestKFTCReplyLostJustBeforeMidnightInSeoulIsDebitedOnce(t *testing.T) {
	midnight := time.Date(time.Now().Year()+2, 3, 2, 0, 0, 0, 0, seoul) // Never the date of the query.
	for name, arrival := range map[string]time.Duration{"booked before midnight": -time.Second, "booked after midnight": time.Second} {
		t.Run(name, func(t *testing.T) {
			s := connect(t, provider.KFTC, func() time.Time { return midnight.Add(arrival) })
			tokens, account := s.link("kftc_lost_reply")
			request := s.open(movement.Debit, 700, midnight.Add(-2*time.Second).UTC())
			request.ExpiresAt = midnight.Add(time.Minute)
			check.Equal(t, "reply", s.Send(t.Context(), request, provider.Party{AccountNumber: account.Number, Token: tokens.Access}).Outcome, movement.NoAnswer)
			check.Equal(t, "query", s.Query(t.Context(), request).Outcome, movement.Executed)
			check.Equal(t, "the bank's books", fmt.Sprint(s.history(tokens, account)), "[-700]")
			check.Equal(t, "may resend or give up", s.Terms().DeduplicatesFor > 0 || s.Terms().EnforcesExpiry, false)
		})
	}
}
