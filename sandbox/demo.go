package sandbox

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/sandbox/manifest"
)

func (s *sandbox) examplePayment(orderRef string) client.PaymentRequest {
	return client.PaymentRequest{
		MerchantID: s.manifest.Merchants[0].ID, OrderRef: orderRef, AccountLinkID: s.manifest.Accounts["ok"].LinkID,
		AmountMinor: 12900, Currency: "KRW",
	}
}

// demonstrate follows one payment from the API to the bank, the ledger and the shop.
func (s *sandbox) demonstrate(ctx context.Context) error {
	merchant := client.Client{BaseURL: s.manifest.APIURL, Token: s.manifest.Merchants[0].APIKey}
	request := s.examplePayment("demo-" + strings.ToLower(rand.Text()[:8]))
	events := make(chan client.Event, 16)
	receiver, err := merchant.Receive(ctx, func(event client.Event) int {
		if event.Data.OrderRef == request.OrderRef {
			events <- event
		}
		return http.StatusNoContent
	})
	if err != nil {
		return err
	}
	defer receiver.Close(ctx)

	var answer json.RawMessage
	if err := merchant.Call(ctx, request.Create(request.OrderRef), &answer); err != nil {
		return err
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, answer, "   ", "  "); err != nil {
		return err
	}
	fmt.Printf("\n1. A shop asks for 12,900 KRW with POST /v1/payment-intents, and gets:\n   %s\n", &indented)

	var event client.Event
	select {
	case event = <-events:
	case <-time.After(30 * time.Second):
		return errors.New("no webhook arrived")
	case <-ctx.Done():
		return ctx.Err()
	}
	fmt.Printf("2. The shop gets the webhook %s, and its signature is good.\n", event.Type)

	var books bank.Statement
	if err := (client.Client{BaseURL: s.manifest.BankURL}).Call(ctx, client.Request{Path: "/control/accounts/ok"}, &books); err != nil {
		return err
	}
	if len(books.Movements) == 0 {
		return errors.New("the bank's books show no debit")
	}
	last := books.Movements[len(books.Movements)-1]
	fmt.Printf("3. The bank's own books show %d KRW under reference %s.\n", last.AmountMinor, last.Reference)

	verdict, err := s.tallyline("verify").CombinedOutput()
	summary, _, _ := strings.Cut(string(verdict), "\n")
	fmt.Printf("4. `tallyline verify` replays the ledger: %s\n", summary)
	fmt.Printf("5. Open the payment's workflow and press Reset. It runs again, and no money moves:\n   %s/namespaces/%s/workflows/%s\n",
		s.manifest.TemporalUIURL, namespace, event.Data.ID)
	return err
}

func (s *sandbox) printWelcome() {
	m := s.manifest
	request := s.examplePayment("order-" + strings.ToLower(rand.Text()[:8]))
	body, _ := json.Marshal(request) // Strings and numbers always encode.
	fmt.Printf(`
The sandbox is ready. Ctrl-C stops it.

  Console       %[14]s  (log in as %[9]s with %[10]s; "make day" or "tallyline-sandbox day" fills it)
  Demo shop     %[1]s  (log in as %[2]s with %[3]s)
  API           %[4]s  (OpenAPI at /openapi.json)
  Temporal UI   %[5]s
  Metrics       %[15]s
  Bank's books  %[6]s/control/accounts/ok
  Merchant      %[7]s  key %[8]s
  The rest      %[11]s

Make a payment. Paste it twice, and it is still one:

  curl %[4]s/v1/payment-intents \
    -H 'Authorization: Bearer %[8]s' \
    -H 'Idempotency-Key: %[12]s' -H 'Content-Type: application/json' \
    -d '%[13]s'

`, m.ShopURL, m.Payer.Username, m.Payer.Password, m.APIURL, m.TemporalUIURL, m.BankURL, m.Merchants[0].ID, m.Merchants[0].APIKey,
		m.Operators[0].Username, m.Operators[0].Password, s.path(manifest.FileName), request.OrderRef, body, m.ConsoleURL, m.MetricsURL)
	s.printInterbankMessage()
}

func (s *sandbox) printInterbankMessage() {
	m := s.manifest
	from, to := m.Participants[0], m.Participants[1]
	fmt.Printf(`Pay from one bank to another with a pacs.008. The answer is a pacs.002:

  TOKEN=$(curl -s %[1]s/v1/auth/login -d '{"username": "%[2]s", "password": "%[3]s"}' | cut -d '"' -f 4)
  curl %[1]s/v1/rtgs/messages -H "Authorization: Bearer $TOKEN" \
    -H "X-Timestamp: $(date +%%s)" -H "X-Nonce: $(date +%%s%%N)" -H 'Content-Type: application/xml' --data-binary '%[4]s'

`, m.APIURL, from.Username, from.Password, client.Pacs008(client.NewID(), client.NewTransfer(from.ID, to.ID, 250_000)))
}
