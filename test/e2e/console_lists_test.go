package e2e

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

// listed follows a list's own links to its end.
func (d desk) listed(path string) (ids []string) {
	d.Helper()
	for next := []string{"/console" + path}; len(next) > 0; {
		page := d.open(strings.TrimPrefix(next[0], "/console"))
		ids, next = append(ids, matchesOf(page, `<code>(pi_\w+)</code>`)...), matchesOf(page, `rel="next" href="([^"]*)"`)
	}
	return ids
}

func TestConsoleListsKeepTheirFiltersAcrossPagesAndExportSafely(t *testing.T) {
	t.Parallel()
	m, d := newMerchant(t, object{}), newOperator(t, "viewer").sit(t)
	var all, failed, atBirch []string
	for n := range 30 {
		order := m.order(t, []string{"ok", "ok_other_bank", "insufficient_funds"}[n%3], 0)
		order.OrderRef = "=1+" + order.OrderRef
		made := await(t, m.Client, move(t, m.Client, "payment-intents", order).ID, "SUCCEEDED", "FAILED").ID
		if all = slices.Insert(all, 0, made); n%3 == 1 {
			atBirch = slices.Insert(atBirch, 0, made)
		} else if n%3 == 2 {
			failed = slices.Insert(failed, 0, made)
		}
	}
	path, day := "/payments?owner="+m.ID, func(later int) string { return time.Now().UTC().AddDate(0, 0, later).Format(time.DateOnly) }
	for filter, want := range map[string][]string{
		"": all, "&status=FAILED": failed, "&institution=birch&currency=krw": atBirch, "&currency=USD": nil,
		"&from=" + day(-1) + "&to=" + day(0): all, "&from=" + day(1): nil, "&to=" + day(-2): nil,
	} {
		check.Equal(t, "payments with "+filter, fmt.Sprint(d.listed(path+filter)), fmt.Sprint(want))
	}
	for _, wrong := range []string{"&from=yesterday", "&cursor=x"} {
		check.Equal(t, wrong, d.send(client.Request{Path: "/console" + path + wrong}).Status, http.StatusUnprocessableEntity)
	}

	records, err := csv.NewReader(strings.NewReader(d.open(path + "&status=FAILED&format=csv"))).ReadAll()
	check.NoError(t, err)
	check.Equal(t, "lines", len(records), 1+len(failed))
	check.Equal(t, "the newest", records[1][0]+" "+records[1][slices.Index(records[0], "order_ref")][:4], failed[0]+" '=1+")

	inSeoul := client.Request{Path: "/console" + path, Header: http.Header{}}
	zone, _, _ := strings.Cut(d.send(d.form("/zone", "zone", "Asia/Seoul")).Header.Get("Set-Cookie"), ";")
	inSeoul.Header.Set("Cookie", zone)
	created := get[client.Movement](t, m.Client, pathOf(all[0])).CreatedAt
	expectSays(t, d.follow(d.send(inSeoul)), created.UTC().Add(9*time.Hour).Format(time.DateTime)+" KST")
}

func TestConsoleSearchFindsEachKindOfName(t *testing.T) {
	t.Parallel()
	m, d := newMerchant(t, object{}), newOperator(t, "viewer").sit(t)
	order := m.order(t, "ok", 0)
	order.OrderRef = "주문-" + order.OrderRef
	paid := await(t, m.Client, move(t, m.Client, "payment-intents", order).ID, "SUCCEEDED")
	order.OrderRef += "0"
	move(t, m.Client, "payment-intents", order)
	value := func(sql string) string { return pgtest.Value[string](t, db, sql, paid.ID) }
	payment, payer := "/movements/"+paid.ID, "/callers/"+m.payer.ID
	event := value(`SELECT id FROM events WHERE recipient_id = '` + m.ID + `' AND strpos(body, $1) > 0 LIMIT 1`)
	for text, want := range map[string]string{
		paid.OrderRef: payment, " " + strings.ToUpper(paid.ID) + " ": payment, "\u110c\u116e\u1106\u116e\u11ab" + paid.OrderRef[len("주문"):]: payment,
		value(`SELECT reference FROM attempts WHERE movement_id = $1`): payment,
		m.ID: "/callers/" + m.ID, m.links["ok"]: payer, value(`SELECT mandate_id FROM movements WHERE id = $1`): payer, event: "/events/" + event,
		paid.ID + "/settle":         "/journal/" + value(`SELECT seq::text FROM postings WHERE key = $1 || '/settle'`),
		"merchant:" + m.ID + ":KRW": "/accounts/merchant:" + m.ID + ":KRW", "Birch Bank": "/institutions/birch",
	} {
		check.Equal(t, "search for "+text, d.send(client.Request{Path: "/console/search?q=" + url.QueryEscape(text)}).Header.Get("Location"), "/console"+want)
	}
}
