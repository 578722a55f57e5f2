package interbank

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func (s *Service) receive(t *testing.T, sender id.Principal, message []byte) Answer {
	t.Helper()
	answer, err := s.Receive(t.Context(), audit.Actor{ID: sender}, message)
	check.NoError(t, err)
	check.Equal(t, "rejection", answer.Rejection, nil)
	return answer
}

func element(name string, content ...string) string {
	return "<" + name + ">" + strings.Join(content, "") + "</" + name + ">"
}

func group(messageID, messageType string) string {
	return element("OrgnlGrpInf", element("OrgnlMsgId", messageID), element("OrgnlMsgNmId", messageType))
}

func pacs028(content string) []byte {
	return []byte(`<Document xmlns="urn:iso:std:iso:20022:tech:xsd:pacs.028.001.03"><FIToFIPmtStsReq>
		<GrpHdr><MsgId>q</MsgId><CreDtTm>2027-01-02T09:00:00</CreDtTm></GrpHdr>` + content + `</FIToFIPmtStsReq></Document>`)
}

// pacs004 returns one won of each original.
func pacs004(messageID string, originals ...string) []byte {
	message := fmt.Appendf(nil, `<Document xmlns="urn:iso:std:iso:20022:tech:xsd:pacs.004.001.09"><PmtRtr><GrpHdr><MsgId>%s</MsgId>
		<CreDtTm>2027-01-02T09:00:00</CreDtTm><NbOfTxs>%d</NbOfTxs><SttlmInf><SttlmMtd>CLRG</SttlmMtd></SttlmInf></GrpHdr>`, messageID, len(originals))
	for _, original := range originals {
		message = append(message, element("TxInf", original, `<RtrdIntrBkSttlmAmt Ccy="KRW">1</RtrdIntrBkSttlmAmt>`)...)
	}
	return append(message, `</PmtRtr></Document>`...)
}

func TestAStatusRequestFindsTheTransactionThatItMeans(t *testing.T) {
	const payment, giveBack, unknown = "pacs.008.001.08", "pacs.004.001.09", string(iso20022.NoOriginal)
	s := newService(t, pgtest.New(t))
	s.addBanks(t, 100, "a", "b")
	transfer, other := client.NewTransfer("a", "b", 30), client.NewTransfer("a", "b", 1)
	paid, err := s.finish(t.Context(), s.receive(t, "a", client.Pacs008("first", transfer)).Outcomes[0])
	check.NoError(t, err)
	s.receive(t, "a", client.Pacs008("again", transfer))
	s.receive(t, "a", client.Pacs008("other", other))
	transfer.Amount = "31"
	duplicate := s.receive(t, "a", client.Pacs008("changed", transfer)).Outcomes[0]
	txID, uetr := element("OrgnlTxId", transfer.TxID), element("OrgnlUETR", transfer.UETR)
	first := s.receive(t, "b", pacs004("r1", element("RtrId", "1")+uetr)).Outcomes
	later := s.receive(t, "b", pacs004("r2", element("RtrId", "2")+uetr, element("RtrId", "3")+uetr)).Outcomes
	single := client.NewTransfer("a", "b", 5)
	_, err = s.finish(t.Context(), s.send(t, single).Outcomes[0])
	check.NoError(t, err)
	s.receive(t, "b", pacs004("r3", element("OrgnlUETR", single.UETR)))

	for name, c := range map[string]struct {
		asker         id.Principal
		request, want string
	}{
		"in the message that repeated it":   {"a", element("TxInf", group("again", payment), txID), string(paid.ID)},
		"in a message that never had it":    {"a", element("TxInf", group("other", payment), txID), unknown},
		"in the first of two groups":        {"a", group("first", payment) + group("other", payment) + element("TxInf", txID), string(paid.ID)},
		"a duplicate, by our id":            {"a", element("TxInf", element("ClrSysRef", duplicate.ClearingRef)), duplicate.ClearingRef},
		"another's, by our id":              {"b", element("TxInf", element("ClrSysRef", duplicate.ClearingRef)), unknown},
		"one of several returns":            {"b", element("TxInf", group("r1", giveBack), uetr), first[0].ClearingRef},
		"one of two returns in one message": {"b", element("TxInf", group("r2", giveBack), element("OrgnlTxId", "3"), uetr), later[1].ClearingRef},
		"a return that never came":          {"b", element("TxInf", group("lost", giveBack), element("OrgnlUETR", single.UETR)), unknown},
	} {
		t.Run(name, func(t *testing.T) {
			outcome := s.receive(t, c.asker, pacs028(c.request)).Outcomes[0]
			if outcome.Rejection != nil && outcome.Rejection.Reason == iso20022.NoOriginal {
				outcome.ClearingRef = ""
			}
			check.Equal(t, "found", cmp.Or(outcome.ClearingRef, unknown), c.want)
		})
	}
}

func TestAMessageIDOfUnusualSpacesStillGuardsAResend(t *testing.T) {
	s := newService(t, pgtest.New(t))
	s.addBanks(t, 100, "a", "b")
	transfer := client.NewTransfer("a", "b", 30)
	transfer.UETR, transfer.TxID = "", ""
	for range 2 {
		s.receive(t, "a", client.Pacs008("\u3000\u00a0", transfer))
	}
	s.expectAccount(t, "a", 100, 30)
}

func TestALookupByAnyIDIsAsQuickAsOneByUETR(t *testing.T) {
	const count, asked = 10_000, 1000
	s := newService(t, pgtest.New(t))
	s.addBanks(t, count, "a", "b")
	transfers := make([]client.Transfer, count)
	for i := range transfers {
		transfers[i] = client.NewTransfer("a", "b", 1)
	}
	parts := strings.SplitAfter(string(client.Pacs008("large", transfers...)), "<PmtId>")
	for i := range count {
		parts[i] += element("InstrId", fmt.Sprint(i))
	}
	s.receive(t, "a", []byte(strings.Join(parts, "")))
	ask := func(asker id.Principal, want iso20022.Status, ids func(int) string) time.Duration {
		var request strings.Builder
		for i := range asked {
			request.WriteString(element("TxInf", ids(i)))
		}
		start := time.Now()
		check.Equal(t, ids(0), s.receive(t, asker, pacs028(request.String())).Status(), want)
		return time.Since(start)
	}
	inLarge, unnamed := group("large", "pacs.008.001.08"), element("OrgnlEndToEndId", iso20022.NotProvided)
	byUETR := ask("a", iso20022.Pending, func(i int) string { return element("OrgnlUETR", transfers[i].UETR) })
	for name, took := range map[string]time.Duration{
		"InstrId":     ask("a", iso20022.Pending, func(i int) string { return inLarge + element("OrgnlInstrId", fmt.Sprint(i)) + unnamed }),
		"NOTPROVIDED": ask("b", iso20022.Rejected, func(int) string { return unnamed }),
	} {
		check.Equal(t, fmt.Sprint(name, " takes ", took, ", and a UETR ", byUETR), took < 20*byUETR, true)
	}
}

func TestAPartyPagesThroughWhatItSentAndWasPaidAndNothingElse(t *testing.T) {
	s := newService(t, pgtest.New(t))
	s.addBanks(t, 100, "a", "b", "c")
	for i, banks := range []string{"ab", "ba", "ac", "cb", "ca", "bc"} {
		_, err := s.finish(t.Context(), s.send(t, client.NewTransfer(banks[:1], banks[1:], int64(i+1))).Outcomes[0])
		check.NoError(t, err)
	}
	s.send(t, client.NewTransfer("a", "b", 7))
	s.send(t, client.NewTransfer("b", "a", 8))
	amounts := ""
	for request := (page.Request{Limit: 2}); ; {
		list, err := s.List(t.Context(), "b", "", request)
		check.NoError(t, err)
		for _, transaction := range list.Data {
			amounts += fmt.Sprint(transaction.Minor)
		}
		if list.NextCursor == nil {
			break
		}
		request.Cursor = *list.NextCursor
	}
	check.Equal(t, "newest first", amounts, "86421")
}
