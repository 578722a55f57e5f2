package provider

import (
	"net/http"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/refusal"
)

// ReadWebhook verifies the signature on a webhook's raw body, and returns what it says.
func (b *Bank) ReadWebhook(header http.Header, body []byte) (movement.Evidence, error) {
	verifier, err := standardwebhooks.NewWebhook(string(b.WebhookSecret))
	if err != nil {
		return movement.Evidence{}, err
	}
	if verifier.Verify(body, header) != nil {
		return movement.Evidence{}, refusal.New(refusal.Unauthenticated, "webhook-signature", "the signature is missing, wrong or too old")
	}
	evidence, err := readReport(body, movement.Evidence{ID: id.NewEvidence(), Institution: b.ID, Source: movement.FromWebhook})
	if err != nil {
		return evidence, refusal.New(refusal.MalformedRequest, "body", "%v", err)
	}
	evidence.Reference = evidence.Echo
	return evidence, nil
}
