package iso20022

import (
	"cmp"
	"fmt"

	"github.com/tallyline/tallyline/internal/calendar"
)

// extract reads a transaction's element. Nothing that it reads is used before the schema has passed it.
func (s *scanner) extract(n *node) {
	family := s.Type.Family()
	if family == StatusRequest {
		if len(s.source.transactions) == 1 {
			// The groups before only say where the transactions are, and several do not say which is in which.
			if len(s.Inquiries) > 1 {
				s.originalGroup = nil
			}
			s.Inquiries = nil
		}
		s.Inquiries = append(s.Inquiries, originalOf(n, s.originalGroup))
		return
	}
	t := Transaction{
		Instructing: cmp.Or(s.agent(n.find("InstgAgt")), s.agent(s.group.find("InstgAgt"))),
		Instructed:  s.agent(n.find("InstdAgt")), Intermediary: s.agent(n.find("IntrmyAgt1")),
		DebtorAgent: s.agent(n.find("DbtrAgt")), CreditorAgent: s.agent(n.find("CdtrAgt")),
		IDs: IDs{n.value("PmtId/InstrId"), n.value("PmtId/EndToEndId"), n.value("PmtId/TxId"), n.value("PmtId/UETR")},
	}
	switch family {
	case InstitutionTransfer:
		t.DebtorAgent, t.CreditorAgent = cmp.Or(t.DebtorAgent, s.agent(n.find("Dbtr"))), cmp.Or(t.CreditorAgent, s.agent(n.find("Cdtr")))
	case Return:
		t.Original = new(originalOf(n, s.originalGroup))
		t.IDs = t.Original.IDs
		t.Transaction = n.value("RtrId")
		t.DebtorAgent, t.CreditorAgent = t.Instructing, cmp.Or(t.Instructed, s.Instructed)
	}
	t.written = amountOf(n.find(profiles[family].amount))
	own, ofGroup := dateOf(n), dateOf(s.group)
	if t.Date = cmp.Or(own, ofGroup); ofGroup != "" && t.Date != ofGroup {
		t.Fault = Reject(InvalidDate, "IntrBkSttlmDt: the transaction has %s, but its group has %s", own, ofGroup)
	}
	t.Fingerprint = n.fingerprint(string(family), string(t.Date), t.Instructing.String(), s.Instructed.String(), t.Original.message())
	s.Transactions = append(s.Transactions, t)
}

func (o *Original) message() string {
	if o == nil {
		return ""
	}
	return o.Message
}

// dateOf drops the zone that xs:date allows.
func dateOf(n *node) calendar.Day {
	return calendar.Day(Shorten(n.value("IntrBkSttlmDt"), len("2006-01-02")))
}

func originalOf(n, group *node) Original {
	group = cmp.Or(n.find("OrgnlGrpInf"), group)
	return Original{
		IDs:     IDs{n.value("OrgnlInstrId"), n.value("OrgnlEndToEndId"), n.value("OrgnlTxId"), n.value("OrgnlUETR")},
		Message: group.value("OrgnlMsgId"), Type: Type(group.value("OrgnlMsgNmId")), ClearingRef: n.value("OrgnlClrSysRef", "ClrSysRef"),
	}
}

// agent returns one pointer for all agents that are alike, because a large message names a few many times.
func (s *scanner) agent(n *node) *Agent {
	n = n.find("FinInstnId")
	a := Agent{BIC: n.value("BICFI", "BIC"), System: n.value("ClrSysMmbId/ClrSysId/Cd", "ClrSysMmbId/ClrSysId/Prtry"), Member: n.value("ClrSysMmbId/MmbId")}
	if a.String() == "" {
		a.Member = n.value("Othr/Id")
	}
	if a.String() == "" {
		return nil
	}
	if s.agents[a] == nil {
		s.agents[a] = new(a)
		s.Agents = append(s.Agents, s.agents[a])
	}
	return s.agents[a]
}

// Element names the element of the transaction at a position, counted from 0, for a rejection's text.
func (m *Message) Element(position int) string {
	return fmt.Sprintf("%s[%d]", profiles[m.Type.Family()].transaction, position+1)
}

// AmountElement is the name of the element that holds what a transaction of this type settles.
func (t Type) AmountElement() string {
	return profiles[t.Family()].amount
}
