package console

import (
	"net/url"
	"strings"

	"github.com/tallyline/tallyline/internal/interbank"
	"github.com/tallyline/tallyline/internal/search"
)

var pageByHit = map[search.Kind]string{
	search.Caller: "/callers/", search.Institution: "/institutions/", search.Event: "/events/", search.Endpoint: "/endpoints/",
	search.Account: "/accounts/", search.Posting: "/journal/", search.Message: "/messages/",
	search.Item: "/review/", search.Resolution: "/resolutions/", search.Run: "/reconciliation/",
}

type searchPage struct {
	search.Results
	Transactions []interbank.InterbankTransaction
	Text         string
}

// Address is the page of a hit.
func (searchPage) Address(hit search.Hit) string {
	return root + pageByHit[hit.Kind] + url.PathEscape(hit.ID)
}

// Cut reports whether more payments may match than are shown.
func (p searchPage) Cut() bool {
	return len(p.Movements) >= search.Limit
}

// search goes straight to the only thing that the text names. The mere start of an order reference is
// always listed, because it may be another customer's.
func (s *console) search(v *visit) (err error) {
	p := searchPage{Text: strings.TrimSpace(v.Query("q"))}
	if p.Text == "" {
		return v.show("search", p)
	}
	viewer := v.viewer("")
	if viewer == interbank.Everyone {
		if err := s.catchUp(v); err != nil {
			return err
		}
		if p.Results, err = search.Find(v.Ctx, s.DB, p.Text); err != nil {
			return err
		}
	}
	transactions, messages, err := s.Interbank.Find(v.Ctx, viewer, p.Text, search.Limit)
	if err != nil {
		return err
	}
	p.Transactions = transactions
	for _, m := range messages {
		p.Others = append(p.Others, search.Hit{Kind: search.Message, ID: string(m.ID), Label: "message " + string(m.Type) + " " + m.MsgID})
	}
	if all := p.addresses(); len(all) == 1 && !p.Partial {
		return v.SeeOther(all[0])
	}
	if err := s.readDirectory(v); err != nil {
		return err
	}
	return v.show("search", p)
}

func (p searchPage) addresses() (all []string) {
	for _, m := range p.Movements {
		all = append(all, href(m.ID))
	}
	for _, t := range p.Transactions {
		all = append(all, href(t.ID))
	}
	for _, hit := range p.Others {
		all = append(all, p.Address(hit))
	}
	return all
}
