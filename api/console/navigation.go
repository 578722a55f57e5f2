package console

import "github.com/tallyline/tallyline/internal/auth"

// entry is a line of the navigation. One without a path heads a group.
type entry struct{ Label, Path string }

var navigation = map[auth.Kind][]entry{
	auth.Operator: {
		{"Overview", root},
		{"Money", ""},
		{"Payments", root + "/payments"},
		{"Refunds", root + "/refunds"},
		{"Transfers", root + "/transfers"},
		{"Payouts", root + "/payouts"},
		{"Interbank", root + "/interbank"},
		{"Exceptions", ""},
		{"Review", root + "/review"},
		{"Reconciliation", root + "/reconciliation"},
		{"Webhooks", root + "/webhooks"},
		{"Ledger", ""},
		{"Accounts", root + "/accounts"},
		{"Journal", root + "/journal"},
		{"Administration", ""},
		{"Institutions", root + "/institutions"},
		{"Participants", root + "/participants"},
		{"Merchants", root + "/merchants"},
		{"Payers", root + "/payers"},
		{"Platforms", root + "/platforms"},
		{"Operators", root + "/operators"},
		{"Centres", root + "/centers"},
		{"Codes", root + "/codes"},
		{"Audit log", root + "/audit"},
	},
	auth.Participant: {{"Interbank", root + "/interbank"}, {"New transfer", root + "/send"}, {"Codes", root + "/codes"}},
}

// Navigation lists the pages that the visitor may see.
func (v *visit) Navigation() []entry {
	return navigation[v.Caller.Kind]
}
