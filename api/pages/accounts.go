package pages

import (
	"net/http"

	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/mandate"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

// banking is what checkout and the accounts page both show.
type banking struct {
	Accounts         []accountlink.LinkedAccount
	Banks            provider.Listings
	HasAuthenticator bool
	// Here is the page to come back to from a bank or an enrolment.
	Here string
}

func (s *site) banking(v *visit, here string) (b banking, err error) {
	if v.Query("error") != "" {
		v.Notice = v.T("not_linked")
	}
	b.Here = here
	if b.Accounts, err = s.Links.List(v.Ctx, v.Payer.ID); err != nil {
		return b, err
	}
	if b.Banks, err = s.Banks.List(v.Ctx); err != nil {
		return b, err
	}
	b.HasAuthenticator, err = s.Directory.HasAuthenticator(v.Ctx, v.Payer.ID)
	return b, err
}

// Money writes an amount in the visitor's language.
func (v *visit) Money(amount money.Minor, currency money.Currency) string {
	return money.Amount{Minor: amount, Currency: currency}.Format(v.Language)
}

func (s *site) showAccounts(v *visit) (err error) {
	var page struct {
		banking
		Mandates []mandate.Described
	}
	if page.banking, err = s.banking(v, homePath); err != nil {
		return err
	}
	if page.Mandates, err = mandate.Describe(v.Ctx, s.DB, v.Payer.ID); err != nil {
		return err
	}
	return show(v, http.StatusOK, "accounts", page)
}

func (s *site) startLinking(v *visit) error {
	session, err := s.Links.StartHosted(v.Ctx, v.Payer, id.Institution(v.Field("institution")), v.Next())
	if err != nil {
		return err
	}
	return v.SeeOther(string(session.AuthorizationURL))
}

func (s *site) finishLinking(v *visit) error {
	// A payer who came from an app is not logged in here.
	if err := s.recognize(v); err != nil && !refusal.Is(err, refusal.Unauthenticated) {
		return err
	}
	target, err := s.Links.Complete(v.Ctx, v.Actor, accountlink.Callback{
		State: secret.Text(v.Query("state")), Code: secret.Text(v.Query("code")), Issuer: v.Query("iss"), Error: v.Query("error"),
	})
	if err != nil {
		return err
	}
	return v.SeeOther(target)
}

func (s *site) revokeLink(v *visit) error {
	if err := s.Links.Revoke(v.Ctx, v.Payer.ID, id.Link(v.Param("id"))); err != nil {
		return err
	}
	return v.SeeOther(homePath)
}

func (s *site) revokeMandate(v *visit) error {
	if err := s.Approvals.RevokeMandate(v.Ctx, v.Payer.ID, id.Mandate(v.Param("id"))); err != nil {
		return err
	}
	return v.SeeOther(homePath)
}
