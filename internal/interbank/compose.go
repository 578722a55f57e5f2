package interbank

import (
	"bytes"
	"context"
	"crypto/sha256"
	"time"
	"uuid"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/money"
)

// Order is a payment that a participant has typed in.
type Order struct {
	// Key is its MsgId, and gives its UETR. The same order under the same key is a resend.
	Key      string
	Receiver string
	Amount   money.Amount
	EndToEnd string
	iso20022.Details
}

// Send writes an order as a pacs.008 and receives that, under the role and the rate that hold at the gateway.
func (s *Service) Send(ctx context.Context, sender audit.Actor, order Order) (Answer, error) {
	now := time.Now()
	if err := s.Participants.Admit(ctx, sender.ID, now.Format(time.RFC3339), id.Unique()); err != nil {
		return Answer{}, err
	}
	from, err := s.Participants.Get(ctx, string(sender.ID))
	if err != nil {
		return Answer{}, err
	}
	to, err := s.Participants.Get(ctx, order.Receiver)
	if err != nil {
		return Answer{}, err
	}
	var message bytes.Buffer
	err = iso20022.Transfer{
		Message: order.Key, EndToEnd: order.EndToEnd, UETR: uetrOf(keyOf(sender.ID, "MsgId", order.Key)),
		Amount: order.Amount, DebtorAgent: from.Agent(), CreditorAgent: to.Agent(), Details: order.Details,
	}.Write(&message, now)
	if err != nil {
		return Answer{}, err
	}
	return s.Receive(ctx, sender, message.Bytes())
}

// uetrOf has the form of a version 4 UUID, which the schema demands.
func uetrOf(key dedupKey) string {
	b := sha256.Sum256([]byte(key))
	b[6], b[8] = 0x40|b[6]&0x0f, 0x80|b[8]&0x3f
	return uuid.UUID(b[:16]).String()
}
