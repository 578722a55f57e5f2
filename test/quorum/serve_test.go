package quorum

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/harness"
	"github.com/tallyline/tallyline/test/pgtest"
)

// installation has no Temporal, which neither creating nor cancelling a payment needs.
func installation(t *testing.T, databaseURL string) *harness.Sandbox {
	t.Helper()
	_, err := os.Stat(harness.Program("tallyline")) // This also keeps a result from being cached across builds.
	check.NoError(t, err)
	port, key := harness.FreePorts(t.Context(), 3), make([]byte, 32)
	rand.Read(key)
	box, address := &harness.Sandbox{}, "127.0.0.1:"+strconv.Itoa(port+1)
	box.APIURL, box.ServeEnv = "http://"+address, map[string]string{
		"TALLYLINE_DATABASE_URL": databaseURL, "TALLYLINE_ENCRYPTION_KEYS": base64.StdEncoding.EncodeToString(key),
		"TALLYLINE_LISTEN": address, "TALLYLINE_PUBLIC_URL": "http://" + address, "TALLYLINE_WEBHOOK_ALLOWED_NETWORKS": "127.0.0.0/8",
		"TALLYLINE_TEMPORAL_ADDRESS": "127.0.0.1:" + strconv.Itoa(port+2),
	}
	return box
}

func run(t *testing.T, box *harness.Sandbox, wantExit int, wantText string, args ...string) []byte {
	t.Helper()
	command := box.Tallyline(t.Context(), args...)
	output, _ := command.CombinedOutput()
	if command.ProcessState.ExitCode() != wantExit || !strings.Contains(string(output), wantText) {
		t.Fatalf("tallyline %v: want exit %d and %q, got %v: %s", args, wantExit, wantText, command.ProcessState, output)
	}
	return output
}

func awaitHealth(t *testing.T, api client.Client, want string) {
	t.Helper()
	check.Eventually(t, patience, want, func() bool {
		var health struct {
			Center, Quorum string
			Centers        []struct {
				Name, Role  string
				Synchronous bool
			}
		}
		return api.Call(t.Context(), client.Request{Path: "/v1/health/centers"}, &health) == nil && fmt.Sprint(health) == want
	})
}

func TestServeTellsNobodyOfACommitThatOneServerHolds(t *testing.T) {
	t.Parallel()
	ctx, primary := t.Context(), newPrimary(t)
	run(t, installation(t, primary.URL("postgres")), 1, "synchronous_standby_names is empty", "serve", "--center", "DC1")
	standby := primary.addStandby("DC1")
	box := installation(t, urlOf(standby, primary))
	run(t, box, 1, "none of the database URL's centres", "serve", "--center", "DC9")
	run(t, box, 1, "3 names of centres for the 2 hosts", "verify", "--center-names", "a,b,c")
	var shop struct {
		ID     string
		APIKey string `json:"api_key"`
	}
	check.NoError(t, json.Unmarshal(run(t, box, 0, "", "admin", "create", "merchant", "Shop"), &shop))

	serve := box.Tallyline(ctx, "serve", "--center", "DC1")
	check.NoError(t, serve.Start())
	t.Cleanup(func() { _ = serve.Wait() }) // The end of the test has killed it.
	anyone, merchant := client.Client{BaseURL: box.APIURL}, client.Client{BaseURL: box.APIURL, Token: shop.APIKey}
	const whole = "{DC1 HELD [{DC1 STANDBY true} {DC2 WRITER false}]}"
	awaitHealth(t, anyone, whole)
	var toldCanceled atomic.Bool
	_, err := merchant.Receive(ctx, func(e client.Event) int {
		toldCanceled.CompareAndSwap(false, e.Data.Status == "CANCELED")
		return http.StatusNoContent
	})
	check.NoError(t, err)
	order := client.PaymentRequest{MerchantID: shop.ID, OrderRef: "1", AmountMinor: 1000, Currency: "KRW"}
	payment, err := merchant.Pay(ctx, order)
	check.NoError(t, err)
	run(t, box, 0, "all 2 copies agree", "verify")

	read := client.Request{Path: "/v1/payment-intents/" + payment.ID}
	cancel := client.Request{Method: http.MethodPost, Path: read.Path + "/cancel"}
	refused := func(request client.Request, says string) {
		response, err := merchant.Do(ctx, request)
		if err != nil || response.Status != http.StatusServiceUnavailable || response.Header.Get("Retry-After") == "" || !strings.Contains(string(response.Body), says) {
			t.Errorf("%s without a quorum: got %v, %v", request.Path, response, err)
		}
	}
	standby.stop()
	canceled := inBackground(func() error { return merchant.Call(ctx, cancel, nil) })
	primary.cancelWait("tallyline sequencer")
	primary.await("the commit to show", `SELECT status = 'CANCELED' FROM movements`)
	// This read and the dispatcher's next round come before serve has noticed the loss, so only their own barriers stop them.
	refused(read, "UNAVAILABLE")
	awaitHealth(t, anyone, "{DC1 LOST [{DC1 UNREACHABLE false} {DC2 WRITER false}]}")

	began := time.Now()
	refused(read, "UNAVAILABLE")
	refused(order.Create(order.OrderRef), "UNAVAILABLE")
	refused(client.Request{Path: "/readyz"}, "UNAVAILABLE")
	refused(client.Sending(nil), "UNAVAILABLE")
	refused(client.Request{Path: "/pay/checkout/" + payment.ID}, "do not pay again")
	refused(client.Request{Path: "/console/payments"}, "UNREACHABLE")
	if took := time.Since(began); took > 4*time.Second {
		t.Errorf("six refusals took %s", took)
	}
	check.NoError(t, anyone.Call(ctx, client.Request{Path: "/healthz"}, nil))
	run(t, box, 1, "DC2 ok: 0 postings", "verify")
	check.Equal(t, "a webhook told of the commit", toldCanceled.Load(), false)

	standby.start()
	awaitHealth(t, anyone, whole)
	_ = canceled() // It has waited for the standby, or has timed out.
	check.NoError(t, merchant.Call(ctx, read, &payment))
	check.Equal(t, "status", payment.Status, "CANCELED")
	pgtest.Exec(t, primary.db, `UPDATE deliveries SET due_at = now() WHERE due_at IS NOT NULL`) // Spares the wait for the lease.
	check.Eventually(t, patience, "the webhook", toldCanceled.Load)
}
