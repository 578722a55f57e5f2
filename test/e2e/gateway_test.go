package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/isotest"
)

// auditTrail lists what the audit log says of a caller's messages, oldest first.
func auditTrail(t *testing.T, callerID string) (trail string) {
	t.Helper()
	check.NoError(t, db.QueryRow(t.Context(), `
		SELECT string_agg(coalesce(nullif(refusal, ''), 'ok'), ' ' ORDER BY id) FROM audit_log
		WHERE actor_id = $1 AND (action = 'rtgs.message' OR subject = 'POST /v1/rtgs/messages')`, callerID).Scan(&trail))
	return trail
}

func TestTheGatewayChecksInOrderAndAuditsEachDecision(t *testing.T) {
	t.Parallel()
	a, b, receiver := newBank(t, 100, object{"rate_limit": 7}), newBank(t, 100), newBank(t, 100, object{"role": "RECEIVER", "rate_limit": 1})
	// This message would fail the binding, the last check.
	forged := client.Pacs008(client.NewID(), b.pays(a, 5))
	with := func(header, value string) client.Request {
		request := client.Sending(forged)
		request.Header.Set(header, value)
		return request
	}
	stale := with("X-Timestamp", strconv.FormatInt(time.Now().Add(-6*time.Minute).Unix(), 10))
	expectProblem(t, send(t, as("a.b.c"), stale), http.StatusUnauthorized, "UNAUTHENTICATED", "Authorization")
	for range 2 {
		expectProblem(t, send(t, receiver.Client, stale), http.StatusForbidden, "FORBIDDEN", "Authorization")
	}
	expectProblem(t, send(t, a.Client, stale), http.StatusBadRequest, "STALE_TIMESTAMP", "X-Timestamp")
	// A slow machine must not spread the requests over two windows.
	connect(t, box.DatabaseURL).do(t, `UPDATE rtgs_rate_windows SET ends_at = now() + '1 hour' WHERE participant_id = $1`, a.ID)
	expectProblem(t, send(t, a.Client, with("X-Timestamp", time.Now().Add(6*time.Minute).Format(time.RFC3339))), http.StatusBadRequest, "STALE_TIMESTAMP", "X-Timestamp")
	expectProblem(t, send(t, a.Client, with("X-Timestamp", "")), http.StatusBadRequest, "MALFORMED_REQUEST", "X-Timestamp")
	expectProblem(t, send(t, a.Client, with("X-Nonce", "")), http.StatusBadRequest, "MALFORMED_REQUEST", "X-Nonce")
	once := with("X-Timestamp", time.Now().In(time.FixedZone("", 9*3600)).Format(time.RFC3339Nano))
	check.Equal(t, "fate", reportOf(t, send(t, a.Client, once), http.StatusForbidden).Fates(), "AG01")
	expectProblem(t, send(t, a.Client, once), http.StatusConflict, "NONCE_REUSED", "X-Nonce")
	// Naming itself as the instructing agent does not let a bank speak for another participant.
	viaMe := edit(client.Pacs008(client.NewID(), b.pays(receiver, 5)), "<Dbtr>",
		"<InstgAgt><FinInstnId><ClrSysMmbId><MmbId>"+a.member+"</MmbId></ClrSysMmbId></FinInstnId></InstgAgt><Dbtr>")
	reportOf(t, send(t, a.Client, client.Sending(viaMe)), http.StatusForbidden)

	limited := send(t, a.Client, stale)
	expectProblem(t, limited, http.StatusTooManyRequests, "RATE_LIMITED", "")
	check.Equal(t, "it says when to come back", limited.Header.Get("Retry-After") != "", true)
	check.Equal(t, "audit", auditTrail(t, a.ID), "STALE_TIMESTAMP STALE_TIMESTAMP MALFORMED_REQUEST MALFORMED_REQUEST FORBIDDEN NONCE_REUSED FORBIDDEN RATE_LIMITED")
	check.Equal(t, "audit", auditTrail(t, receiver.ID), "FORBIDDEN FORBIDDEN")
	a.expectWon(t, 100)
	b.expectWon(t, 100)
}

func TestMessagesThatCannotBeReadOrDoNotAddUpAreRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	a, b := newBank(t, 100), newBank(t, 100)
	good := client.Pacs008("same-id", a.pays(b, 5))
	for cause, message := range map[string][]byte{
		"DOCTYPE": append([]byte(`<!DOCTYPE d [<!ENTITY e "x">]>`), good...), "unexpected EOF": good[:200], "not XML": []byte(`{"amount": 5}`),
		"no element": nil, "nested": bytes.Repeat([]byte("<a>"), 100_000),
	} {
		response := send(t, a.Client, client.Sending(message))
		check.Equal(t, response.Error(), response.Status, http.StatusBadRequest)
		isotest.Valid(t, response.Body, "admi.002.001.01")
		expectText(t, string(response.Body), cause, fmt.Sprintf("%x", sha256.Sum256(message))[:32])
	}
	for _, c := range []struct{ old, new, reason, element string }{
		{"<ChrgBr>SLEV</ChrgBr>", "", "FF01", "ChrgBr"},
		{"same-id", strings.Repeat("<![CDATA[<]]>", 36), "FF01", "MsgId"},
		{">5<", ">-5<", "FF01", "IntrBkSttlmAmt"},
		{"pacs.008.001.08", "pacs.008.001.05", "FF01", "pacs.008.001.05"},
		{"pacs.008.001.08", "camt.056.001.08", "FF01", "camt.056.001.08"},
		{"<NbOfTxs>1", "<NbOfTxs>2", "AM18", "NbOfTxs"},
		{"</NbOfTxs>", "</NbOfTxs><CtrlSum>5.01</CtrlSum>", "AM10", "CtrlSum"},
	} {
		response := send(t, a.Client, client.Sending(edit(good, c.old, c.new)))
		check.Equal(t, c.new, reportOf(t, response, http.StatusOK).Fates(), "message "+c.reason)
		expectText(t, string(response.Body), c.element)
	}
	a.expectWon(t, 100)
	check.Equal(t, "the corrected message, under the same id", a.finish(t, good).Fates(), "ACCC")
}

func TestTheSandboxPrintsAMessageThatSettles(t *testing.T) {
	t.Parallel()
	welcome := box.Welcome()
	_, commands, _ := strings.Cut(welcome, "The answer is a pacs.002:")
	commands, _, _ = strings.Cut(commands, "</Document>'")
	answer, err := exec.CommandContext(t.Context(), "bash", "-c", commands+"</Document>'").Output()
	check.NoError(t, err)
	isotest.Valid(t, answer, "pacs.002.001.10")
	receiver := participant{Client: login(t, box.Participants[1].Username, box.Participants[1].Password)}
	check.Eventually(t, patience, "the credit", func() bool { balance, _ := receiver.account(t); return balance == 1_000_250_000 })
}
