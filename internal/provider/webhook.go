package provider

import (
	"encoding/json/v2"
	"net/http"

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

// VerifyWebhook checks the signature on a webhook's raw body, and returns the bank's id for the event.
func (b *Bank) VerifyWebhook(header http.Header, body []byte) (string, error) {
	verifier, err := standardwebhooks.NewWebhook(string(b.Secrets.Webhook))
	if !b.Capabilities.Webhooks || err != nil || verifier.Verify(body, header) != nil {
		return "", refusal.New(refusal.Unauthenticated, "webhook-signature", "the signature is missing, wrong or too old")
	}
	eventID := header.Get(standardwebhooks.HeaderWebhookID)
	if !printable(eventID, 255) {
		return "", refusal.Invalid("webhook-id", "must be up to 255 characters of visible ASCII")
	}
	return eventID, nil
}

// ReadNotice reads a webhook's body. Any evidence in it gets evidenceID.
func ReadNotice(institution id.Institution, evidenceID id.Evidence, body []byte) (Notice, error) {
	var revocation struct {
		ConsentID string `json:"revoked_consent_id"`
	}
	if json.Unmarshal(body, &revocation) == nil && printable(revocation.ConsentID, maxReferenceLength) {
		return Notice{RevokedConsent: revocation.ConsentID}, nil
	}
	evidence, err := readReport(body, movement.Evidence{ID: evidenceID, Institution: institution, Source: movement.FromWebhook})
	if err != nil {
		return Notice{}, refusal.New(refusal.MalformedRequest, "body", "%v", err)
	}
	evidence.Reference = evidence.Echo
	return Notice{Evidence: evidence}, nil
}
