package iso20022

import (
	"bytes"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"
)

// profile is what the gateway knows of a family of messages.
type profile struct {
	root, transaction, amount string
	versions                  []int
}

var profiles = map[Family]profile{
	CustomerTransfer:    {"FIToFICstmrCdtTrf", "CdtTrfTxInf", "IntrBkSttlmAmt", []int{2, 7, 8, 9, 10, 11, 12, 13}},
	InstitutionTransfer: {"FICdtTrf", "CdtTrfTxInf", "IntrBkSttlmAmt", []int{8}},
	Return:              {"PmtRtr", "TxInf", "RtrdIntrBkSttlmAmt", []int{9, 10}},
	StatusRequest:       {"FIToFIPmtStsReq", "TxInf", "", []int{3}},
}

// Taken lists the types that the gateway takes.
var Taken = func() (types []Type) {
	for family, p := range profiles {
		for _, version := range p.versions {
			types = append(types, Type(fmt.Sprintf("%s.001.%02d", family, version)))
		}
	}
	slices.Sort(types)
	return types
}()

// NotTaken refuses a type that Taken does not list.
func NotTaken(t Type) *Rejection {
	return Reject(InvalidFormat, "Document: the gateway does not take %s, only %v", t, Taken)
}

//go:embed profile.xsd.tmpl
var profileText string

var profileTemplate = template.Must(template.New("profile").Funcs(template.FuncMap{"elements": elements}).Parse(profileText))

// Profile returns our own XSD for a type: exact on all that decides money, and open on the rest.
func Profile(t Type) ([]byte, error) {
	if !slices.Contains(Taken, t) {
		return nil, NotTaken(t)
	}
	var xsd bytes.Buffer
	err := profileTemplate.Execute(&xsd, map[string]string{
		"Type": string(t), "Namespace": t.Namespace(), "Family": string(t.Family()), "Version": string(t[len(t)-2:]), "Root": profiles[t.Family()].root,
	})
	return xsd.Bytes(), err
}

var (
	elementNotation = regexp.MustCompile(`^(\w+)([?*+]?)(?::(\S+))?$`)
	occurrences     = map[string]string{"?": ` minOccurs="0"`, "*": ` minOccurs="0" maxOccurs="unbounded"`, "+": ` maxOccurs="unbounded"`}
)

// elements declares each word of a list such as "MsgId:ID CtrlSum?:Decimal RmtInf?". One without a type is open.
func elements(list string) string {
	var declarations []string
	for word := range strings.FieldsSeq(list) {
		parts := elementNotation.FindStringSubmatch(word)
		if parts[3] == "" {
			parts[3] = "Open"
		}
		declarations = append(declarations, fmt.Sprintf(`<xs:element name="%s" type="%s"%s/>`, parts[1], parts[3], occurrences[parts[2]]))
	}
	return strings.Join(declarations, "\n    ")
}
