package console

import (
	"context"
	"strconv"
	"time"

	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/journal"
	"github.com/tallyline/tallyline/internal/mandate"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/spreadsheet"
	"github.com/tallyline/tallyline/internal/terms"
	"github.com/tallyline/tallyline/internal/webhook"
	"github.com/tallyline/tallyline/ledger"
)

func (s *console) callerRoutes() {
	for _, kind := range auth.Kinds {
		list := func(v *visit) error { return s.listCallers(v, kind) }
		s.get("/"+string(kind)+"s", viewers, list)
		s.post("/"+string(kind)+"s", admins, func(v *visit) error { return s.createCaller(v, kind) }, list)
	}
	again := s.onCaller(s.showCaller)
	s.get("/callers/:id", viewers, again)
	s.post("/callers/:id/terms", operators, s.onCaller(s.amendTerms), again)
	s.post("/callers/:id/access", admins, s.onCaller(s.setAccess), again)
	s.post("/callers/:id/role", admins, s.onCaller(s.setRole), again)
	s.post("/callers/:id/replace-secret", admins, s.onCaller(s.replaceSecret), again)
	s.post("/callers/:id/remove-authenticator", admins, s.onCaller(s.removeAuthenticator), again)
}

func (s *console) onCaller(handle func(*visit, auth.Principal) error) handler {
	return func(v *visit) error {
		target, err := s.Directory.Get(v.Ctx, id.Principal(v.Param("id")))
		if err != nil {
			return err
		}
		return handle(v, target)
	}
}

func (s *console) listCallers(v *visit, kind auth.Kind) error {
	return table[auth.Principal]{
		name: string(kind) + "s",
		read: func(ctx context.Context, request page.Request) (page.List[auth.Principal], error) {
			return s.Directory.List(ctx, kind, "", request)
		},
		heading: "id,created_at,name,username,role,disabled",
		record: func(p auth.Principal) []string {
			return []string{
				string(p.ID), p.CreatedAt.Format(time.RFC3339), spreadsheet.Text(p.Name), spreadsheet.Text(p.Username), string(p.Role), strconv.FormatBool(p.Disabled),
			}
		},
	}.serve(s, v, "callers", kind)
}

// accountKinds lists the ledger accounts that each kind of caller owns.
var accountKinds = map[auth.Kind][]ledger.Kind{auth.Merchant: {ledger.Merchant, ledger.Fees}, auth.Payer: {ledger.Transit}}

type callerPage struct {
	auth.Principal
	Accounts  []journal.Account
	Endpoints []webhook.Endpoint

	// A merchant's. Editing is the terms that the form starts from.
	Terms   []terms.Terms
	Editing terms.Terms
	Banks   provider.Listings

	// A participant's.
	Settlement *settlement

	// A payer's.
	Links            []accountlink.Link
	Mandates         []mandate.Mandate
	HasAuthenticator bool
}

func (s *console) showCaller(v *visit, target auth.Principal) (err error) {
	p := callerPage{Principal: target}
	for _, kind := range accountKinds[target.Kind] {
		accounts, err := journal.AccountsOf(v.Ctx, s.DB, kind, target.ID)
		if err != nil {
			return err
		}
		p.Accounts = append(p.Accounts, accounts...)
	}
	if p.Endpoints, err = s.Endpoints.List(v.Ctx, target.ID); err != nil {
		return err
	}
	switch target.Kind {
	case auth.Merchant:
		err = s.addTerms(v, &p)
	case auth.Payer:
		err = s.addConsents(v, &p)
	case auth.Participant:
		err = s.addSettlement(v, &p)
	}
	if err != nil {
		return err
	}
	return v.show("caller", p)
}

func (s *console) addTerms(v *visit, p *callerPage) (err error) {
	if p.Terms, err = s.Payouts.Terms.List(v.Ctx, p.ID); err != nil {
		return err
	}
	for _, t := range p.Terms {
		if string(t.Currency) == v.Request.FormValue("currency") {
			p.Editing = t
		}
	}
	p.Banks, err = s.Banks.List(v.Ctx)
	return err
}

func (s *console) addConsents(v *visit, p *callerPage) (err error) {
	if p.Links, err = s.Links.Stored(v.Ctx, p.ID); err != nil {
		return err
	}
	if p.HasAuthenticator, err = s.Directory.HasAuthenticator(v.Ctx, p.ID); err != nil {
		return err
	}
	mandates, err := mandate.List(v.Ctx, s.DB, p.Principal, page.Request{Limit: 500})
	p.Mandates = mandates.Data
	return err
}

func (s *console) addSettlement(v *visit, p *callerPage) error {
	entry, err := s.Participants.Get(v.Ctx, string(p.ID))
	if err != nil {
		return err
	}
	accounts, err := s.Participants.Accounts(v.Ctx, p.ID)
	p.Settlement, v.Directory = &settlement{entry, accounts}, append(v.Directory, entry)
	return err
}
