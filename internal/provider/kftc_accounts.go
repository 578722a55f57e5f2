package provider

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/secret"
)

// kftcHistoryDays is how far back an account's history is asked for.
const kftcHistoryDays = 90

// kftcInquiry has the fields of every answer that moves no money.
type kftcInquiry struct {
	Code     string `json:"rsp_code"`
	BankCode string `json:"bank_rsp_code"`

	User      string `json:"user_name"`
	Holder    string `json:"account_holder_name"`
	Available string `json:"available_amt"`
	MorePages string `json:"next_page_yn"`
	Trace     string `json:"befor_inquiry_trace_info"`
	List      []struct {
		Account secret.Text `json:"fintech_use_num"`
		Bank    string      `json:"bank_name"`
		Alias   string      `json:"account_alias"`
		Masked  string      `json:"account_num_masked"`

		Date      string `json:"tran_date"`
		Time      string `json:"tran_time"`
		Direction string `json:"inout_type"`
		Text      string `json:"print_content"`
		Amount    string `json:"tran_amt"`
	} `json:"res_list"`
}

func (k *kftc) inquire(ctx context.Context, token secret.Text, path string, question []byte) (kftcInquiry, error) {
	answer, err := read[kftcInquiry](ctx, k.wire, token, path, question)
	switch {
	case err != nil:
		return answer, err
	case tokenRefused(answer.Code) || kftcDeclines[answer.Code] == movement.LinkReauthRequired:
		k.ownToken.forget(token)
		return answer, ErrTokenRejected
	case answer.Code != "A0000" || cmp.Or(answer.BankCode, "000") != "000":
		return answer, fmt.Errorf("%w: codes %.5q and %.3q", ErrUnavailable, answer.Code, answer.BankCode)
	}
	return answer, nil
}

func (k *kftc) aboutAccount(accountID string) url.Values {
	return url.Values{"bank_tran_id": {string(k.NewReference())}, "fintech_use_num": {accountID}, "tran_dtime": {kftcNow()}}
}

// Consent names each account by its fintech number, which is good only with our own credentials.
func (k *kftc) Consent(ctx context.Context, tokens Tokens) (Consent, error) {
	answer, err := k.inquire(ctx, tokens.Access, "/v2.0/user/me?user_seq_no="+url.QueryEscape(tokens.Subject), nil)
	if err != nil {
		return Consent{}, err
	}
	consent := Consent{ID: tokens.Subject, Holder: answer.User, ExpiresAt: time.Now().AddDate(0, 0, k.ConsentDays)}
	for scope := range strings.FieldsSeq(tokens.Scope) {
		consent.Scopes = append(consent.Scopes, map[string][]string{"inquiry": {"balance.read", "transactions.read"}, "transfer": {"transfer.write"}}[scope]...)
	}
	for _, a := range answer.List {
		consent.Accounts = append(consent.Accounts, Account{
			ID: string(a.Account), Number: a.Account, Name: cmp.Or(a.Alias, a.Bank), Masked: a.Masked, Currency: "KRW",
		})
	}
	return consent.checked()
}

func (k *kftc) Balance(ctx context.Context, token secret.Text, accountID string) (money.Minor, error) {
	answer, err := k.inquire(ctx, token, "/v2.0/account/balance/fin_num?"+k.aboutAccount(accountID).Encode(), nil)
	if err != nil {
		return 0, err
	}
	return won(answer.Available)
}

func won(text string) (money.Minor, error) {
	amount, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%w: an amount is not a number", ErrUnavailable)
	}
	return money.Minor(amount), nil
}

// Transactions cannot choose the size of KFTC's pages, so its cursor is a place within one, and that page's token.
func (k *kftc) Transactions(ctx context.Context, token secret.Text, accountID string, request page.Request) (history page.List[Transaction], err error) {
	place, trace, _ := strings.Cut(cmp.Or(request.Cursor, "0"), ".")
	skip, err := strconv.Atoi(place)
	if err != nil || skip < 0 {
		return history, ErrBadRequest
	}
	today, query := time.Now().In(seoul), k.aboutAccount(accountID)
	for name, value := range map[string]string{
		"inquiry_type": "A", "inquiry_base": "D", "sort_order": "D", "befor_inquiry_trace_info": trace,
		"from_date": today.AddDate(0, 0, -kftcHistoryDays).Format(kftcDate), "to_date": today.Format(kftcDate),
	} {
		query.Set(name, value)
	}
	answer, err := k.inquire(ctx, token, "/v2.0/account/transaction_list/fin_num?"+query.Encode(), nil)
	if err != nil {
		return history, err
	}
	skip = min(skip, len(answer.List))
	end := min(skip+request.Limit, len(answer.List))
	for _, line := range answer.List[skip:end] {
		amount, badAmount := won(line.Amount)
		bookedAt, badTime := time.ParseInLocation(kftcTime, line.Date+line.Time, seoul)
		if badAmount != nil || badTime != nil {
			return history, fmt.Errorf("%w: a transaction is malformed", ErrUnavailable)
		}
		if line.Direction != "입금" {
			amount = -amount
		}
		history.Data = append(history.Data, Transaction{AmountMinor: amount, Currency: "KRW", Description: line.Text, BookedAt: bookedAt.UTC()})
	}
	if end < len(answer.List) {
		history.NextCursor = new(strconv.Itoa(end) + "." + trace)
	} else if answer.MorePages == "Y" {
		history.NextCursor = new("0." + answer.Trace)
	}
	return history, nil
}

// Holder takes three digits of bank code, and then the account's number.
func (k *kftc) Holder(ctx context.Context, accountNumber secret.Text) (string, error) {
	token, err := k.token(ctx)
	if err != nil {
		return "", err
	}
	question, err := json.Marshal(k.onOurAccount(k.onOurBehalf(kftcFields{
		"bank_tran_id": k.NewReference(), "bank_code_std": accountNumber[:3], "account_num": accountNumber[3:], "tran_amt": "1",
	})))
	if err != nil {
		return "", err
	}
	answer, err := k.inquire(ctx, token, "/v2.0/inquiry/receive", question)
	if k.Declines[answer.BankCode] == movement.AccountNotFound {
		return "", nil
	}
	return answer.Holder, err
}
