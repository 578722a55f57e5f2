package client

import (
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// BankWebhook is a report that is signed as a bank would sign it, whatever it says.
func BankWebhook(institution, secret, eventID string, report any) (Request, error) {
	body, err := json.Marshal(report)
	if err != nil {
		return Request{}, err
	}
	signer, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return Request{}, err
	}
	now := time.Now()
	signature, err := signer.Sign(eventID, now, body)
	return Request{Method: http.MethodPost, Path: "/v1/bank-webhooks/" + institution, Body: body, Header: http.Header{
		"Webhook-Id": {eventID}, "Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)}, "Webhook-Signature": {signature},
	}}, err
}
