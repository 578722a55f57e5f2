package console

import (
	"net/url"
	"strings"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/ledger"
)

// pageByPrefix says where each kind of id has its page. Search leads one that has none to that of its payer, posting or run.
var pageByPrefix = map[string]string{
	"pi": "/movements/", "re": "/movements/", "tr": "/movements/", "po": "/movements/", "rp": "/movements/",
	"rv": "/review/", "res": "/resolutions/", "rec": "/reconciliation/", "stm": "/search?q=",
	"mer": "/callers/", "usr": "/callers/", "par": "/callers/", "opr": "/callers/", "plt": "/callers/",
	"ib": "/interbank/", "msg": "/messages/", "fnd": "/search?q=",
	"evt": "/events/", "we": "/endpoints/", "al": "/search?q=", "als": "/search?q=", "man": "/search?q=",
}

// href returns the address of the page about something, or "" if it has none.
func href(target any) string {
	name := text(target)
	prefix, _, _ := strings.Cut(name, "_")
	path := pageByPrefix[prefix]
	switch target.(type) {
	case id.Institution:
		path = "/institutions/"
	case ledger.Account:
		path = "/accounts/"
	case ledger.Seq:
		path = "/journal/"
	case ledger.Key:
		path = "/search?q="
	}
	if path == "" || name == "" {
		return ""
	}
	return root + path + url.PathEscape(name)
}
