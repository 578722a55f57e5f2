// Package shop is a merchant as small as one can be. It uses only the public API.
package shop

import (
	"crypto/rand"
	_ "embed"
	"html/template"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/sandbox/manifest"
)

// Name is what payers see.
const Name = "Demo Shop"

// linkCookie is the shop's whole customer database: the link on which this browser's payer gave it a mandate.
const linkCookie = "demo_shop_link"

type product struct {
	Name, Price string
	amountMinor int64
}

var products = []product{
	{"Coffee beans", "₩12,900", 12_900},
	{"Espresso machine", "₩1,290,000", 1_290_000},
}

//go:embed shop.html
var pageSource string

var page = template.Must(template.New("").Parse(pageSource))

type shop struct {
	manifest.Manifest
	api client.Client
}

type view struct {
	manifest.Manifest
	Products  []product
	OrderRef  string
	SavedLink string
	Payment   client.Movement
}

// Handler serves the shop.
func Handler(m manifest.Manifest) http.Handler {
	s := shop{Manifest: m, api: client.Client{BaseURL: m.APIURL, Token: m.Shop.APIKey}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.showProducts)
	mux.HandleFunc("POST /buy", s.buy)
	mux.HandleFunc("GET /order", s.showOrder)
	return mux
}

// showProducts puts the order's reference into the form, so that a double click is one order.
func (s shop) showProducts(w http.ResponseWriter, r *http.Request) {
	v := view{Manifest: s.Manifest, Products: products, OrderRef: strings.ToLower(rand.Text()[:10])}
	if saved, err := r.Cookie(linkCookie); err == nil {
		v.SavedLink = saved.Value
	}
	w.Header().Set("Cache-Control", "no-store")
	_ = page.Execute(w, v) // It fails only if the browser has gone.
}

func (s shop) buy(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, 4<<10)
	i, err := strconv.Atoi(r.FormValue("product"))
	if err != nil || i < 0 || i >= len(products) {
		http.Error(w, "There is no such product.", http.StatusBadRequest)
		return
	}
	payment, err := s.api.Pay(r.Context(), client.PaymentRequest{
		MerchantID: s.Shop.ID, OrderRef: r.FormValue("order") + "-" + strconv.Itoa(i), AccountLinkID: r.FormValue("link"),
		AmountMinor: products[i].amountMinor, Currency: "KRW", ReturnURL: s.ShopURL + "/order",
	})
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadGateway)
	case payment.NextAction.URL != "":
		http.Redirect(w, r, payment.NextAction.URL, http.StatusSeeOther)
	default:
		http.Redirect(w, r, "/order?payment_intent_id="+payment.ID, http.StatusSeeOther)
	}
}

// showOrder asks the API. That the browser came back proves nothing.
func (s shop) showOrder(w http.ResponseWriter, r *http.Request) {
	v := view{Manifest: s.Manifest}
	path := "/v1/payment-intents/" + url.PathEscape(r.URL.Query().Get("payment_intent_id"))
	if err := s.api.Call(r.Context(), client.Request{Path: path}, &v.Payment); err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	if v.Payment.Fulfillment == "WAIT" {
		w.Header().Set("Refresh", "2")
	} else if v.Payment.AccountLinkID != "" {
		http.SetCookie(w, &http.Cookie{Name: linkCookie, Value: v.Payment.AccountLinkID, HttpOnly: true, SameSite: http.SameSiteLaxMode}) //nolint:gosec // The sandbox has no TLS.
	}
	_ = page.Execute(w, v) // It fails only if the browser has gone.
}
