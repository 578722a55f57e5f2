package main

import (
	"context"
	"encoding/xml"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/torture/checker"
)

// settlement is an interbank payment that can be returned.
type settlement struct {
	uetr        string
	receiver    int
	amountMinor int64
}

func (t *torture) interbankRequest(key string, sender int, won int64) checker.Request {
	return checker.Request{Key: key, AmountMinor: won, Currency: "KRW", From: t.box.Participants[sender].CallerID, To: t.box.Participants[1-sender].CallerID}
}

func (t *torture) payInterbank(ctx context.Context, dice *rand.Rand) {
	sender, count := dice.IntN(2), 1+dice.IntN(3)
	if dice.IntN(100) == 0 {
		count = 40 // Above 32, the sweeper settles them.
	}
	var transfers []client.Transfer
	var requests []checker.Request
	for range count {
		won := anyAmount(dice)
		if dice.IntN(10) == 0 {
			won *= 20_000 // Up to half of all the money that there is, so that some find too little.
		}
		transfer := client.NewTransfer(t.box.Participants[sender].ID, t.box.Participants[1-sender].ID, won)
		transfers, requests = append(transfers, transfer), append(requests, t.interbankRequest(transfer.TxID, sender, won))
	}
	report := t.sendMessage(ctx, dice, sender, client.Pacs008(client.NewID(), transfers...), requests...)
	for i, transaction := range report.Transactions {
		if transaction.Status == "ACCC" {
			t.returnable.add(settlement{transfers[i].UETR, 1 - sender, requests[i].AmountMinor})
		}
	}
}

func (t *torture) returnInterbank(ctx context.Context, dice *rand.Rand) {
	original, ok := t.returnable.pick(dice)
	if !ok {
		return
	}
	request := t.interbankRequest(client.NewID(), original.receiver, original.amountMinor/oneOf[int64](dice, 1, 2, 3))
	t.sendMessage(ctx, dice, original.receiver, fmt.Appendf(nil, `<Document xmlns="urn:iso:std:iso:20022:tech:xsd:pacs.004.001.10"><PmtRtr>
  <GrpHdr><MsgId>%s</MsgId><CreDtTm>%s</CreDtTm><NbOfTxs>1</NbOfTxs><SttlmInf><SttlmMtd>CLRG</SttlmMtd></SttlmInf></GrpHdr>
  <TxInf><RtrId>%s</RtrId><OrgnlUETR>%s</OrgnlUETR><RtrdIntrBkSttlmAmt Ccy="KRW">%d</RtrdIntrBkSttlmAmt></TxInf>
</PmtRtr></Document>`, client.NewID(), time.Now().UTC().Format(time.RFC3339), request.Key, original.uetr, request.AmountMinor), request)
}

// sendMessage is create for a message, which has one request for each of its transactions.
func (t *torture) sendMessage(ctx context.Context, dice *rand.Rand, sender int, message []byte, requests ...checker.Request) (last client.Pacs002) {
	var mu sync.Mutex
	t.maybeTwice(dice, func() {
		response, err := t.insist(ctx, t.participants[sender], func() client.Request { return client.Sending(message) })
		if err != nil {
			return
		}
		var report client.Pacs002
		if xml.Unmarshal(response.Body, &report) != nil || len(report.Transactions) != len(requests) {
			t.complain("a message of %d transactions got %v", len(requests), response)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		last = report
		for i, transaction := range report.Transactions {
			requests[i].IDs = append(requests[i].IDs, transaction.ID)
			t.noteSighting(checker.Sighting{ID: transaction.ID, Status: transaction.Status})
		}
	})
	for _, request := range requests {
		t.noteRequest(request)
	}
	return last
}
