package webhook_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/outbox"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/secret"
	"github.com/tallyline/tallyline/internal/webhook"
	"github.com/tallyline/tallyline/sequencer"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var loopback = webhook.Guard{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}

// This test dials nothing.
func TestGuardPermitsOnlyPublicHTTPSByDefault(t *testing.T) {
	for address, public := range map[string]bool{
		"8.8.8.8": true, "2606:4700::1111": true, "::ffff:8.8.8.8": true,
		"127.0.0.1": false, "10.0.0.1": false, "172.16.0.1": false, "192.168.0.1": false, "169.254.169.254": false,
		"100.100.100.200": false, "0.0.0.0": false, "0.1.2.3": false, "224.0.0.1": false, "255.255.255.255": false, "198.18.0.1": false,
		"::1": false, "::": false, "fe80::1%eth0": false, "fd00::1": false, "::ffff:10.0.0.1": false, "::10.0.0.1": false,
		"64:ff9b::a00:1": false, "2002:a00:1::": false,
	} {
		check.Equal(t, "https to "+address, webhook.Guard{}.Permits(netip.MustParseAddr(address), true), public)
		check.Equal(t, "http to "+address, webhook.Guard{}.Permits(netip.MustParseAddr(address), false), false)
	}
	check.Equal(t, "allowed network", loopback.Permits(netip.MustParseAddr("127.0.0.1"), false), true)
	check.Equal(t, "outside it", loopback.Permits(netip.MustParseAddr("10.0.0.1"), true), false)
	for url, fine := range map[string]bool{
		"https://shop.example/hook": true, "http://shop.example": false, "https://10.0.0.1": false, "https://[::1]": false,
		"ftp://shop.example": false, "/hook": false, "https://user:password@shop.example": false,
	} {
		check.Equal(t, url, webhook.Guard{}.CheckURL(url) == nil, fine)
	}
}

type fixture struct {
	*testing.T
	webhook.Endpoints
	seq   *sequencer.Sequencer
	owner id.Principal
}

func setUp(t *testing.T) fixture {
	db := pgtest.New(t)
	keys, err := secret.NewKeyring([]string{base64.StdEncoding.EncodeToString(make([]byte, 32))})
	check.NoError(t, err)
	pgtest.Exec(t, db, `INSERT INTO principals (id, kind, name) VALUES ('mer_1', 'merchant', 'Shop')`)
	return fixture{t, webhook.Endpoints{DB: db, Keys: keys, Guard: loopback}, pgtest.Sequencer(t, db), "mer_1"}
}

func (f fixture) listen(handler http.HandlerFunc) webhook.Endpoint {
	server := httptest.NewServer(handler)
	f.Cleanup(server.Close)
	endpoint, err := f.Create(f.Context(), f.owner, server.URL)
	check.NoError(f, err)
	return endpoint
}

func (f fixture) publish(count int) {
	_, err := sequencer.Submit(f.Context(), f.seq, func(b *sequencer.Batch) (sequencer.Decision[int], error) {
		return sequencer.Decision[int]{Change: func() {
			for i := range count {
				outbox.Publish(b, f.owner, "test.happened", map[string]int{"n": i})
			}
		}}, nil
	})
	check.NoError(f, err)
}

func (f fixture) dispatch(guard webhook.Guard) {
	endpoints := f.Endpoints
	endpoints.Guard = guard
	ctx, stop := context.WithCancel(f.Context())
	var running sync.WaitGroup
	running.Go(func() {
		webhook.NewDispatcher(endpoints, slog.New(slog.DiscardHandler)).Run(ctx, f.seq.EventsCommitted())
	})
	f.Cleanup(func() { stop(); running.Wait() })
}

func (f fixture) await(count int, condition string) {
	f.Helper()
	check.Eventually(f, 8*time.Second, "deliveries where "+condition, func() bool {
		return pgtest.Value[int](f, f.DB, `SELECT count(*) FROM deliveries WHERE `+condition) == count
	})
}

func TestDeliveryIsSignedAndRetriedUnderOneID(t *testing.T) {
	f := setUp(t)
	type received struct {
		header http.Header
		body   []byte
	}
	tries := make(chan received, 10)
	endpoint := f.listen(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if tries <- (received{r.Header, body}); len(tries) == 1 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	rotated, err := f.RotateSecret(t.Context(), f.owner, endpoint.ID)
	check.NoError(t, err)
	f.dispatch(loopback)
	f.publish(1)
	f.await(1, `state = 'DELIVERED' AND attempts = 2`)

	retired, err := standardwebhooks.NewWebhook(string(endpoint.Secret))
	check.NoError(t, err)
	verifier, err := standardwebhooks.NewWebhook(string(rotated.Secret))
	check.NoError(t, err)
	first, second := <-tries, <-tries
	check.NoError(t, verifier.Verify(second.body, second.header))
	check.NoError(t, retired.Verify(second.body, second.header))
	check.Equal(t, "id", second.header.Get("webhook-id"), first.header.Get("webhook-id"))
	check.Equal(t, "a changed body verifies", verifier.Verify(append(second.body, ' '), second.header) == nil, false)

	pgtest.Exec(t, f.DB, `UPDATE webhook_endpoints SET previous_until = now()`)
	f.publish(1)
	later := <-tries
	check.NoError(t, verifier.Verify(later.body, later.header))
	check.Equal(t, "the old secret verifies after the overlap", retired.Verify(later.body, later.header) == nil, false)
}

func TestHangingEndpointDelaysNoOtherAndTwoDispatchersShareTheWork(t *testing.T) {
	f := setUp(t)
	f.listen(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body); <-r.Context().Done() })
	var received atomic.Int64
	f.listen(func(http.ResponseWriter, *http.Request) { received.Add(1) })
	f.dispatch(loopback)
	f.dispatch(loopback)
	f.publish(500)
	f.await(500, `state = 'DELIVERED'`) // Sooner than the first hanging delivery times out.
	check.Equal(t, "received", received.Load(), 500)
}

func TestDeliveryDiesAfterThreeDaysAndCanBeResent(t *testing.T) {
	f := setUp(t)
	var repaired atomic.Bool
	endpoint := f.listen(func(w http.ResponseWriter, _ *http.Request) {
		if !repaired.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	f.publish(2)
	pgtest.Exec(t, f.DB, `UPDATE deliveries SET queued_at = now() - (70 + 1.5 * event_seq) * interval '1 hour'`)
	f.dispatch(loopback)
	f.await(2, `failures -> 0 ->> 'error' = 'HTTP status 503' AND state = CASE event_seq WHEN 1 THEN 'PENDING' ELSE 'DEAD' END`)

	log, err := f.Deliveries(t.Context(), f.owner, endpoint.ID, false, page.Request{Limit: 10})
	check.NoError(t, err)
	dead, err := f.Deliveries(t.Context(), f.owner, endpoint.ID, true, page.Request{Limit: 10})
	check.NoError(t, err)
	check.Equal(t, "log", fmt.Sprint(len(log.Data), len(dead.Data), dead.Data[0].Failures[0].Error), "2 1HTTP status 503")

	repaired.Store(true)
	for delivered, event := range []id.Event{"", log.Data[1].EventID} {
		queued, err := f.Resend(t.Context(), f.owner, endpoint.ID, event)
		check.NoError(t, err)
		check.Equal(t, "queued", queued, 1)
		f.await(delivered+1, `state = 'DELIVERED'`)
	}
}

func TestGuardHoldsAtDialTime(t *testing.T) {
	f := setUp(t)
	var reached atomic.Int64
	endpoint := f.listen(func(http.ResponseWriter, *http.Request) { reached.Add(1) })
	_, err := f.Create(t.Context(), f.owner, strings.Replace(endpoint.URL, "http://127.0.0.1", "https://localhost", 1))
	check.NoError(t, err)
	f.dispatch(webhook.Guard{})
	f.publish(1)
	f.await(2, `failures -> 0 ->> 'error' LIKE '%are not allowed%'`)
	check.Equal(t, "reached", reached.Load(), 0)
}

func TestRedirectIsNotFollowedAndADeletedEndpointGetsNothing(t *testing.T) {
	f := setUp(t)
	var reached atomic.Int64
	deleted := f.listen(func(http.ResponseWriter, *http.Request) { reached.Add(1) })
	f.listen(http.RedirectHandler(deleted.URL, http.StatusTemporaryRedirect).ServeHTTP)
	f.publish(1)
	check.NoError(t, f.Delete(t.Context(), f.owner, deleted.ID))
	f.dispatch(loopback)
	f.await(2, `state = 'DROPPED' OR failures -> 0 ->> 'error' = 'HTTP status 307'`)
	check.Equal(t, "reached", reached.Load(), 0)
}
