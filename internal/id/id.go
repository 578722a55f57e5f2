// Package id gives each kind of object its own id type, so that one cannot stand in for another.
package id

import (
	"crypto/rand"
	"strings"

	"github.com/oklog/ulid/v2"
)

type (
	// Principal names a caller. Its prefix tells of which kind.
	Principal string
	// Movement names something that moves money. It is also the id of that movement's workflow.
	Movement string
	// Link names a payer's permission to use one bank account.
	Link string
	// LinkSession names one visit to a bank's consent page.
	LinkSession string
	// Consent names one OAuth grant, which covers one or more links.
	Consent string
	// Mandate names a payer's standing permission for one merchant to debit one link.
	Mandate string
	// Institution is the short name that an operator gave a bank.
	Institution string
	// Evidence names one observation of what a bank did.
	Evidence string
	// Event names an entry of the outbox.
	Event string
	// Endpoint names a webhook receiver.
	Endpoint string
	// Message names an ISO 20022 message that a participant sent.
	Message string
	// Funding names an operator's change of a participant's balance.
	Funding string
	// Review names something that a person has to look at.
	Review string
	// Resolution names operators' decision about review items, or their journal entry.
	Resolution string
	// Statement names one version of a bank's statement for one day.
	Statement string
	// Run names the reconciliation of one institution's business day. It is also the id of its workflow.
	Run string
)

// NewPrincipal returns a fresh caller id. Each kind of caller has its own prefix.
func NewPrincipal(prefix string) Principal { return Principal(fresh(prefix)) }

// NewLinkSession returns a fresh link session id.
func NewLinkSession() LinkSession { return LinkSession(fresh("als")) }

// NewConsent returns a fresh consent id.
func NewConsent() Consent { return Consent(fresh("con")) }

// NewPayment returns a fresh payment intent id.
func NewPayment() Movement { return Movement(fresh("pi")) }

// NewRefund returns a fresh refund id.
func NewRefund() Movement { return Movement(fresh("re")) }

// NewTransfer returns a fresh transfer id.
func NewTransfer() Movement { return Movement(fresh("tr")) }

// NewPayout returns a fresh payout id.
func NewPayout() Movement { return Movement(fresh("po")) }

// NewInterbank returns a fresh interbank transaction id.
func NewInterbank() Movement { return Movement(fresh("ib")) }

// NewMessage returns a fresh message id.
func NewMessage() Message { return Message(fresh("msg")) }

// NewFunding returns a fresh funding id.
func NewFunding() Funding { return Funding(fresh("fnd")) }

// NewRepayment returns a fresh repayment id.
func NewRepayment() Movement { return Movement(fresh("rp")) }

// NewReview returns a fresh review item id.
func NewReview() Review { return Review(fresh("rv")) }

// NewResolution returns a fresh resolution id.
func NewResolution() Resolution { return Resolution(fresh("res")) }

// NewStatement returns a fresh statement id.
func NewStatement() Statement { return Statement(fresh("stm")) }

// NewLink returns a fresh account link id.
func NewLink() Link { return Link(fresh("al")) }

// NewMandate returns a fresh mandate id.
func NewMandate() Mandate { return Mandate(fresh("man")) }

// NewEvidence returns a fresh evidence id.
func NewEvidence() Evidence { return Evidence(fresh("evd")) }

// NewEvent returns a fresh event id.
func NewEvent() Event { return Event(fresh("evt")) }

// NewEndpoint returns a fresh webhook endpoint id.
func NewEndpoint() Endpoint { return Endpoint(fresh("we")) }

// Unique returns a ULID: the time, which keeps index inserts local, then 80 bits that nobody can
// guess from a neighbouring id.
func Unique() string {
	return ulid.MustNew(ulid.Now(), rand.Reader).String()
}

func fresh(prefix string) string {
	return prefix + "_" + strings.ToLower(Unique())
}
