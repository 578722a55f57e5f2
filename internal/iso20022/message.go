// Package iso20022 reads the messages that participant banks send, and writes those that they get.
package iso20022

import (
	"cmp"
	"crypto/sha256"
	"strings"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/money"
)

const namespacePrefix = "urn:iso:std:iso:20022:tech:xsd:"

// Type is a message definition with its version, such as pacs.008.001.08.
type Type string

// Family is a message definition without its version.
type Family string

// The families that the gateway takes.
const (
	CustomerTransfer    Family = "pacs.008"
	InstitutionTransfer Family = "pacs.009"
	Return              Family = "pacs.004"
	StatusRequest       Family = "pacs.028"
)

// Family drops the version.
func (t Type) Family() Family {
	return Family(t[:min(len(t), len(Return))])
}

// Namespace is the XML namespace of the type.
func (t Type) Namespace() string {
	return namespacePrefix + string(t)
}

// Fingerprint stands for what an element says, whatever its prefixes, spacing and comments.
type Fingerprint [sha256.Size]byte

// Message is all that the gateway reads from a message.
type Message struct {
	Type Type
	// ID is the MsgId. BusinessID is the header's BizMsgIdr, if there is one.
	ID, BusinessID string
	// Instructed is the group's instructed agent, which is often the clearing system itself.
	Instructed   *Agent
	Transactions []Transaction
	// Agents has each agent that the message names, once.
	Agents []*Agent
	// Inquiries are what a status request asks about.
	Inquiries   []Original
	Fingerprint Fingerprint

	source source
}

// IDs are the names that a sender gives a transaction.
type IDs struct {
	Instruction string `json:"instruction_id,omitempty"`
	EndToEnd    string `json:"end_to_end_id,omitempty"`
	// Transaction is the TxId, or a return's RtrId.
	Transaction string `json:"transaction_id,omitempty"`
	UETR        string `json:"uetr,omitempty"`
}

// Original points at an earlier transaction, or with a Message alone at all of one message's.
type Original struct {
	IDs
	Message string
	Type    Type
	// ClearingRef is our own id of the transaction, if the sender quotes it.
	ClearingRef string
}

// Transaction is one payment or return. An agent that is absent, or has no identifier, is nil.
type Transaction struct {
	IDs
	Amount money.Amount
	// Date is the settlement date that the sender asks for, if any.
	Date                                  calendar.Day
	DebtorAgent, CreditorAgent            *Agent
	Instructing, Instructed, Intermediary *Agent
	// Original is set for a return.
	Original    *Original
	Fingerprint Fingerprint
	// Fault is why this transaction alone cannot be settled, if it cannot.
	Fault *Rejection

	written writtenAmount
}

// Agent is a bank, by each of the identifiers that the message gives.
type Agent struct {
	BIC string
	// Member is its id in the clearing system that System names, if it names any.
	System, Member string
}

// String is the agent's first identifier, as it was written.
func (a *Agent) String() string {
	if a == nil {
		return ""
	}
	return cmp.Or(a.BIC, a.Member)
}

// HeadOffice completes a BIC of 8 characters. One of 11 stays as it is.
func HeadOffice(bic string) string {
	if len(bic) == 8 {
		return bic + "XXX"
	}
	return bic
}

// Shorten cuts a text to the length that a field takes.
func Shorten(text string, maxRunes int) string {
	count := 0
	for at := range text {
		if count++; count > maxRunes {
			return strings.Clone(text[:at])
		}
	}
	return text
}
