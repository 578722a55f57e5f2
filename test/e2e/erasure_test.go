package e2e

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func postgresTool(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	var complaint strings.Builder
	command := exec.CommandContext(t.Context(), program, args...)
	command.Stderr = &complaint
	output, err := command.Output()
	check.Equal(t, program+": "+complaint.String(), err, nil)
	return output
}

func TestErasureLeavesNothingOfAPayerInADump(t *testing.T) {
	t.Parallel()
	platform, seller := as(box.Platform.APIKey), newMerchant(t, object{})
	name, username, note := "Payer "+rand.Text(), strings.ToLower(rand.Text()), rand.Text()
	seller.payer = createCaller(t, platform, "payer", object{"name": name, "username": username})
	payer, erase := seller.payer, posting("/v1/payers/"+seller.payer.ID+"/erase", nil)
	payer.enrol(t)
	paid, linkID := seller.sell(t, "ok_other_bank", 0), seller.links["ok_other_bank"]
	transfer := transferOf(linkID, "ok", uniqueAmount())
	transfer["metadata"] = object{"note": note}
	request := posting("/v1/transfers", transfer)
	sent := await(t, payer.Client, call[client.Movement](t, payer.Client, request).ID, "SUCCEEDED")
	guess := posting("/v1/auth/login", object{"username": username, "password": "not the password"})
	check.Equal(t, "a wrong password", send(t, as(""), guess).Status, http.StatusUnauthorized)

	reserved := seller.authorize(t, "ok_other_bank", 0)
	refused := send(t, platform, erase)
	expectProblem(t, refused, http.StatusConflict, "WRONG_STATUS", "id")
	expectText(t, string(refused.Body), reserved.ID+" is AUTHORIZED")
	check.Equal(t, "a refusal changes nothing", get[struct{ Status string }](t, payer.Client, "/v1/account-links/"+linkID).Status, "ACTIVE")
	call[object](t, seller.Client, posting(pathOf(reserved.ID)+"/cancel", nil))
	await(t, seller.Client, reserved.ID, "CANCELED")

	// What is stored sealed or hashed is looked for as it is stored.
	unique := append(pgtest.Value[[]string](t, db, `
		SELECT ARRAY[p.password_hash, encode(a.sealed_secret, 'hex'), encode(a.recovery_digests[1], 'hex'), encode(l.sealed_account_number, 'hex'),
			encode(c.sealed_refresh_token, 'hex'), c.bank_consent_id, encode(m.sealed_payee_number, 'hex')]
		FROM principals p JOIN authenticators a USING (id), account_links l JOIN consents c ON c.id = l.consent_id, movements m
		WHERE p.id = $1 AND l.id = $2 AND m.id = $3`, payer.ID, linkID, sent.ID), name, username, note, request.IdempotencyKey)
	// Other payers have these too, so they count only in a row that names this one.
	shared := append(pgtest.Value[[]string](t, db, `
		SELECT ARRAY[l.name, l.masked_number, m.payee_masked_number, m.payee_fingerprint] FROM account_links l, movements m WHERE l.id = $1 AND m.id = $2`,
		linkID, sent.ID), "\t127.0.0.1\t")
	found := func() (left []string) {
		dump := postgresTool(t, "pg_dump", "--data-only", box.DatabaseURL)
		var own []byte
		for row := range bytes.Lines(dump) {
			byPlatform := bytes.Contains(row, []byte("\t"+box.Platform.ID+"\t127.0.0.1\t")) // That address is the platform's.
			if !byPlatform && (bytes.Contains(row, []byte(payer.ID)) || bytes.Contains(row, []byte(linkID))) {
				own = append(own, row...)
			}
		}
		for i, text := range append(shared[:len(shared):len(shared)], unique...) {
			within := map[bool][]byte{true: own, false: dump}[i < len(shared)]
			if bytes.Contains(within, []byte(text)) || bytes.Contains(within, hex.AppendEncode(nil, []byte(text))) {
				left = append(left, text)
			}
		}
		return left
	}
	check.Equal(t, "what a dump has before", len(found()), len(shared)+len(unique))
	consent := payer.consentAtBank(t, "ok_other_bank")
	pgtest.Exec(t, db, `DELETE FROM link_sessions WHERE payer_id = $1`, payer.ID) // As retention does after a day.

	check.Equal(t, "erased", call[struct{ Erased bool }](t, platform, erase).Erased, true)
	page := textOf(sitAt(t, box.APIURL, box.Operators[0].Username, box.Operators[0].Password).open("/callers/" + payer.ID))
	expectText(t, page, "Erased payer")
	check.Equal(t, "the console offers to bring it back", strings.Contains(page, "Enable") || strings.Contains(page, "Replace"), false)
	check.Eventually(t, patience, "the consent to be given back", func() bool {
		return !pgtest.Value[bool](t, db, `SELECT EXISTS (SELECT FROM consents WHERE bank_consent_id = $1)`, consent.ID)
	})
	check.Equal(t, "what a dump has afterwards", strings.Join(found(), ", "), "")
	check.Equal(t, "addresses of its link callbacks", pgtest.Value[string](t, db, `
		SELECT count(*) || string_agg(address, '') FROM audit_log WHERE subject = $1 AND action = 'link.callback'`, payer.ID), "1")

	expectProblem(t, send(t, payer.Client, client.Request{Path: "/v1/auth/me"}), http.StatusUnauthorized, "UNAUTHENTICATED", "Authorization")
	for _, verb := range []string{"enable", "replace-secret"} {
		expectProblem(t, send(t, admin(t), posting("/v1/payers/"+payer.ID+"/"+verb, nil)), http.StatusConflict, "WRONG_STATUS", "id")
	}
	expectProblem(t, send(t, seller.Client, posting("/v1/refunds", refundOf(paid.ID, 1))), http.StatusConflict, "LINK_NOT_ACTIVE", "")
	seller.expectBalance(t, paid.AmountMinor, 0)
	expectText(t, string(send(t, seller.Client, client.Request{Path: "/v1/events"}).Body), "mandate.revoked")

	output, err := box.Tallyline(t.Context(), "admin", "erase", payer.ID).CombinedOutput()
	check.Equal(t, "erasing again: "+string(output), err, nil)
	output, _ = box.Tallyline(t.Context(), "admin", "erase", seller.ID).CombinedOutput()
	expectText(t, string(output), "only a payer can be erased")
	check.Equal(t, "audit", pgtest.Value[string](t, db, `
		SELECT string_agg(actor_id || ' ' || refusal, ', ' ORDER BY id) FROM audit_log WHERE subject = $1 AND action = 'payer.erase'`, payer.ID),
		box.Platform.ID+" WRONG_STATUS, "+box.Platform.ID+" , command-line ")
	for _, change := range []string{`UPDATE events SET body = ''`, `UPDATE audit_log SET address = ''`, `SET LOCAL tallyline.erasing = 'on'; UPDATE audit_log SET action = ''`} {
		_, err := db.Exec(t.Context(), change+` WHERE false`)
		check.Equal(t, change+" is refused", database.Violates(err, "append_only"), true)
	}
}
