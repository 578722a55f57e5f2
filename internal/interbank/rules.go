package interbank

import (
	"cmp"
	"time"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/participant"
)

// maxReturns bounds what the ledger reads to check the next one.
const maxReturns = 100

var reject = iso20022.Reject

// role is an element that names an agent.
type role struct {
	element string
	agent   *iso20022.Agent
}

// first returns the first role that is filled, or else the last.
func first(roles ...role) role {
	for _, r := range roles {
		if r.agent != nil {
			return r
		}
	}
	return roles[len(roles)-1]
}

func (r role) find(d participant.Directory, unknown, invalid iso20022.Reason) (id.Principal, *iso20022.Rejection) {
	switch p, consistent := d.Find(r.agent); {
	case r.agent == nil:
		return "", reject(invalid, "%s: it has neither a BIC nor a member id", r.element)
	case !consistent:
		return "", reject(invalid, "%s: %s and member %s are not the same bank", r.element, r.agent.BIC, r.agent.Member)
	case p.ID == "":
		return "", reject(unknown, "%s: %s is not a participant", r.element, r.agent)
	default:
		return p.ID, nil
	}
}

// namesAnotherPayer is the binding: a sender debits its own account, and speaks for no other participant.
func namesAnotherPayer(d participant.Directory, sender id.Principal, t iso20022.Transaction) *iso20022.Rejection {
	for _, r := range []role{{"InstgAgt", t.Instructing}, {"DbtrAgt", t.DebtorAgent}} {
		if p, _ := d.Find(r.agent); p.ID != "" && p.ID != sender {
			return reject(iso20022.Forbidden, "%s: %s is another participant; you can debit only your own account", r.element, r.agent)
		}
	}
	return nil
}

// route returns who is credited. As in a clearing system, the instructing and instructed agents settle, and
// those of debtor and creditor only where they are left out. A return's receiver may be left to its original.
func route(d participant.Directory, m *iso20022.Message, sender id.Principal, t iso20022.Transaction) (id.Principal, *iso20022.Rejection) {
	if fault := namesAnotherPayer(d, sender, t); fault != nil {
		return "", fault
	}
	if payer := first(role{"InstgAgt", t.Instructing}, role{"DbtrAgt", t.DebtorAgent}); payer.agent != nil || t.Original == nil {
		if _, fault := payer.find(d, iso20022.DebtorBankUnknown, iso20022.DebtorBankInvalid); fault != nil {
			return "", fault
		}
	}
	ofGroup := role{"GrpHdr/InstdAgt", m.Instructed}
	if p, consistent := d.Find(m.Instructed); p.ID == "" && consistent {
		ofGroup.agent = nil // It is we who are instructed.
	}
	payee := first(role{"InstdAgt", t.Instructed}, ofGroup)
	if payee.agent == nil && t.Original != nil {
		return "", nil
	}
	receiver, fault := first(payee, role{"IntrmyAgt1", t.Intermediary}, role{"CdtrAgt", t.CreditorAgent}).
		find(d, iso20022.CreditorBankUnknown, iso20022.CreditorBankInvalid)
	if receiver == sender {
		fault = reject(iso20022.Forbidden, "CdtrAgt: a participant cannot pay itself")
	}
	return receiver, fault
}

// standing is what the rules read under the lock. It is checked at intake, and again at settlement.
type standing struct {
	sender, receiver participant.Participant
	calendar         calendar.Calendar
	now              time.Time
}

func (s standing) check(t Transaction) *iso20022.Rejection {
	currency, element := t.Amount.Currency, t.Type.AmountElement()
	switch {
	case s.sender.Suspended:
		return reject(iso20022.AccountBlocked, "DbtrAgt: you are suspended")
	case s.receiver.Suspended:
		return reject(iso20022.AccountBlocked, "CdtrAgt: %s is suspended", s.receiver.Agent())
	case s.receiver.Role == participant.Sender && t.Original == "":
		return reject(iso20022.Forbidden, "CdtrAgt: %s only sends", s.receiver.Agent())
	case !s.sender.Holds(currency):
		return reject(iso20022.CurrencyNotAllowed, "%s/@Ccy: you have no account in %s", element, currency)
	case !s.receiver.Holds(currency):
		return reject(iso20022.CurrencyNotAllowed, "%s/@Ccy: %s has no account in %s", element, s.receiver.Agent(), currency)
	}
	open := s.calendar.At(s.now)
	switch requested := cmp.Or(t.RequestedDay, open); {
	case requested == open:
		return nil
	case requested < open && s.calendar.Open(requested) && (requested == s.calendar.Date(s.now) || requested == s.calendar.At(t.ReceivedAt)):
		return reject(iso20022.AfterCutOff, "IntrBkSttlmDt: the cut-off of %s has passed; the open business day is %s", requested, open)
	default:
		return reject(iso20022.InvalidDate, "IntrBkSttlmDt: it is %s, but the open business day is %s", requested, open)
	}
}

func checkReturn(t, original Transaction) *iso20022.Rejection {
	left := money.Amount{Minor: original.Amount.Minor - original.Returned, Currency: original.Amount.Currency}
	switch {
	case t.Original == "":
		return nil
	case t.Amount.Currency != left.Currency:
		return reject(iso20022.CurrencyNotAllowed, "RtrdIntrBkSttlmAmt/@Ccy: the original is in %s", left.Currency)
	case t.Amount.Minor > left.Minor:
		return reject(iso20022.WrongAmount, "RtrdIntrBkSttlmAmt: %s is above the %s that is left of the original", t.Amount, left)
	case original.Returns >= maxReturns:
		return reject(iso20022.Forbidden, "TxInf: a payment may have %d returns at most", maxReturns)
	}
	return nil
}

func checkFunds(t Transaction, available money.Minor) *iso20022.Rejection {
	if t.Amount.Minor <= available {
		return nil
	}
	return reject(iso20022.InsufficientFunds, "%s: %s is above your available balance of %s",
		t.Type.AmountElement(), t.Amount, money.Amount{Minor: available, Currency: t.Amount.Currency})
}
