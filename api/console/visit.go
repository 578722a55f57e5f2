package console

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tallyline/tallyline/api/web"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/participant"
	"github.com/tallyline/tallyline/internal/refusal"
)

// visit is one request for a page.
type visit struct {
	*web.Visit
	status int

	Caller auth.Principal
	// Token goes into every form that posts.
	Token string
	Zone  *time.Location
	// Problem says why the request was refused.
	Problem string
	// Behind says that lists and totals lack the latest changes.
	Behind bool
	// Directory is read for the pages that name participants.
	Directory []participant.Participant
	// Title and Section are set by the page's template.
	Title, Section string
}

func newVisit(begun *web.Visit) *visit {
	name, _ := begun.Cookie(zoneCookie)
	return &visit{Visit: begun, status: http.StatusOK, Zone: cmp.Or(zoneNamed(name), time.UTC)}
}

// view is the dot of every template that needs to know who is looking.
type view struct {
	*visit
	Page any
}

// With returns the view of a part of the page.
func (v view) With(part any) view {
	return view{v.visit, part}
}

// Titled names the page, and the entry of the navigation that it belongs to.
func (v view) Titled(title, section string) view {
	v.Title, v.Section = title, section
	return v
}

func (v *visit) show(name string, page any) error {
	return v.Show(templates, v.status, name, view{v, page})
}

// May reports whether to offer what needs a role. The route decides.
func (v *visit) May(role auth.Role) bool {
	return v.Caller.Kind == auth.Operator && v.Caller.Role.Includes(role)
}

// Typed returns what was typed into a form that was refused, or else the field's first value.
func (v *visit) Typed(name string, first any) any {
	if typed, posted := v.Request.PostForm[name]; posted {
		return typed[0]
	}
	return first
}

// Ticked reports whether a box that starts ticked still was when its form was refused.
func (v *visit) Ticked(name, value string) bool {
	return v.Request.Method != http.MethodPost || slices.Contains(v.Request.PostForm[name], value)
}

// Address is the page that the visitor is on: after a post, the one that had the form.
func (v *visit) Address() string {
	at := v.Request.URL
	if v.Request.Method != http.MethodGet {
		if at, _ = url.Parse(v.Request.Referer()); at == nil {
			return root
		}
		at.Path = strings.TrimSuffix(at.Path, "/preview") // A confirmation has no address of its own.
	}
	return local(at.RequestURI())
}

// Varied is the page's address with one parameter set, and back on its first page unless that is the cursor.
func (v *visit) Varied(name string, value any) string {
	at, _ := url.Parse(v.Address()) // Address has parsed it.
	query := at.Query()
	query.Del("cursor")
	query.Del("done")
	query.Set(name, text(value))
	for name := range query {
		if query.Get(name) == "" {
			query.Del(name)
		}
	}
	at.RawQuery = query.Encode()
	return at.String()
}

// local returns an address if it is one of the console's, and else the console's own.
func local(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(address, root) || !strings.HasPrefix(parsed.Path+"/", root+"/") || strings.Contains(parsed.Path, "..") {
		return root
	}
	return address
}

// describe puts a refusal, or without one a failure, into a sentence.
func describe(refused *refusal.Error, acted bool) string {
	switch {
	case refused == nil && acted:
		return "The request did not finish, so it may or may not have taken effect. Look before you try again."
	case refused == nil:
		return "The page could not be read. Try again in a moment; the server's log has the cause."
	case refused.Code == refusal.Forbidden && refused.Field == "Authorization":
		return "You are not allowed to do this: " + strings.Replace(refused.Detail, "this route", "it", 1) + "."
	case refused.Code == refusal.InvalidField && refused.Field != "":
		return capitalized(words(strings.TrimSuffix(refused.Field, "_minor"))) + ": " + refused.Detail + "."
	}
	return capitalized(refused.Detail) + "."
}
