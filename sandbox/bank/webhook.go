package bank

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const webhookTries = 5

var webhookClient = &http.Client{Timeout: 5 * time.Second}

// announce tells the product how a request has ended.
func (b *Bank) announce(ended request) {
	notify(b, b.reportOn(ended))
	// One that came too late was never in progress.
	if ended.DeclineCode != "expired" && b.strikes("reorder_webhook", b.faults.Load().ReorderWebhookRate) {
		earlier := ended
		earlier.Status, earlier.DeclineCode, earlier.At = processing, "", ended.At.Add(-time.Millisecond)
		notify(b, b.reportOn(earlier))
	}
}

func notify[Message any](b *Bank, message Message) {
	messageID, faults := rand.Text(), b.faults.Load()
	if b.strikes("drop_webhook", faults.DropWebhookRate) {
		return
	}
	if b.strikes("duplicate_webhook", faults.DuplicateWebhookRate) {
		go deliver(b, messageID, message)
	}
	deliver(b, messageID, message)
}

// deliver tries a few times and gives up, as banks do.
func deliver[Message any](b *Bank, messageID string, message Message) {
	for try := 1; try <= webhookTries && post(b, messageID, message) != nil; try++ {
		select {
		case <-b.background.Done():
			return
		case <-time.After(time.Duration(try) * time.Second):
		}
	}
}

func post[Message any](b *Bank, messageID string, message Message) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	signer, err := standardwebhooks.NewWebhook(b.WebhookSecret)
	if err != nil {
		return err
	}
	now := time.Now()
	signature, err := signer.Sign(messageID, now, body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(b.background, http.MethodPost, b.WebhookURL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(standardwebhooks.HeaderWebhookID, messageID)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	response, err := webhookClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("HTTP status %d", response.StatusCode)
	}
	return nil
}
