package e2e

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/isotest"
)

// participant is a bank that no other test touches.
type participant struct {
	caller
	member string
}

type interbankTransaction struct {
	ID, Status, Message string
	Returned            int64 `json:"amount_returned_minor"`
	History             []struct {
		Status string
		At     time.Time
	}
}

// newBank has no rate limit to speak of, unless an entry gives it one.
func newBank(t *testing.T, won int64, entries ...object) participant {
	t.Helper()
	root := admin(t)
	p := participant{createCaller(t, root, "participant", object{"name": "Bank <&>", "requests_per_second": 10_000}), client.NewID()}
	check.NoError(t, root.OpenSettlementAccount(t.Context(), p.ID, object{"member_id": p.member, "rate_limit": 1_000_000}, won))
	for _, entry := range entries {
		call[object](t, root, posting("/v1/rtgs/participants/"+p.member, entry))
	}
	return p
}

func (p participant) pays(to participant, won int64) client.Transfer {
	return client.NewTransfer(p.member, to.member, won)
}

func (p participant) settle(t *testing.T, transfers ...client.Transfer) client.Pacs002 {
	t.Helper()
	return p.finish(t, client.Pacs008(client.NewID(), transfers...))
}

// finish sends a message until it is final, and holds the answer to the official schema.
func (p participant) finish(t *testing.T, message []byte) (report client.Pacs002) {
	t.Helper()
	check.Eventually(t, patience, "a final status", func() bool {
		report = reportOf(t, send(t, p.Client, client.Sending(message)), http.StatusOK)
		return report.Status != "PDNG" && report.Status != "ACSP"
	})
	return report
}

func reportOf(t *testing.T, response *client.Response, status int) (report client.Pacs002) {
	t.Helper()
	check.Equal(t, response.Error(), response.Status, status)
	isotest.Valid(t, response.Body, "pacs.002.001.10")
	check.NoError(t, xml.Unmarshal(response.Body, &report))
	return report
}

func (p participant) account(t *testing.T) (balance, held int64) {
	t.Helper()
	won := get[client.List[struct {
		Balance int64 `json:"balance_minor"`
		Held    int64 `json:"held_minor"`
	}]](t, p.Client, "/v1/rtgs/accounts").Data[0]
	return won.Balance, won.Held
}

func (p participant) expectWon(t *testing.T, want int64) {
	t.Helper()
	balance, held := p.account(t)
	check.Equal(t, "balance and held", [2]int64{balance, held}, [2]int64{want, 0})
}

// document fetches a message of ours.
func (p participant) document(t *testing.T, path string, messageType string) string {
	t.Helper()
	response := send(t, p.Client, client.Request{Path: path})
	check.Equal(t, response.Error(), response.Status, http.StatusOK)
	isotest.Valid(t, response.Body, messageType)
	return string(response.Body)
}

type notice struct{ Document, Payment string }

// listen returns a function that waits for the bank's one webhook of a type about an object.
func (p participant) listen(t *testing.T) func(objectID, eventType string) notice {
	t.Helper()
	events := &inbox{}
	receiver, err := p.Receive(t.Context(), events.add)
	check.NoError(t, err)
	t.Cleanup(func() { check.NoError(t, receiver.Close(t.Context())) })
	return func(objectID, eventType string) notice {
		t.Helper()
		check.Eventually(t, patience, eventType, func() bool { return events.distinct(objectID, eventType) == 1 })
		events.mu.Lock()
		defer events.mu.Unlock()
		var event struct{ Data notice }
		check.NoError(t, json.Unmarshal(events.events[objectID][0].Body, &event))
		return event.Data
	}
}

func expectText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		check.Equal(t, fmt.Sprintf("%q is in %.3000s", part, text), strings.Contains(text, part), true)
	}
}

func edit(message []byte, oldAndNew ...string) []byte {
	return []byte(strings.NewReplacer(oldAndNew...).Replace(string(message)))
}

func isoMessage(messageType, root, group, rest string) []byte {
	return fmt.Appendf(nil, `<Document xmlns="urn:iso:std:iso:20022:tech:xsd:%s"><%s><GrpHdr><MsgId>%s</MsgId><CreDtTm>2027-01-02T09:00:00</CreDtTm>%s</GrpHdr>%s</%[2]s></Document>`,
		messageType, root, client.NewID(), group, rest)
}

const oneTransaction = `<NbOfTxs>1</NbOfTxs><SttlmInf><SttlmMtd>CLRG</SttlmMtd></SttlmInf>`

// pacs004 returns won of the payment that the elements in original point at.
func pacs004(original string, won int64) []byte {
	return isoMessage("pacs.004.001.10", "PmtRtr", oneTransaction, fmt.Sprintf(
		`<TxInf><RtrId>%s</RtrId>%s<RtrdIntrBkSttlmAmt Ccy="KRW">%d</RtrdIntrBkSttlmAmt><RtrRsnInf><Rsn><Cd>AC04</Cd></Rsn></RtrRsnInf></TxInf>`,
		client.NewID(), original, won))
}

func pacs028(inquiries string) []byte {
	return isoMessage("pacs.028.001.03", "FIToFIPmtStsReq", "", inquiries)
}
