package e2e

import (
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tallyline/tallyline/test/check"
)

func (b browser) fill(name, value string) {
	b.Helper()
	b.do(chromedp.SendKeys(visible(`//input[@name = "`+name+`"]`), value))
}

func (b browser) read(css string) string {
	b.Helper()
	text, err := chromedp.Run(b.tab, chromedp.Text(chromedp.CSS(css)))
	check.NoError(b, err)
	return text
}

// inspect waits for a page, and checks that it fits the phone.
func (b browser) inspect(name, phrase string) {
	b.Helper()
	b.await(phrase)
	b.photograph(name)
	fits, err := chromedp.Run(b.tab, chromedp.Evaluate[bool](`document.documentElement.scrollWidth <= innerWidth`))
	check.NoError(b, err)
	check.Equal(b, name+" fits the screen", fits, true)
}

func (b browser) buy(product, button string) {
	b.Helper()
	b.do(chromedp.Navigate(box.ShopURL))
	b.click(`//form[contains(h2, "` + product + `")]/button[. = "` + button + `"]`)
}

func (b browser) choose(label string) {
	b.Helper()
	b.click(`//label[starts-with(normalize-space(), "` + label + `")]`)
}

func TestPayerLinksAnAccountAndPaysInTheDemoShop(t *testing.T) {
	const beans, machine = -12_900, -1_290_000
	payer, before := newPayer(t), bookings(t, "ok")
	payer.link(t, "silent")
	b := openBrowser(t, 375, 700)

	b.buy("Coffee beans", "Pay by bank")
	b.inspect("login", "Log in to pay")
	b.fill("username", payer.Username)
	b.fill("password", payer.Password)
	b.press("Log in")
	b.await("₩12,900")
	b.press("Go to the bank")
	b.inspect("consent", "Tallyline asks to use")
	b.choose("ok (")
	b.choose("closed")
	b.press("Allow")

	b.await("Pay from")
	b.choose("closed")
	b.press("Approve and pay")
	b.inspect("declined", "The bank account is closed. You were not charged. You can try another account.")
	b.choose("ok ")
	b.choose("Let this shop")
	b.press("Approve and pay")
	b.inspect("paid", "Paid")
	b.inspect("shop-order", "Your order is on its way")
	check.Equal(t, "debits", bookings(t, "ok")[beans]-before[beans], 1)

	b.buy("Coffee beans", "Pay with my saved account")
	b.await("Your order is on its way")
	check.Equal(t, "debits after one click", bookings(t, "ok")[beans]-before[beans], 2)

	b.buy("Espresso machine", "Pay with my saved account")
	b.await("above the limit that you set")
	b.press("Set up an authenticator app")
	b.inspect("enrol", "Scan this")
	key := b.read("#key")
	remember(key)
	b.fill("code", codeAt(t, key, 0))
	b.press("Confirm")
	b.inspect("recovery", "Recovery codes")
	b.press("Continue")
	b.press("한국어")
	b.inspect("step-up-korean", "고액 결제이므로")
	b.fill("code", codeAt(t, key, 1))
	b.press("승인하고 결제")
	b.await("Your order is on its way")
	check.Equal(t, "debits after the step-up", bookings(t, "ok")[machine]-before[machine], 1)

	b.buy("Coffee beans", "Pay by bank")
	b.press("English")
	b.await("Pay from")
	b.choose("silent")
	b.press("Approve and pay")
	b.inspect("unknown", "Do not pay again")

	b.do(chromedp.Navigate(box.APIURL + "/pay/accounts"))
	b.inspect("accounts", "Limit per payment ₩12,900")
	b.press("Revoke")
	b.await("None.")
}
