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

// notify tries a few times and gives up, as banks do.
func notify[Message any](b *Bank, message Message) {
	messageID := rand.Text()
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
