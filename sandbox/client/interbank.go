package client

import (
	"context"
	"crypto/rand"
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"
	"uuid"
)

// NewID returns a text that is fit for any id in a message.
func NewID() string {
	return rand.Text()
}

// Transfer is one transaction of a pacs.008. Its banks are member ids.
type Transfer struct {
	UETR, TxID       string
	From, To         string
	Amount, Currency string
	// Date and Remittance may be empty. Remittance is written as it is.
	Date, Remittance string
}

// NewTransfer returns a transfer of won, with fresh ids.
func NewTransfer(from, to string, won int64) Transfer {
	return Transfer{UETR: uuid.NewV4().String(), TxID: NewID(), From: from, To: to, Amount: strconv.FormatInt(won, 10), Currency: "KRW", Remittance: "Invoice 1042"}
}

func optional(open, text, end string) string {
	if text == "" {
		return ""
	}
	return open + text + end
}

// Pacs008 writes a pacs.008.001.08.
func Pacs008(messageID string, transfers ...Transfer) []byte {
	message := fmt.Appendf(nil, `<Document xmlns="urn:iso:std:iso:20022:tech:xsd:pacs.008.001.08"><FIToFICstmrCdtTrf>
  <GrpHdr><MsgId>%s</MsgId><CreDtTm>%s</CreDtTm><NbOfTxs>%d</NbOfTxs>
    <SttlmInf><SttlmMtd>CLRG</SttlmMtd></SttlmInf></GrpHdr>`, messageID, time.Now().UTC().Format(time.RFC3339), len(transfers))
	for _, t := range transfers {
		message = fmt.Appendf(message, `
  <CdtTrfTxInf>
    <PmtId><EndToEndId>NOTPROVIDED</EndToEndId>%s%s</PmtId>
    <IntrBkSttlmAmt Ccy="%s">%s</IntrBkSttlmAmt>%s<ChrgBr>SLEV</ChrgBr>
    <Dbtr><Nm>Paying Company</Nm></Dbtr>
    <DbtrAgt><FinInstnId><ClrSysMmbId><MmbId>%s</MmbId></ClrSysMmbId></FinInstnId></DbtrAgt>
    <CdtrAgt><FinInstnId><ClrSysMmbId><MmbId>%s</MmbId></ClrSysMmbId></FinInstnId></CdtrAgt>
    <Cdtr><Nm>Paid Company</Nm></Cdtr><CdtrAcct><Id><Othr><Id>100200300</Id></Othr></Id></CdtrAcct>
    %s
  </CdtTrfTxInf>`, optional("<TxId>", t.TxID, "</TxId>"), optional("<UETR>", t.UETR, "</UETR>"), t.Currency, t.Amount,
			optional("<IntrBkSttlmDt>", t.Date, "</IntrBkSttlmDt>"), t.From, t.To, optional("<RmtInf><Ustrd>", t.Remittance, "</Ustrd></RmtInf>"))
	}
	return append(message, "\n</FIToFICstmrCdtTrf></Document>"...)
}

// Sending is the request that sends a message, with a fresh nonce.
func Sending(message []byte) Request {
	return Request{Method: http.MethodPost, Path: "/v1/rtgs/messages", Body: message, Header: http.Header{
		"Content-Type": {"application/xml"}, "X-Nonce": {NewID()}, "X-Timestamp": {strconv.FormatInt(time.Now().Unix(), 10)},
	}}
}

// Pacs002 is a status report.
type Pacs002 struct {
	Status       string `xml:"FIToFIPmtStsRpt>OrgnlGrpInfAndSts>GrpSts"`
	Reason       string `xml:"FIToFIPmtStsRpt>OrgnlGrpInfAndSts>StsRsnInf>Rsn>Cd"`
	Transactions []struct {
		ID     string `xml:"ClrSysRef"`
		Status string `xml:"TxSts"`
		Reason string `xml:"StsRsnInf>Rsn>Cd"`
	} `xml:"FIToFIPmtStsRpt>TxInfAndSts"`
}

// Fates lists each transaction's reason, or its status if it has none. For a message that was rejected whole,
// it is "message" and the reason.
func (r Pacs002) Fates() string {
	fates := []string{optional("message ", r.Reason, "")}
	for _, t := range r.Transactions {
		fates = append(fates, strings.TrimPrefix(t.Status+t.Reason, "RJCT"))
	}
	return strings.TrimSpace(strings.Join(fates, " "))
}

// Send sends a message. An answer other than 200 is returned as a *Response error.
func (c Client) Send(ctx context.Context, message []byte) (report Pacs002, err error) {
	response, err := c.Do(ctx, Sending(message))
	switch {
	case err != nil:
		return report, err
	case response.Status != http.StatusOK:
		return report, response
	}
	err = xml.Unmarshal(response.Body, &report)
	return report, err
}

// Settle sends a message, and again for as long as any of its transactions is not final.
func (c Client) Settle(ctx context.Context, message []byte) (Pacs002, error) {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		report, err := c.Send(ctx, message)
		if err != nil || (report.Status != "PDNG" && report.Status != "ACSP") {
			return report, err
		}
		time.Sleep(pause)
	}
}

// OpenSettlementAccount is for an operator: it completes a participant's entry, and funds it in won.
func (c Client) OpenSettlementAccount(ctx context.Context, participantID string, entry map[string]any, won int64) error {
	path, withWon := "/v1/rtgs/participants/"+participantID, map[string]any{"currencies": []string{"KRW"}}
	maps.Copy(withWon, entry)
	return errors.Join(
		c.Call(ctx, Request{Method: http.MethodPost, Path: path, Body: withWon}, nil),
		c.Call(ctx, Request{Method: http.MethodPost, Path: path + "/fund", IdempotencyKey: NewID(), Body: map[string]any{"amount_minor": won, "currency": "KRW"}}, nil))
}
