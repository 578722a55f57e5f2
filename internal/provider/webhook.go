package provider

import (
	"net/http"

	"github.com/go-json-experiment/json"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/refusal"
)

// Notice is what a bank's webhook says: that the payer has withdrawn a consent, or else evidence.
type Notice struct {
	RevokedConsent string
	Evidence       movement.Evidence
}

// ReadWebhook verifies the signature on a webhook's raw body, and then reads it.
func (b *Bank) ReadWebhook(header http.Header, body []byte) (Notice, error) {
	verifier, err := standardwebhooks.NewWebhook(string(b.WebhookSecret))
	if err != nil {
		return Notice{}, err
	}
	if verifier.Verify(body, header) != nil {
		return Notice{}, refusal.New(refusal.Unauthenticated, "webhook-signature", "the signature is missing, wrong or too old")
	}
	var revocation struct {
		ConsentID string `json:"revoked_consent_id"`
	}
	if json.Unmarshal(body, &revocation) == nil && printable(revocation.ConsentID, maxReferenceLength) {
		return Notice{RevokedConsent: revocation.ConsentID}, nil
	}
	evidence, err := readReport(body, movement.Evidence{ID: id.NewEvidence(), Institution: b.ID, Source: movement.FromWebhook})
	if err != nil {
		return Notice{}, refusal.New(refusal.MalformedRequest, "body", "%v", err)
	}
	evidence.Reference = evidence.Echo
	return Notice{Evidence: evidence}, nil
}
