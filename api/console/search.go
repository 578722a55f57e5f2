package console

import (
	"net/url"
	"strings"

	"github.com/tallyline/tallyline/internal/search"
)

var pageByHit = map[search.Kind]string{
	search.Caller: "/callers/", search.Institution: "/institutions/", search.Event: "/events/", search.Endpoint: "/endpoints/",
	search.Account: "/accounts/", search.Posting: "/journal/",
}

type searchPage struct {
	search.Results
	Text string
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
	if err := s.catchUp(v); err != nil {
		return err
	}
	if p.Results, err = search.Find(v.Ctx, s.DB, p.Text); err != nil {
		return err
	}
	switch {
	case len(p.Movements) == 1 && len(p.Others) == 0 && !p.Partial:
		return v.SeeOther(href(p.Movements[0].ID))
	case len(p.Movements) == 0 && len(p.Others) == 1:
		return v.SeeOther(p.Address(p.Others[0]))
	}
	return v.show("search", p)
}
