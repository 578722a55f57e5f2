// Package provider talks to banks. Each institution has its own connections, permits and breaker, so
// that a sick one costs the others nothing.
package provider

import (
	"net/netip"
	"net/url"
	"regexp"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

const (
	// MaxTimeout bounds an institution's timeout, so that activities can outlast every call.
	MaxTimeout     = 15 * time.Second
	maxConcurrency = 256
)

var institutionID = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,31}$`)

// Institution is a bank as an operator configured it.
type Institution struct {
	ID            id.Institution
	Name          string
	BaseURL       string
	ClientID      string
	ClientSecret  secret.Text
	WebhookSecret secret.Text
	Terms         movement.Terms
	// ConfirmsWithPayer says that the bank asks the payer before it executes a debit, when we ask it to.
	ConfirmsWithPayer bool
	// Concurrency bounds the sends in flight per process. Status queries, and reads of accounts, each have as many permits again.
	Concurrency int
}

func (i Institution) validate() error {
	_, badWebhookSecret := standardwebhooks.NewWebhook(string(i.WebhookSecret))
	switch {
	case !institutionID.MatchString(string(i.ID)):
		return refusal.Invalid("id", "must be up to 32 lower-case letters, digits, - and _, starting with a letter")
	case !Confidential(i.BaseURL):
		return refusal.Invalid("base_url", "must be an https URL, or an http URL on a loopback address")
	case i.ClientSecret == "":
		return refusal.Invalid("client_secret", "must not be empty")
	case badWebhookSecret != nil:
		return refusal.Invalid("webhook_secret", "must be whsec_ followed by base64")
	case i.Terms.Timeout <= 0 || i.Terms.Timeout > MaxTimeout:
		return refusal.Invalid("timeout", "must be above zero and %s at most", MaxTimeout)
	case i.Terms.RequestTTL < i.Terms.Timeout:
		return refusal.Invalid("request_ttl", "must not be shorter than the timeout")
	case i.Terms.DeduplicatesFor != 0 && i.Terms.DeduplicatesFor < 2*i.Terms.RequestTTL:
		return refusal.Invalid("deduplicates_for", "must be zero, or at least twice the request's time to live")
	case i.Concurrency < 1 || i.Concurrency > maxConcurrency:
		return refusal.Invalid("concurrency", "must be from 1 to %d", maxConcurrency)
	}
	return nil
}

// Confidential reports whether secrets sent to this URL stay off the open network.
func Confidential(rawURL string) bool {
	parsed, err := url.Parse(rawURL)
	if err != nil || parsed.Host == "" {
		return false
	}
	address, _ := netip.ParseAddr(parsed.Hostname())
	return parsed.Scheme == "https" || (parsed.Scheme == "http" && address.IsLoopback())
}
