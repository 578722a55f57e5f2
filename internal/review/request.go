package review

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/ledger"
)

const (
	// MaxItems bounds one resolution.
	MaxItems     = 1000
	maxNoteRunes = 2000
)

// Action is a way to resolve an item.
type Action string

const (
	// Dismiss closes an item, and posts nothing but the end of its hold.
	Dismiss Action = "DISMISS"
	// CreditMerchant gives a merchant what the bank has more than the ledger.
	CreditMerchant Action = "CREDIT_MERCHANT"
	// DebitMerchant takes from a merchant what the bank has less.
	DebitMerchant Action = "DEBIT_MERCHANT"
	// RepayPayer starts a repayment of a surplus, or of money that could not be returned.
	RepayPayer Action = "REPAY_PAYER"
	// Book makes the amount our own gain, loss or funding.
	Book Action = "BOOK"
	// ConfirmExecuted tells an UNKNOWN movement that the bank carried its request out.
	ConfirmExecuted Action = "CONFIRM_EXECUTED"
	// ConfirmNotExecuted tells it that the bank did not, and never will.
	ConfirmNotExecuted Action = "CONFIRM_NOT_EXECUTED"
	// MatchMovement says that a line is a request of a waiting movement, which a restore has forgotten.
	MatchMovement Action = "MATCH_MOVEMENT"
	// JournalEntry needs no item. It books money at a bank that no imported statement lists.
	JournalEntry Action = "JOURNAL_ENTRY"
)

// OwnAccounts are what Book and JournalEntry can post against.
var OwnAccounts = []ledger.Kind{ledger.Charges, ledger.Interest, ledger.Capital, ledger.WriteOffs}

// Seen is an item at the version that the operator saw.
type Seen struct {
	ID       id.Review   `json:"id"`
	Version  int         `json:"status_version"`
	Movement id.Movement `json:"movement_id,omitempty" doc:"For MATCH_MOVEMENT: whose line it is."`
}

// ResolutionRequest is an operator's proposal.
type ResolutionRequest struct {
	Action   Action       `json:"action" enum:"DISMISS,CREDIT_MERCHANT,DEBIT_MERCHANT,REPAY_PAYER,BOOK,CONFIRM_EXECUTED,CONFIRM_NOT_EXECUTED,MATCH_MOVEMENT,JOURNAL_ENTRY"`
	Items    []Seen       `json:"items,omitempty" maxItems:"1000"`
	Note     string       `json:"note,omitempty" doc:"Why. Only a preview does without."`
	Account  ledger.Kind  `json:"account,omitempty" enum:"charges,interest,capital,writeoffs" doc:"For BOOK and JOURNAL_ENTRY."`
	Merchant id.Principal `json:"merchant_id,omitempty" doc:"For an item that has no merchant of its own."`
	Link     id.Link      `json:"account_link_id,omitempty" doc:"Where a repayment goes, or whence a matched checkout was paid. The movement's own account by default."`

	Institution id.Institution `json:"institution,omitempty" doc:"For JOURNAL_ENTRY, like the next two."`
	Amount      money.Minor    `json:"amount_minor,omitempty" doc:"Positive for money into our account."`
	Currency    money.Currency `json:"currency,omitempty"`
}

func (r ResolutionRequest) validate() error {
	distinct := map[id.Review]bool{}
	for _, item := range r.Items {
		distinct[item.ID] = true
	}
	entry := r.Action == JournalEntry
	switch {
	case utf8.RuneCountInString(r.Note) > maxNoteRunes:
		return refusal.Invalid("note", "may have %d characters at most", maxNoteRunes)
	case entry == (len(r.Items) > 0) || len(r.Items) > MaxItems || len(distinct) != len(r.Items):
		return refusal.Invalid("items", "must be 1 to %d different items, or none for a journal entry", MaxItems)
	case (entry || r.Action == Book) != slices.Contains(OwnAccounts, r.Account):
		return refusal.Invalid("account", "BOOK and JOURNAL_ENTRY, and only they, need one of %v", OwnAccounts)
	case r.Merchant != "" && r.Action != CreditMerchant && r.Action != DebitMerchant:
		return refusal.Invalid("merchant_id", "is only for CREDIT_MERCHANT and DEBIT_MERCHANT")
	case r.Link != "" && r.Action != RepayPayer && r.Action != MatchMovement:
		return refusal.Invalid("account_link_id", "is only for REPAY_PAYER and MATCH_MOVEMENT")
	case slices.ContainsFunc(r.Items, func(item Seen) bool { return (item.Movement != "") != (r.Action == MatchMovement) }):
		return refusal.Invalid("items", "each needs a movement_id for MATCH_MOVEMENT, and only for that")
	case entry:
		return movement.ValidateAmount(money.Amount{Minor: max(r.Amount, -r.Amount), Currency: r.Currency})
	case r.Amount != 0 || r.Currency != "" || r.Institution != "":
		return refusal.Invalid("amount_minor", "is only for a journal entry, like currency and institution; an item is resolved whole")
	}
	return nil
}

func (r ResolutionRequest) requireNote() error {
	if strings.TrimSpace(r.Note) == "" {
		return refusal.Invalid("note", "must say why")
	}
	return nil
}
