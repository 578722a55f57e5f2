package e2e

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
)

func newOperator(t *testing.T, role string) caller {
	t.Helper()
	return createCaller(t, admin(t), "operator", object{"role": role, "requests_per_second": 10_000})
}

// desk uses the console without a browser.
type desk struct {
	*testing.T
	server        client.Client
	cookie, token string
}

func (c caller) sit(t *testing.T) desk {
	t.Helper()
	return sitAt(t, box.APIURL, c.Username, c.Password)
}

func sitAt(t *testing.T, serverURL, username, password string) desk {
	t.Helper()
	d := desk{T: t, server: client.Client{BaseURL: serverURL}}
	response := send(t, d.server, client.Form("/console/login", url.Values{"username": {username}, "password": {password}}))
	cookie, err := http.ParseSetCookie(response.Header.Get("Set-Cookie"))
	check.NoError(t, err)
	remember(cookie.Value)
	d.cookie = cookie.Value
	d.token = fieldOf(t, d.open("/codes"), "token")
	return d
}

func (d desk) with(request client.Request) client.Request {
	if request.Header = request.Header.Clone(); request.Header == nil {
		request.Header = http.Header{}
	}
	request.Header.Add("Cookie", "tallyline_console="+d.cookie)
	return request
}

func (d desk) send(request client.Request) *client.Response {
	d.Helper()
	return send(d.T, d.server, d.with(request))
}

// follow returns the page that an answer is, or leads to.
func (d desk) follow(response *client.Response) string {
	d.Helper()
	for response.Status == http.StatusSeeOther {
		response = d.send(client.Request{Path: response.Header.Get("Location")})
	}
	check.Equal(d, "HTTP status of "+textOf(string(response.Body)), response.Status, http.StatusOK)
	return string(response.Body)
}

func (d desk) open(path string) string {
	d.Helper()
	return d.follow(d.send(client.Request{Path: "/console" + path}))
}

// form takes names and values in turns.
func (d desk) form(path string, fields ...string) client.Request {
	values := url.Values{"token": {d.token}}
	for pair := range slices.Chunk(fields, 2) {
		values.Add(pair[0], pair[1])
	}
	return client.Form("/console"+path, values)
}

func (d desk) submit(path string, fields ...string) string {
	d.Helper()
	return d.follow(d.send(d.form(path, fields...)))
}

// expectRefusal sends a form that must come back with a reason.
func (d desk) expectRefusal(status int, reason, path string, fields ...string) {
	d.Helper()
	response := d.send(d.form(path, fields...))
	expectSays(d.T, string(response.Body), reason)
	check.Equal(d, "HTTP status", response.Status, status)
}

var tags = regexp.MustCompile(`<[^>]*>`)

func textOf(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(page, " "))), " ")
}

// expectSays looks for phrases in this order.
func expectSays(t *testing.T, page string, phrases ...string) {
	t.Helper()
	rest := textOf(page)
	for _, phrase := range phrases {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			t.Fatalf("the page lacks %q, or has it too early:\n%s", phrase, textOf(page))
		}
	}
}

func matchesOf(page, pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(page, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

func fieldOf(t *testing.T, page, name string) string {
	t.Helper()
	values := matchesOf(page, `(?:name|id)="`+name+`" value="([^"]*)"`)
	check.Equal(t, "the page has the field "+name+": "+textOf(page), len(values) > 0, true)
	return values[0]
}

// openConsole logs in by keyboard alone.
func (c caller) openConsole(t *testing.T) browser {
	t.Helper()
	b := openBrowser(t, 1280, 900)
	b.do(chromedp.Navigate(box.ConsoleURL))
	b.awaitFocus("username")
	b.do(chromedp.KeyEvent(c.Username + "\t" + c.Password + "\r"))
	b.await("Codes")
	return b
}

func (b browser) awaitFocus(name string) {
	b.Helper()
	check.Eventually(b, patience/2, "the focus on "+name, func() bool { return evaluate[string](b, `document.activeElement.name ?? ""`) == name })
}

// evaluate returns the zero value while a page is loading.
func evaluate[Result any](b browser, script string) Result {
	result, _ := chromedp.Run(b.tab, chromedp.Evaluate[Result](script))
	return result
}

// shortcut waits for the page's script, which is what hears the keys.
func (b browser) shortcut(keys string) {
	b.Helper()
	check.Eventually(b, patience/2, "the page to load", func() bool { return evaluate[string](b, `document.readyState`) == "complete" })
	b.do(chromedp.KeyEvent(keys))
}

func (b browser) search(text string) {
	b.Helper()
	b.shortcut("/")
	b.awaitFocus("q")
	b.retype("q", text+"\r") // chromedp types the slash although the page has prevented that.
}

// retype replaces what a field holds.
func (b browser) retype(name, text string) {
	b.Helper()
	b.click(`//*[@name="` + name + `"]`)
	evaluate[bool](b, `document.activeElement.select(), true`)
	b.do(chromedp.KeyEvent(text))
}
