package provider

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/secret"
)

// seoul has had no daylight saving time since 1988.
var seoul = time.FixedZone("KST", 9*3600)

const (
	kftcDate = "20060102"
	kftcTime = "20060102150405"
	// kftcClockSkew is how far before our own date KFTC's may still be.
	kftcClockSkew = time.Minute
)

// KFTCContract is what KFTC agreed with us, and the values of its API that we could not verify.
type KFTCContract struct {
	// Code is our 10-character institution code.
	Code string `json:"code"`
	Name string `json:"name"`
	// Account is ours: three digits of bank code, then its number.
	Account     secret.Text `json:"account"`
	PassPhrase  secret.Text `json:"pass_phrase"`
	ConsentDays int         `json:"consent_days"`
	// Declines are further bank_rsp_code values that are known to mean that no money moved.
	Declines map[string]movement.FailureCode `json:"declines"`
}

// kftc speaks the open banking API of the Korea Financial Telecommunications and Clearings Institute.
type kftc struct {
	*wire
	KFTCContract
	clientID     string
	clientSecret secret.Text
	ownToken     cachedToken
}

func newKFTC(i Institution, w *wire) Connector {
	return &kftc{wire: w, KFTCContract: i.Secrets.KFTC, clientID: i.ClientID, clientSecret: i.Secrets.Client}
}

// kftcCapabilities promises nothing. A bank_tran_id is unique for one day only, so a resend could pay
// twice, and requests carry no expiry, so "no record" proves nothing.
func kftcCapabilities(declared Capabilities) Capabilities {
	return Capabilities{OnlyCurrency: "KRW", StatementFormat: declared.StatementFormat}
}

func (k *kftc) NewReference() movement.Reference {
	return movement.Reference(k.Code + "U" + rand.Text()[:9])
}

// kftcFields is a message, or an item of its list. KFTC sends every value as a string.
type kftcFields map[string]any

func kftcNow() string {
	return time.Now().In(seoul).Format(kftcTime)
}

// onOurAccount starts a message about our contracted account.
func (k *kftc) onOurAccount(fields kftcFields) kftcFields {
	fields["cntr_account_type"], fields["cntr_account_num"], fields["tran_dtime"] = "N", k.Account[3:], kftcNow()
	return fields
}

// onOurBehalf names us as the client who asks.
func (k *kftc) onOurBehalf(fields kftcFields) kftcFields {
	fields["req_client_name"], fields["req_client_num"], fields["transfer_purpose"] = k.Name, k.Code, "TR"
	fields["req_client_bank_code"], fields["req_client_account_num"], fields["print_content"] = k.Account[:3], k.Account[3:], k.Name
	return fields
}

// Prepare fetches our own token, without which we could neither deposit nor ask about a withdrawal.
func (k *kftc) Prepare(ctx context.Context) error {
	_, err := k.token(ctx)
	return err
}

func (k *kftc) Send(ctx context.Context, attempt movement.Attempt, party Party) movement.Evidence {
	amount := strconv.FormatInt(int64(attempt.Amount.Minor), 10)
	if attempt.Step == movement.Debit {
		return send(ctx, k.wire, attempt, "/v2.0/transfer/withdraw/fin_num", party.Token, k.onOurAccount(kftcFields{
			"bank_tran_id": attempt.Reference, "fintech_use_num": party.AccountNumber, "tran_amt": amount, "dps_print_content": k.Name,
			"req_client_name": party.Holder, "req_client_fintech_use_num": party.AccountNumber, "req_client_num": attempt.Reference, "transfer_purpose": "TR",
			"recv_client_name": k.Name, "recv_client_bank_code": k.Account[:3], "recv_client_account_num": k.Account[3:],
		}), k.observer(attempt, ""))
	}

	item := k.onOurBehalf(kftcFields{"tran_no": "1", "bank_tran_id": attempt.Reference, "tran_amt": amount})
	path, nameCheck := "/v2.0/transfer/deposit/fin_num", "on"
	switch attempt.Step {
	case movement.Return:
		item["fintech_use_num"] = party.AccountNumber
	case movement.Credit:
		// The payer has had the payee check instead.
		path, nameCheck = "/v2.0/transfer/deposit/acnt_num", "off"
		item["bank_code_std"], item["account_num"], item["account_holder_name"] = party.AccountNumber[:3], party.AccountNumber[3:], ""
	default:
		return notSent(attempt, "KFTC has no such step")
	}
	token, err := k.token(ctx)
	if err != nil {
		return notSent(attempt, "KFTC gave us no token")
	}
	return send(ctx, k.wire, attempt, path, token, k.onOurAccount(kftcFields{
		"wd_pass_phrase": k.PassPhrase, "wd_print_content": k.Name, "name_check_option": nameCheck, "req_cnt": "1", "req_list": []kftcFields{item},
	}), k.observer(attempt, token))
}

// Query asks under each date that the request can have been booked on, by the attempt's own times and
// never by today's: one sent just before midnight may have arrived just after it.
func (k *kftc) Query(ctx context.Context, attempt movement.Attempt) movement.Evidence {
	evidence := newEvidence(movement.FromQuery, attempt)
	token, err := k.token(ctx)
	if err != nil {
		evidence.Detail = "KFTC gave us no token"
		return evidence
	}
	checkType := map[bool]string{true: "1", false: "2"}[attempt.Step == movement.Debit]
	dateOf := func(at time.Time) string { return at.In(seoul).Format(kftcDate) }
	for i, date := range slices.Compact([]string{dateOf(attempt.OpenedAt.Add(-kftcClockSkew)), dateOf(attempt.OpenedAt), dateOf(attempt.ExpiresAt.Add(kftcClockSkew))}) {
		question, _ := json.Marshal(kftcFields{"check_type": checkType, "tran_dtime": kftcNow(), "req_cnt": "1", "req_list": []kftcFields{{
			"tran_no": "1", "org_bank_tran_id": attempt.Reference, "org_bank_tran_date": date, "org_tran_amt": strconv.FormatInt(int64(attempt.Amount.Minor), 10),
		}}}) // Plain strings always encode.
		answer := k.observe(ctx, newEvidence(movement.FromQuery, attempt), "/v2.0/transfer/result", token, question, k.observer(attempt, token))
		if answer.Outcome != movement.NoRecord && answer.Outcome != movement.NoAnswer {
			return answer
		}
		if i == 0 || answer.Outcome == movement.NoAnswer { // "No record" needs every date to say so.
			evidence = answer
		}
	}
	return evidence
}

type kftcResult struct {
	BankCode  string             `json:"bank_rsp_code"`
	Reference movement.Reference `json:"bank_tran_id"`
	Amount    string             `json:"tran_amt"`
}

// observer reads the answer to a withdrawal, a deposit or a query. HTTP 200 proves nothing; the codes decide.
func (k *kftc) observer(attempt movement.Attempt, ownToken secret.Text) observer {
	return func(reply []byte, evidence movement.Evidence) (movement.Evidence, error) {
		var answer struct {
			Code  string       `json:"rsp_code"`
			Items []kftcResult `json:"res_list"`
			kftcResult
		}
		if json.Unmarshal(reply, &answer) != nil || len(answer.Items) > 1 {
			return evidence, errors.New("the message is not one KFTC result")
		}
		result := append(answer.Items, answer.kftcResult)[0]
		if evidence.Source == movement.FromQuery && len(answer.Items) == 0 {
			result = kftcResult{} // Those codes are about the query, not the transfer.
		}
		outcome, failure := k.meaning(evidence.Source, answer.Code, result.BankCode)
		if tokenRefused(answer.Code) {
			k.ownToken.forget(ownToken)
		}
		if outcome != movement.Executed { // A refusal need not repeat what was asked.
			result.Amount = cmp.Or(result.Amount, strconv.FormatInt(int64(attempt.Amount.Minor), 10))
			result.Reference = cmp.Or(result.Reference, attempt.Reference)
		}
		amount, err := strconv.ParseInt(result.Amount, 10, 64)
		switch {
		case outcome == movement.NoAnswer:
			return evidence, fmt.Errorf("KFTC's codes %.5q and %.3q decide nothing", answer.Code, result.BankCode)
		case err != nil || !printable(string(result.Reference), maxReferenceLength):
			return evidence, errors.New("the result names no amount or no bank_tran_id")
		}
		evidence.Outcome, evidence.Failure, evidence.Echo = outcome, failure, result.Reference
		if outcome.NamesAmount() {
			evidence.Amount = money.Amount{Minor: money.Minor(amount), Currency: "KRW"}
		}
		return evidence, nil
	}
}

var (
	kftcBankDeclines = map[string]movement.FailureCode{
		"453": movement.InsufficientFunds, "454": movement.InsufficientFunds, "455": movement.LimitExceeded, "456": movement.LimitExceeded,
	}
	kftcDeclines = map[string]movement.FailureCode{
		"A0112": movement.LimitExceeded, "A0305": movement.LinkReauthRequired, "A0306": movement.LinkReauthRequired,
		"A0316": movement.LinkReauthRequired, "A0319": movement.LinkReauthRequired,
	}
)

func tokenRefused(code string) bool { return code == "O0002" || code == "O0003" }

// meaning treats every code that it does not know as no answer. The centre's own refusal of a query says
// nothing about the transfer.
func (k *kftc) meaning(source movement.Source, code, bankCode string) (movement.Outcome, movement.FailureCode) {
	isReply, processed := source == movement.FromReply, code == "A0000" || code == "A0009"
	switch declined := cmp.Or(kftcBankDeclines[bankCode], k.Declines[bankCode]); {
	case processed && bankCode == "000":
		return movement.Executed, ""
	case (processed && bankCode == "400") || (isReply && code == "A0001"):
		return movement.Pending, ""
	case declined != "" && (processed || (isReply && code == "A0002")):
		return movement.Declined, declined
	case bankCode != "": // The bank was reached, so the centre's code cannot say that nothing happened.
	case isReply && kftcDeclines[code] != "":
		return movement.Declined, kftcDeclines[code]
	case isReply && tokenRefused(code):
		return movement.TokenRejected, ""
	case !isReply && code == "A0310":
		return movement.NoRecord, ""
	}
	return movement.NoAnswer, ""
}
