package iso20022

import (
	"cmp"
	"encoding/xml"
	"regexp"
)

var ibanPattern = regexp.MustCompile(`^[A-Z]{2}\d{2}[A-Za-z0-9]{1,30}$`)

// Party is who pays or is paid.
type Party struct {
	Name    string `json:"name,omitempty"`
	Account string `json:"account,omitempty"`
}

// Details are what a receiving bank needs to credit its customer. The forwarded message has the rest.
type Details struct {
	Debtor       Party    `json:"debtor,omitzero"`
	Creditor     Party    `json:"creditor,omitzero"`
	Remittance   []string `json:"remittance,omitempty"`
	ReturnReason string   `json:"return_reason,omitempty"`
}

// DetailsOf reads a Document that Forward returned.
func DetailsOf(forwarded []byte) Details {
	text := newTokens(forwarded)
	text.partStart = int64(len(forwarded)) // Its parts were within the limit, each by itself.
	token, _ := text.next()
	start, _ := token.(xml.StartElement)
	document, _ := text.element(start)
	var n *node
	for _, p := range profiles {
		n = cmp.Or(n, document.find(p.root+"/"+p.transaction))
	}
	party := func(role string) Party {
		holder := cmp.Or(n.find("RtrChain"), n)
		return Party{
			Name:    holder.value(role+"/Nm", role+"/Pty/Nm", role+"/FinInstnId/Nm", role+"/FinInstnId/BICFI"),
			Account: holder.value(role+"Acct/Id/IBAN", role+"Acct/Id/Othr/Id"),
		}
	}
	details := Details{Debtor: party("Dbtr"), Creditor: party("Cdtr"), ReturnReason: n.value("RtrRsnInf/Rsn/Cd")}
	if remittance := n.find("RmtInf"); remittance != nil {
		for _, child := range remittance.children {
			if line := cmp.Or(child.String(), child.value("CdtrRefInf/Ref")); line != "" {
				details.Remittance = append(details.Remittance, line)
			}
		}
	}
	return details
}
