// Package provider talks to banks. Each institution has its own connections, permits and breaker, so
// that a sick one costs the others nothing.
package provider

import (
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

var (
	institutionID = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,31}$`)
	kftcCode      = regexp.MustCompile(`^[A-Z0-9]{10}$`)
)

// Institution is a bank as an operator configured it.
type Institution struct {
	ID           id.Institution
	Name         string
	Protocol     Protocol
	BaseURL      string
	ClientID     string
	Secrets      Secrets
	Capabilities Capabilities
	// RequestTTL is how long after it is opened a request expires.
	RequestTTL time.Duration
	Settings   Settings
}

// Secrets are stored sealed, together.
type Secrets struct {
	Client secret.Text `json:"client"`
	// Webhook is empty for a bank that sends none.
	Webhook secret.Text  `json:"webhook"`
	KFTC    KFTCContract `json:"kftc,omitzero"`
}

func (i Institution) validate() error {
	_, badWebhookSecret := standardwebhooks.NewWebhook(string(i.Secrets.Webhook))
	contract := i.Secrets.KFTC
	switch {
	case !institutionID.MatchString(string(i.ID)):
		return refusal.Invalid("id", "must be up to 32 letters, digits, - and _, starting with a letter")
	case !Confidential(i.BaseURL):
		return refusal.Invalid("base_url", "must be an https URL, or an http URL on a loopback address")
	case i.Secrets.Client == "":
		return refusal.Invalid("client_secret", "must not be empty")
	case i.Secrets.Webhook != "" && badWebhookSecret != nil:
		return refusal.Invalid("webhook_secret", "must be whsec_ followed by base64")
	case i.RequestTTL < time.Second || i.RequestTTL > 12*time.Hour:
		return refusal.Invalid("request_ttl", "must be from a second to twelve hours")
	case i.Capabilities.DeduplicatesFor != 0 && i.Capabilities.DeduplicatesFor < 2*i.RequestTTL:
		return refusal.Invalid("deduplicates_for", "must be zero, or at least twice the request's time to live")
	case i.Protocol == KFTC && (!kftcCode.MatchString(contract.Code) || len(contract.Account) < 4 || contract.Name == "" || contract.PassPhrase == "" || contract.ConsentDays < 1):
		return refusal.Invalid("kftc", "needs a code of 10 characters, a name, an account, a pass phrase and the days that a consent lasts")
	}
	for code, failure := range contract.Declines {
		if !slices.Contains(movement.FailureCodes(), failure) || failure == movement.NotExecuted || slices.Contains([]string{"", "000", "400", "803", "804", "819", "822"}, code) {
			return refusal.Invalid("kftc_declines", "%s=%s is not a refusal with a known failure code", code, failure)
		}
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
