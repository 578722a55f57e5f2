package participant

import (
	"cmp"

	"github.com/tallyline/tallyline/internal/iso20022"
)

// Directory finds participants by the identifiers in a message.
type Directory struct {
	byBIC, byMember map[string]Participant
}

// NewDirectory indexes participants.
func NewDirectory(participants []Participant) Directory {
	d := Directory{map[string]Participant{}, map[string]Participant{}}
	for _, p := range participants {
		d.byBIC[p.BIC], d.byMember[p.MemberID], d.byMember[string(p.ID)] = p, p, p
	}
	delete(d.byBIC, "")
	delete(d.byMember, "")
	return d
}

// bics are the entries that an agent's BIC can mean: the branch itself, or else its head office.
func bics(agent *iso20022.Agent) (branch, headOffice string) {
	return iso20022.HeadOffice(agent.BIC), iso20022.HeadOffice(iso20022.Shorten(agent.BIC, 8))
}

// Find returns the zero value for an agent that is no participant. An agent is not consistent if one of its
// identifiers names a participant, and the other one some other bank.
func (d Directory) Find(agent *iso20022.Agent) (found Participant, consistent bool) {
	if agent == nil {
		return found, true
	}
	branch, headOffice := bics(agent)
	named, registered := d.byBIC[branch]
	if !registered {
		named = d.byBIC[headOffice]
	}
	member := d.byMember[agent.Member]
	if agent.System != "" && agent.System != cmp.Or(member.ClearingSystem, agent.System) {
		member = Participant{} // The same number in another system is another bank.
	}
	switch {
	case member.ID == "":
		return named, true
	case agent.BIC == "" || member.ID == named.ID || (member.BIC == "" && named.ID == ""):
		return member, true
	}
	return Participant{}, false
}
