package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tallyline/tallyline/api"
	"github.com/tallyline/tallyline/api/services"
	"github.com/tallyline/tallyline/sandbox/client"
)

const (
	// asParticipant marks a path that a participant asks for, not an operator.
	asParticipant = "participant: "
)

// consolePages has every page, and the filters that take another way through the data. The ids are those
// of stored.sql: the oldest rows, which both databases have.
func consolePages() map[string][]string {
	const paid, refunded, doubtful = "pi_00000000000000000000000014", "pi_00000000000000000000000061", "pi_00000000000000000000000001"
	day := func(later int) string { return time.Now().UTC().AddDate(0, 0, later).Format(time.DateOnly) }
	days := "from=" + day(-20) + "&to=" + day(-10)
	return map[string][]string{
		"": {"", "?window=hour", "?window=month"},
		"/search": {
			"/search?q=order-20", "/search?q=order-", "/search?q=" + paid, "/search?q=00000000000000000000000014", "/search?q=nothing",
			"/search?q=uetr-20", "/search?q=M20", asParticipant + "/search?q=NOTPROVIDED",
		},
		"/payments": {
			"/payments", "/payments?status=FAILED", "/payments?status=REFUNDED", "/payments?institution=cedar&currency=KRW", "/payments?" + days,
			"/payments?owner=mer_1", "/payments?owner=mer_1&institution=cedar", "/payments?owner=usr_1",
		},
		"/refunds": {"/refunds"}, "/transfers": {"/transfers"}, "/payouts": {"/payouts"}, "/movements": {"/movements?status=UNKNOWN"},
		"/movements/:id": {"/movements/" + refunded, "/movements/" + doubtful}, "/movements/:id/refund": {"/movements/" + paid + "/refund"},
		"/webhooks": {"/webhooks", "/webhooks?state=PENDING"}, "/events/:id": {"/events/evt_" + paid[3:]}, "/endpoints/:id": {"/endpoints/we_1"},
		"/accounts": {"/accounts", "/accounts?prefix=transit:"}, "/accounts/:id": {"/accounts/bank:aspen:KRW", "/accounts/merchant:mer_1:KRW?" + days},
		"/journal": {"/journal", "/journal?" + days}, "/journal/:id": {"/journal/40"},
		"/institutions": {"/institutions"}, "/institutions/:id": {"/institutions/aspen"},
		"/merchants": {"/merchants"}, "/payers": {"/payers"}, "/participants": {"/participants"}, "/platforms": {"/platforms"}, "/operators": {"/operators"},
		"/interbank": {"/interbank", "/interbank?status=RJCT", "/interbank?status=PDNG", asParticipant + "/interbank"}, "/send": {asParticipant + "/send"},
		"/interbank/:id": {"/interbank/ib_" + paid[3:]}, "/messages/:id": {"/messages/msg_" + paid[3:]},
		"/repayments": {"/repayments"}, "/review": {"/review", "/review?institution=cedar"}, "/review/:id": {"/review/rv_" + doubtful[3:]},
		"/bulk": {"/bulk?institution=cedar"}, "/journal-entry": {"/journal-entry"}, "/upload": {"/upload"},
		"/resolutions": {"/resolutions", "/resolutions?status=AWAITING_APPROVAL"}, "/resolutions/:id": {"/resolutions/res_" + paid[3:]},
		"/reconciliation": {"/reconciliation", "/reconciliation?late=true"}, "/reconciliation/:id": {"/reconciliation/rec_aspen_" + day(-10)},
		// These are downloads, which grow with the period that they hold.
		"/camt053": {}, "/report": {}, "/statements/:id/file": {},
		"/callers/:id": {"/callers/mer_1", "/callers/usr_1"}, "/codes": {"/codes"}, "/centers": {"/centers"}, "/audit": {"/audit", "/audit?subject=mer_1"}, "/login": {"/login"},
	}
}

// pagesToTime fails if the server has a page that the benchmark does not know.
func pagesToTime() (requests []timed, err error) {
	var paths []string
	router, err := api.Router(services.Services{}, nil)
	if err != nil {
		return nil, err
	}
	pages := consolePages()
	for _, route := range router.Routes() {
		name, inConsole := strings.CutPrefix(route.Path, "/console")
		if !inConsole || route.Method != http.MethodGet || name == "/" || strings.HasPrefix(name, "/console.") {
			continue
		}
		if pages[name] == nil {
			return nil, fmt.Errorf("%s is not timed", route.Path)
		}
		paths = append(paths, pages[name]...)
	}
	slices.Sort(paths)
	for _, path := range paths {
		requests = append(requests, timed{cmp.Or(path, "/"), func(ctx context.Context, p *storedProduct) error { return p.load(ctx, path) }})
	}
	return requests, nil
}

// load follows a search to its page, as a browser would.
func (c *storedProduct) load(ctx context.Context, path string) error {
	session := c.operator
	path, marked := strings.CutPrefix(path, asParticipant)
	if marked {
		session = c.participant
	}
	response, err := c.Do(ctx, client.Request{Path: "/console" + path, Header: session})
	switch {
	case err != nil:
		return err
	case response.Status == http.StatusSeeOther && strings.HasPrefix(path, "/search"):
		return c.load(ctx, strings.TrimPrefix(response.Header.Get("Location"), "/console"))
	case response.Status != http.StatusOK:
		return fmt.Errorf("HTTP status %d", response.Status)
	}
	return nil
}
