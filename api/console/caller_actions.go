package console

import (
	"slices"
	"strings"

	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/payee"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
	"github.com/tallyline/tallyline/internal/terms"
)

// errOwnAccess keeps the last admin from locking everyone out.
var errOwnAccess = refusal.New(refusal.Forbidden, "", "another admin has to change your own access")

func (s *console) createCaller(v *visit, kind auth.Kind) error {
	f := &form{v: v}
	created, err := s.Directory.Create(v.Ctx, v.Actor, kind, auth.Profile{
		Name: f.text("name"), Username: f.text("username"), Role: auth.Role(f.text("role")), Platform: id.Principal(f.text("platform")),
	})
	if err != nil {
		return err
	}
	return showSecret(v, created)
}

func (s *console) replaceSecret(v *visit, target auth.Principal) error {
	replaced, err := s.Directory.ReplaceSecret(v.Ctx, v.Actor, target, "")
	if err != nil {
		return err
	}
	return showSecret(v, replaced)
}

// showSecret answers the post itself: a secret has no address at which it could be read again.
func showSecret(v *visit, c auth.Credentials) error {
	return v.show("secret", struct {
		auth.Principal
		Secret string
	}{c.Principal, string(c.APIKey + c.Password)})
}

func (s *console) setAccess(v *visit, target auth.Principal) error {
	if target.ID == v.Caller.ID {
		return errOwnAccess
	}
	_, err := s.Directory.SetDisabled(v.Ctx, v.Actor, target.ID, v.Field("disabled") != "false")
	return v.saved(target, err)
}

func (s *console) setRole(v *visit, target auth.Principal) error {
	if target.ID == v.Caller.ID {
		return errOwnAccess
	}
	_, err := s.Directory.SetRole(v.Ctx, v.Actor, target, auth.Role(v.Field("role")))
	return v.saved(target, err)
}

func (s *console) removeAuthenticator(v *visit, target auth.Principal) error {
	if target.Kind != auth.Payer {
		return refusal.New(refusal.NotFound, "id", "only a payer has an authenticator")
	}
	_, err := s.Directory.RemoveAuthenticator(v.Ctx, v.Actor, target.ID)
	return v.saved(target, err)
}

func (s *console) amendTerms(v *visit, merchant auth.Principal) error {
	if merchant.Kind != auth.Merchant {
		return refusal.New(refusal.NotFound, "id", "only a merchant has terms")
	}
	f := &form{v: v}
	currency := money.Currency(strings.ToUpper(f.text("currency")))
	amendment := terms.Amendment{
		Currency: currency, FeeFixed: new(f.amount("fee_fixed", currency)), Reserve: new(f.amount("reserve", currency)),
		Schedule: terms.Schedule(f.text("payout_schedule")),
	}
	if points := f.number("fee_basis_points"); points != nil {
		amendment.FeeBasisPoints = new(int64(*points))
	}
	if number := f.text("account_number"); number != "" {
		amendment.PayoutAccount = &payee.BankAccount{Institution: id.Institution(f.text("institution")), Number: secret.Text(number)}
	}
	if err := validate(f, amendment); err != nil {
		return err
	}
	agreed, err := s.Payouts.Terms.List(v.Ctx, merchant.ID)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(agreed, func(t terms.Terms) bool { return t.Currency == currency && t.Schedule == amendment.Schedule }) {
		amendment.Schedule = "" // Naming it again would move the next payout.
	}
	_, err = s.Payouts.Terms.Amend(v.Ctx, v.Actor, merchant.ID, amendment)
	return v.saved(merchant, err)
}

func (v *visit) saved(target auth.Principal, err error) error {
	if err != nil {
		return err
	}
	return v.finish(href(target.ID), saved)
}
