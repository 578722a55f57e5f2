package console

import (
	"maps"
	"slices"

	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/movement"
)

// code is an entry of the dictionary. Its tone colours its badge: good, bad, doubt, busy or none.
type code struct{ Name, Tone, Meaning string }

type codeGroup struct {
	ID, Title string
	Codes     []code
}

// dictionary is also where the other pages get their explanations.
var dictionary = []codeGroup{
	{"status", "Statuses of a movement", []code{
		{"REQUIRES_PAYMENT_METHOD", "", "The payer has yet to choose an account."},
		{"REQUIRES_AUTH", "", "The payer has yet to approve, with us or at the bank."},
		{"PROCESSING", "busy", "Waiting to be sent, in flight, or acknowledged by the bank."},
		{"AUTHORIZED", "busy", "The bank has reserved the amount, for a capture or a cancel."},
		{"CAPTURED", "busy", "The capture is on its way to the bank."},
		{"UNKNOWN", "doubt", "The bank gave no conclusive answer, and may have moved the money. Nobody should pay again."},
		{"SUCCEEDED", "good", "The bank moved the money."},
		{"FAILED", "bad", "The bank refused, or it is proven that nothing was or will be executed."},
		{"CANCELED", "", "It was given up before any money moved."},
		{"REFUND_PENDING", "busy", "Paid, and a refund is on its way."},
		{"PARTIALLY_REFUNDED", "good", "Paid, and some of it has gone back."},
		{"REFUNDED", "", "Paid, and all of it has gone back."},
		{"REFUND_FAILED", "doubt", "Paid, and the latest refund failed. Its amount can be refunded again."},
	}},
	{"failure", "Failure codes", failureCodes()},
	{"action", "Why a payer has to act", []code{
		{"CHOOSE_ACCOUNT", "", "The shop named none, so the payer picks one at checkout."},
		{"TRY_ANOTHER_ACCOUNT", "", "The account chosen at checkout was declined."},
		{"NO_MANDATE", "", "The merchant has no mandate on the account."},
		{"ABOVE_MANDATE_LIMIT", "", "The amount is above a limit of the mandate."},
		{"LARGE_AMOUNT", "", "The amount needs a step-up."},
		{"DAILY_TOTAL", "", "The payer's total for the day needs a step-up."},
		{"NEW_PAYEE", "", "A new payee needs a step-up."},
		{"BANK_CONFIRMATION", "", "The bank wants its own confirmation."},
	}},
	{"attempt", "States of a request to a bank", []code{
		{"SENT", "busy", "It may have left, and nothing has been heard since."},
		{"UNSENT", "", "It is certain that the bank never took it in."},
		{"IN_DOUBT", "doubt", "The send ended without a conclusive answer."},
		{"NOT_ON_RECORD", "doubt", "The bank has not seen it, but it may still arrive."},
		{"ACKNOWLEDGED", "busy", "The bank has it, and has not finished."},
		{"UNCONFIRMED", "busy", "The bank has it, and waits for the payer."},
		{"EXECUTED", "good", "The bank carried it out."},
		{"DECLINED", "bad", "The bank will never carry it out."},
		{"LAPSED", "bad", "It expired without reaching the bank, by the bank's word or two operators'."},
	}},
	{"outcome", "What evidence says", []code{
		{"EXECUTED", "good", "The bank carried the request out."},
		{"DECLINED", "bad", "The bank refused the request for good."},
		{"PENDING", "busy", "The bank is working on it."},
		{"AWAITING_PAYER", "busy", "The bank wants the payer's confirmation."},
		{"NO_RECORD", "doubt", "The bank does not know the reference."},
		{"NO_ANSWER", "doubt", "The call ended without a usable answer."},
		{"NOT_SENT", "", "The call failed before it had a connection."},
		{"TOKEN_REJECTED", "", "The bank turned the send away unread."},
	}},
	{"verdict", "Verdicts on evidence", []code{
		{"ACCEPTED", "good", "It was believed."},
		{"STALE", "", "Newer evidence had overtaken it."},
		{"REFUSED_RESEND", "", "A refused resend says nothing about the first send."},
		{"WRONG_SOURCE", "bad", "It came from someone who cannot know."},
		{"WRONG_REFERENCE", "bad", "It names another request."},
		{"WRONG_AMOUNT", "bad", "It names another amount."},
		{"WRONG_CURRENCY", "bad", "It names another currency."},
		{"IMPLAUSIBLE_TIME", "bad", "It is dated before the request, or in the future."},
		{"CONTRADICTS_EARLIER_ANSWER", "bad", "The bank denies a request that it had acknowledged."},
		{"CONTRADICTS_FINAL_STATUS", "bad", "It contradicts a final status, which stands."},
	}},
	{"review", "Why an item is in review", []code{
		{"EXTERNAL_ONLY", "", "The statement has a line that no request of ours explains."},
		{"INTERNAL_ONLY", "", "We have a request as executed that is on no statement."},
		{"AMOUNT_DIFFERS", "", "The statement has the request, for another amount."},
		{"STATUS_DIFFERS", "", "The statement and the ledger disagree on whether the request was executed."},
		{"DUPLICATE", "", "The statement has the request more than once."},
		{"MANUAL_REVIEW", "", "A movement is still UNKNOWN. The item clears itself if the bank answers."},
		{"RETURN_FAILED", "bad", "Money that we owe a payer could not be sent back."},
		{"DELIVERY_IN_DOUBT", "bad", "By our books we owe a payer this, but it may have been delivered or taken back already. Repay only if the statements show that it is still with us."},
		{"VOID_FAILED", "", "An authorization could not be released, and may still tie the payer's money up."},
	}},
	{"item", "Statuses of a review item", []code{
		{"MANUAL_REVIEW", "doubt", "It waits for an operator."},
		{"AWAITING_APPROVAL", "busy", "A proposal for it waits for a second operator."},
		{"RESOLVED", "good", "Operators or a rule have settled it."},
		{"CLEARED", "", "Later evidence has removed its cause."},
	}},
	{"resolving", "Ways to resolve", []code{
		{"CONFIRM_EXECUTED", "", "The bank has told us that it carried the request out."},
		{"CONFIRM_NOT_EXECUTED", "", "The bank has told us that it did not, and the request has expired."},
		{"CREDIT_MERCHANT", "", "The merchant gets what the bank has more than the ledger."},
		{"DEBIT_MERCHANT", "", "The merchant loses what the bank has less than the ledger."},
		{"REPAY_PAYER", "", "The payer gets the amount back, in a repayment that is sent once."},
		{"BOOK", "", "The amount is our own charge, interest, funding or loss."},
		{"DISMISS", "", "The item is closed, and no money moves."},
		{"MATCH_MOVEMENT", "", "The line is a waiting movement's own request, which a restore has forgotten."},
		{"JOURNAL_ENTRY", "", "Money of our own at a bank is booked without an item."},
	}},
	{"resolution", "Statuses of a resolution", []code{
		{"AWAITING_APPROVAL", "busy", "It waits for a second operator."},
		{"APPROVED", "busy", "It is approved, and is being applied."},
		{"APPLIED", "good", "It has been applied."},
		{"REJECTED", "", "It was rejected or withdrawn, and nothing moved."},
	}},
	{"run", "Statuses of a reconciliation run", []code{
		{"WAITING", "", "No statement has been matched yet."},
		{"RUNNING", "busy", "A statement is being fetched or matched."},
		{"PARTIAL", "", "The statement does not reach the end of the day yet."},
		{"LATE", "bad", "The statement of the whole day is overdue."},
		{"RECONCILED", "good", "The whole day was compared. That does not say that it agreed."},
	}},
	{"interbank", "Statuses of an interbank transaction", []code{
		{"RCVD", "", "The message has arrived."},
		{"ACTC", "", "It has passed the schema, and both banks are known."},
		{"PDNG", "busy", "It is recorded, and its amount is held on the sender's account."},
		{"ACSP", "busy", "The money has moved, in a commit that may not be durable yet."},
		{"ACCC", "good", "Settled, and final."},
		{"RJCT", "bad", "Rejected, and final. Nothing moved."},
	}},
	{"reason", "ISO 20022 reasons", isoReasons()},
	{"delivery", "States of a webhook", []code{
		{"PENDING", "busy", "It is tried for three days, at growing intervals."},
		{"DELIVERED", "good", "The endpoint answered 2xx."},
		{"DEAD", "bad", "Three days of tries failed. It waits for a replay."},
		{"DROPPED", "", "The endpoint was deleted first."},
	}},
	{"link", "Statuses of an account link", []code{
		{"ACTIVE", "good", "It can be used."},
		{"REAUTH_REQUIRED", "doubt", "The consent has expired, and the payer has to link the account again."},
		{"REVOKED", "", "The payer or the bank has ended the consent."},
	}},
}

func failureCodes() (codes []code) {
	for _, failure := range movement.FailureCodes() {
		codes = append(codes, code{string(failure), "bad", failure.Message()})
	}
	return codes
}

func isoReasons() (codes []code) {
	for _, reason := range slices.Sorted(maps.Keys(iso20022.Meanings)) {
		codes = append(codes, code{string(reason), "bad", iso20022.Meanings[reason]})
	}
	return codes
}

// meanings is keyed by a group's id and a name. A name has one tone, whatever its group.
var meanings, tones = func() (meanings map[[2]string]string, tones map[string]string) {
	meanings, tones = map[[2]string]string{}, map[string]string{}
	for _, group := range dictionary {
		for _, c := range group.Codes {
			meanings[[2]string{group.ID, c.Name}], tones[c.Name] = c.Meaning, c.Tone
		}
	}
	return meanings, tones
}()

func meaning(group string, name any) string {
	return meanings[[2]string{group, text(name)}]
}

func tone(name any) string {
	return tones[text(name)]
}

func showCodes(v *visit) error {
	return v.show("codes", dictionary)
}
