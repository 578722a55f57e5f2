package webhook

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/secret"
	"github.com/tallyline/tallyline/sequencer"
)

const (
	deliveryTimeout  = 10 * time.Second
	maxResponseBytes = 16 << 10

	firstRetry = time.Second
	maxRetry   = 4 * time.Hour
	// retryFor outlasts a weekend's outage.
	retryFor = 72 * time.Hour
)

// State is where a delivery stands.
type State string

// The states of a delivery.
const (
	Pending   State = "PENDING"
	Delivered State = "DELIVERED"
	Dead      State = "DEAD"
	Dropped   State = "DROPPED"
)

// delivery is one claimed try at getting one event to one endpoint.
type delivery struct {
	Event           sequencer.EventSeq
	Endpoint        id.Endpoint
	Attempt         int
	QueuedAt        time.Time
	EventID         id.Event
	Body            string
	URL             string
	Secret          secret.Sealed
	PreviousSecret  secret.Sealed
	EndpointDeleted bool
}

// result is how a try ended.
type result struct {
	delivery
	state   State
	retryAt time.Time
	failure string
}

// conclude decides what follows a try that ended with err.
func (d delivery) conclude(err error, now time.Time) result {
	if err == nil {
		return result{delivery: d, state: Delivered}
	}
	// The text may quote the receiver, and the database takes neither NUL nor broken UTF-8.
	failure := strings.Trim(strconv.QuoteToASCII(fmt.Sprintf("%.200s", err)), `"`)
	if now.Sub(d.QueuedAt) >= retryFor {
		return result{delivery: d, state: Dead, failure: failure}
	}
	// Waiting as long again as it has waited so far makes the waits grow.
	wait := min(max(now.Sub(d.QueuedAt), firstRetry), maxRetry)
	jittered := wait/2 + rand.N(wait/2) //nolint:gosec // Jitter needs no secrecy.
	return result{delivery: d, state: Pending, retryAt: now.Add(jittered), failure: failure}
}

// sign lists one signature per valid secret, as Standard Webhooks provides for a rotation.
func (d delivery) sign(keys *secret.Keyring, now time.Time) (string, error) {
	var signatures []string
	for _, sealed := range []secret.Sealed{d.Secret, d.PreviousSecret} {
		if sealed == nil {
			continue
		}
		signingSecret, err := keys.Open(sealed, string(d.Endpoint))
		if err != nil {
			return "", err
		}
		signer, err := standardwebhooks.NewWebhook(string(signingSecret))
		if err != nil {
			return "", err
		}
		signature, err := signer.Sign(string(d.EventID), now, []byte(d.Body))
		if err != nil {
			return "", err
		}
		signatures = append(signatures, signature)
	}
	return strings.Join(signatures, " "), nil
}

func (d delivery) send(ctx context.Context, client *http.Client, keys *secret.Keyring) error {
	now := time.Now()
	signature, err := d.sign(keys, now)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, d.URL, strings.NewReader(d.Body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Tallyline")
	request.Header.Set(standardwebhooks.HeaderWebhookID, string(d.EventID))
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxResponseBytes) // Only so that the connection can be reused.
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("HTTP status %d", response.StatusCode)
	}
	return nil
}
