package e2e

import (
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/harness"
	"github.com/tallyline/tallyline/test/pgtest"
)

func TestConsoleOfAProcessThatCallsNoBankKnowsWhichIsSick(t *testing.T) {
	apart, operator := startServe(t, "--role", "api", "--public-url", "https://pay.example"), newOperator(t, "operator")
	login := send(t, client.Client{BaseURL: apart.url}, client.Form("/console/login", url.Values{"username": {operator.Username}, "password": {operator.Password}}))
	check.Equal(t, "behind HTTPS, the cookie is Secure", strings.Contains(login.Header.Get("Set-Cookie"), "; Secure"), true)
	d := sitAt(t, apart.url, operator.Username, operator.Password)
	awaitHealth := func(pattern string) {
		t.Helper()
		check.Eventually(t, patience, pattern, func() bool { return regexp.MustCompile(pattern).MatchString(textOf(d.open(""))) })
	}
	expectSays(t, d.submit("/institutions/birch/settings", "paused", "true"), "Sends are paused", "Birch Bank PAUSED")
	d.submit("/institutions/birch/settings", "paused", "false")

	pgtest.Exec(t, db, `DELETE FROM bank_calls`)
	afflict(t, "ok_other_bank", bank.Faults{LatencyMS: 400})
	awaitPayment(t, pay(t, newOrder("ok_other_bank")).ID, "SUCCEEDED")
	awaitHealth(`Birch Bank CLOSED \d+ 0\.0% [4-9]\d\d ms`)

	cure := afflict(t, "ok_other_bank", bank.Faults{ErrorRate: 1})
	waiting := together(t, 8, func(int) (client.Client, client.Request) {
		return shop, posting("/v1/payment-intents", newOrder("ok_other_bank"))
	})
	awaitHealth(`Birch Bank is not answering.* UNKNOWN at birch.*Birch Bank OPEN \d+ [1-9]\d\.\d%`)
	cure()
	for _, response := range waiting {
		awaitPayment(t, decode[client.Movement](t, response).ID, "SUCCEEDED")
	}
	awaitHealth(`Birch Bank CLOSED`)
}

// digestAgrees compares each summary with a count of the tables themselves.
const digestAgrees = `
	SELECT (SELECT array_agg(t::text ORDER BY t::text) FROM (SELECT * FROM digest_totals WHERE movements <> 0 OR amount_minor <> 0) t) =
	       (SELECT array_agg(t::text ORDER BY t::text) FROM (
	            SELECT kind, status, institution_id, currency, count(*), sum(coalesce(nullif(captured_minor, 0), amount_minor)) FROM movements GROUP BY 1, 2, 3, 4) t)
	   AND (SELECT array_agg(t::text ORDER BY t::text) FROM (SELECT status, sum(movements) FROM digest_periods GROUP BY 1 HAVING sum(movements) <> 0) t) =
	       (SELECT array_agg(t::text ORDER BY t::text) FROM (SELECT status, 3 * count(*) FROM movements GROUP BY 1) t)
	   AND (SELECT array_agg(t::text ORDER BY t::text) FROM digest_ledger t) =
	       (SELECT array_agg(t::text ORDER BY t::text) FROM (
	            SELECT right(account, 3), split_part(account, ':', 1), sum(posted_minor), sum(held_minor) FROM balances GROUP BY 1, 2) t)
	   AND (SELECT count(*) FROM digest_events) = (SELECT count(*) FROM events)`

// This test has a sandbox of its own, because the day makes banks sick and the totals count everything.
func TestADayFillsTheConsoleWithTrueTotalsAndNoDeadLink(t *testing.T) {
	stayWithinOneDay(patience)
	own, err := harness.Start(t.Context(), t.TempDir())
	check.NoError(t, err)
	defer func() { check.NoError(t, own.Stop()) }()
	d := sitAt(t, strings.TrimSuffix(own.ConsoleURL, "/console"), own.Operators[0].Username, own.Operators[0].Password)
	expectSays(t, d.open(""), "Nothing needs a person.")
	d.crawl()

	output, err := exec.CommandContext(t.Context(), harness.Program("tallyline-sandbox"), "day", "--data", own.Dir, "--orders", "120", "--over", "2s").CombinedOutput()
	check.Equal(t, string(output), err, nil)
	stored := pgtest.Open(t, own.DatabaseURL)
	check.Eventually(t, patience, "the digest to agree with the tables", func() bool { return pgtest.Value[bool](t, stored, digestAgrees) })
	expectSays(t, d.open(""), "review items at aspen", "UNKNOWN at cedar", "Unresolved in review", "Balanced", "Paid volume", "Success rate", "Refunds SUCCEEDED", "Transfers", "Payouts")
	expectSays(t, d.open("/reconciliation"), "1 amount differs 1 duplicate 1 external only 1 internal only 1 status differs KRW HOLDS")
	contradicted := pgtest.Value[string](t, stored, `SELECT id FROM movements WHERE order_ref LIKE '%-0000'`)
	check.Eventually(t, patience, "the bank's contradiction", func() bool {
		return strings.Contains(textOf(d.open("/movements/"+contradicted)), "Webhook from aspen EXECUTED refused: CONTRADICTS_FINAL_STATUS")
	})
	d.crawl()
	sitAt(t, own.APIURL, own.Participants[0].Username, own.Participants[0].Password).crawl()
	verdict, err := own.Tallyline(t.Context(), "verify").CombinedOutput()
	check.Equal(t, string(verdict), err, nil)
}

var particulars = regexp.MustCompile(`[0-9a-z]{26}|\d+|cursor=[^&]*`)

// crawl follows the console's links, a few of each shape, and requires a page at the end of each.
func (d desk) crawl() {
	d.Helper()
	seen, shapes := map[string]bool{}, map[string]int{}
	for queue := []string{"/console"}; len(queue) > 0; queue = queue[1:] {
		path, _, _ := strings.Cut(queue[0], "#")
		shape := particulars.ReplaceAllString(path, "")
		if seen[path] || shapes[shape] == 6 || strings.Count(path, "&") > 1 {
			continue
		}
		seen[path] = true
		shapes[shape]++
		response := d.send(client.Request{Path: path})
		check.Equal(d, "HTTP status of "+path, slices.Contains([]int{http.StatusOK, http.StatusSeeOther}, response.Status), true)
		page := d.follow(response)
		check.Equal(d, path+" shows a template's slip", regexp.MustCompile(`ZgotmplZ|&lt;nil&gt;|%!|href=""`).FindString(page), "")
		queue = append(queue, matchesOf(page, `href="(/console[^"]*)"`)...)
	}
}
