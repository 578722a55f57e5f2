package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/sandbox/manifest"
	"github.com/tallyline/tallyline/sandbox/shop"
)

// unlimited is the highest rate limit that a caller can have.
const unlimited = "--requests-per-second=1000000"

// seed loads the demo data once, and logs the payer in at every start.
func (s *sandbox) seed(ctx context.Context) (err error) {
	if s.state.Seed == nil {
		if s.manifest.Seed, err = s.createCallers(); err != nil {
			return err
		}
	} else {
		s.manifest.Seed = *s.state.Seed
	}
	payer := &s.manifest.Payer
	payer.AccessToken, err = client.Client{BaseURL: s.manifest.APIURL}.Login(ctx, payer.Username, payer.Password)
	if s.state.Seed != nil {
		if _, refused := errors.AsType[*client.Response](err); refused {
			return nil // Someone has disabled the payer, or replaced its password. That is their experiment.
		}
		return err
	}
	if err := errors.Join(err, s.linkAccounts(ctx)); err != nil {
		return err
	}
	operator := client.Client{BaseURL: s.manifest.APIURL}
	if operator.Token, err = operator.Login(ctx, s.manifest.Operators[0].Username, s.manifest.Operators[0].Password); err != nil {
		return err
	}
	if err := errors.Join(s.setPayoutAccounts(ctx, operator), s.fundParticipants(ctx, operator), setUpReconciliation(ctx, operator)); err != nil {
		return err
	}
	s.state.Seed = &s.manifest.Seed
	return s.saveState()
}

func (s *sandbox) createCallers() (seed manifest.Seed, err error) {
	seed.Merchants, seed.Operators, seed.Participants = make([]manifest.Key, 2), make([]manifest.Login, 2), make([]manifest.Participant, 2)
	create := func(result any, args ...string) {
		if err == nil {
			err = s.run(result, append([]string{"admin", "create"}, args...)...)
		}
	}
	create(&seed.Merchants[0], "merchant", "First Shop", unlimited)
	create(&seed.Merchants[1], "merchant", "Second Shop", unlimited)
	create(&seed.Shop, "merchant", shop.Name, unlimited)
	create(&seed.Platform, "platform", "Demo App", unlimited)
	create(&seed.Payer, "payer", "Demo Payer", "--username=payer", "--platform="+seed.Platform.ID, unlimited)
	create(&seed.Operators[0], "operator", "First Admin", "--username=admin1", "--role=admin", unlimited)
	create(&seed.Operators[1], "operator", "Second Admin", "--username=admin2", "--role=admin", unlimited)
	create(&seed.Participants[0], "participant", "First Participant", "--username=participant1")
	create(&seed.Participants[1], "participant", "Second Participant", "--username=participant2")
	return seed, err
}

// linkAccounts goes through the real consent flow. Each account has its own consent, so that it can be revoked alone.
func (s *sandbox) linkAccounts(ctx context.Context) error {
	payer := client.Client{BaseURL: s.manifest.APIURL, Token: s.manifest.Payer.AccessToken}
	s.manifest.Accounts = map[string]manifest.Account{}
	for _, account := range bank.Accounts {
		linkID, err := payer.Link(ctx, account.Bank, account.Name)
		if err != nil {
			return err
		}
		err = payer.Call(ctx, client.Request{Method: http.MethodPost, Path: "/v1/mandates", Body: map[string]any{
			"account_link_id": linkID, "merchant_id": s.manifest.Merchants[0].ID, "max_amount_minor": 999_999_999_999,
		}}, nil)
		if err != nil {
			return err
		}
		s.manifest.Accounts[account.Name] = manifest.Account{
			LinkID: linkID, Institution: account.Bank, AccountNumber: account.Number, Currency: account.Currency,
		}
	}
	return nil
}

func (s *sandbox) setPayoutAccounts(ctx context.Context, operator client.Client) (err error) {
	account := s.manifest.Accounts["merchant"]
	for _, merchant := range s.manifest.Merchants {
		err = errors.Join(err, operator.Call(ctx, client.Request{Method: http.MethodPost, Path: "/v1/merchants/" + merchant.ID + "/terms", Body: map[string]any{
			"currency": account.Currency, "payout_account": map[string]string{"institution": account.Institution, "account_number": account.AccountNumber},
		}}, nil))
	}
	return err
}

func (s *sandbox) fundParticipants(ctx context.Context, operator client.Client) (err error) {
	for i, bic := range []string{"TLYAKRSE", "TLYBKRSE"} {
		p := &s.manifest.Participants[i]
		p.CallerID, p.ID = p.ID, bic
		err = errors.Join(err, operator.OpenSettlementAccount(ctx, p.CallerID, map[string]any{"bic": bic, "member_id": bic}, 1_000_000_000))
	}
	return err
}

// setUpReconciliation lets a statement of the day so far judge all but the last seconds.
func setUpReconciliation(ctx context.Context, operator client.Client) (err error) {
	rule := func(class string) map[string]any {
		return map[string]any{"class": class, "currency": "KRW", "max_amount_minor": 100_000}
	}
	for _, profile := range bank.Profiles {
		err = errors.Join(err, operator.Call(ctx, client.Request{Method: http.MethodPost, Path: "/v1/institutions/" + profile.ID + "/reconciliation", Body: map[string]any{
			"layout": json.RawMessage(cmp.Or(profile.StatementLayout, "{}")), "carry_over_seconds": 2, "rules": []any{rule("CHARGE"), rule("INTEREST")},
		}}, nil))
	}
	return err
}

func (s *sandbox) startShop(ctx context.Context) error {
	return s.serveHTTP(ctx, s.address(shopPort), shop.Handler(s.manifest))
}
