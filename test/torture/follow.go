package main

import (
	"context"
	"crypto/sha256"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/torture/checker"
)

// subscribe gives every party that gets events an endpoint, which now and then turns one away.
func (t *torture) subscribe(ctx context.Context) error {
	for recipient, token := range map[string]string{
		t.box.Merchants[0].ID: t.box.Merchants[0].APIKey, t.box.Platform.ID: t.box.Platform.APIKey,
		t.box.Participants[0].CallerID: t.participants[0], t.box.Participants[1].CallerID: t.participants[1],
	} {
		receiver, err := client.Client{BaseURL: t.box.APIURL, Token: token}.Receive(ctx, func(e client.Event) int {
			if t.storming.Load() && rand.IntN(100) == 0 {
				t.count(webhookRefused)
				return http.StatusServiceUnavailable
			}
			webhook := checker.Webhook{Sighting: sightingOf(e.Data), Recipient: recipient, EventID: e.ID, Digest: sha256.Sum256(e.Body)}
			t.note(func(c *checker.Clients) { c.Webhooks = append(c.Webhooks, webhook) })
			t.follow(ctx, e.Data)
			return http.StatusNoContent
		})
		if err != nil {
			return err
		}
		t.cleanups = append(t.cleanups, func() error {
			_ = receiver.Close(ctx) // After an interruption its serve may be down, and the endpoint goes with the sandbox.
			return nil
		})
		t.note(func(c *checker.Clients) { c.Subscribers = append(c.Subscribers, recipient) })
	}
	return nil
}

func sightingOf(m client.Movement) checker.Sighting {
	return checker.Sighting{ID: m.ID, Status: m.Status, Version: m.StatusVersion}
}

func (t *torture) told(ctx context.Context, m client.Movement) {
	t.noteSighting(sightingOf(m))
	t.follow(ctx, m)
}

// follow does, once, what a status asks of the merchant or the payer.
func (t *torture) follow(ctx context.Context, m client.Movement) {
	var errand func()
	switch {
	case m.Status == "PROCESSING" || m.Status == "UNKNOWN" || m.Status == "CAPTURED":
		t.unfinished.add(m.ID)
		return
	case m.Status == "AUTHORIZED":
		errand = func() { t.captureOrCancel(ctx, m) }
	case m.NextAction.Reason == "BANK_CONFIRMATION":
		errand = func() { t.confirmAtBank(ctx, m) }
	case m.NextAction.Reason != "":
		errand = func() { t.cancel(ctx, m.ID) } // The payer does not come to the checkout.
	default:
		return
	}
	if _, done := t.followed.LoadOrStore(sightingOf(m), true); !done {
		t.errands.Add(1)
		go func() { defer t.errands.Add(-1); errand() }()
	}
}

// lot is a number below ten that depends only on the seed's choice of amount.
func lot(m client.Movement) int64 {
	return m.AmountMinor % 10
}

func (t *torture) captureOrCancel(ctx context.Context, m client.Movement) {
	switch lot(m) {
	case 0: // It is left to expire.
	case 1, 2:
		t.cancel(ctx, m.ID)
	case 3, 4:
		captured := make(chan struct{})
		go func() { defer close(captured); t.capture(ctx, m.ID, m.AmountMinor) }()
		t.cancel(ctx, m.ID)
		<-captured
	case 5, 6:
		t.capture(ctx, m.ID, m.AmountMinor/2)
	default:
		t.capture(ctx, m.ID, m.AmountMinor)
	}
}

func (t *torture) capture(ctx context.Context, id string, amountMinor int64) {
	if t.act(ctx, t.box.Merchants[0].APIKey, posting("/v1/payment-intents/"+id+"/capture", "capture "+id, object{"amount_minor": amountMinor})) {
		t.note(func(c *checker.Clients) { c.Captures[id] = amountMinor })
	}
}

func (t *torture) cancel(ctx context.Context, id string) {
	token := t.box.Merchants[0].APIKey
	path := "/v1/payment-intents/"
	if strings.HasPrefix(id, "tr_") {
		token, path = t.box.Payer.AccessToken, "/v1/transfers/"
	}
	if t.act(ctx, token, posting(path+id+"/cancel", "", nil)) {
		t.note(func(c *checker.Clients) { c.Cancels[id] = true })
	}
}

// act reports whether a request about a movement was acknowledged. It may fairly come too late.
func (t *torture) act(ctx context.Context, token string, request client.Request) bool {
	var answer client.Movement
	switch refusal := t.call(ctx, token, request, &answer); refusal {
	case "":
		t.told(ctx, answer)
		return true
	case "WRONG_STATUS", "OUTCOME_UNKNOWN":
	default:
		t.complain("%s was refused with %s", request.Path, refusal)
	}
	return false
}

func (t *torture) confirmAtBank(ctx context.Context, m client.Movement) {
	form := client.Form(m.NextAction.URL, url.Values{"decision": {"approve"}})
	if lot(m) == 9 {
		form = client.Form(m.NextAction.URL, url.Values{"decision": {"decline"}})
	}
	for (client.Client{}).Call(ctx, form, nil) != nil && pause(ctx, pollEvery) {
		t.count(clientRetry)
	}
}
