package bank

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// The simulated KFTC centre. It refuses with HTTP 200 and a code, and knows a bank_tran_id for one day only.

// These are our side of the contract.
const (
	KFTCCode = "M202700001"
	// KFTCAccount is three digits of bank code, then the number.
	KFTCAccount = "0970000000001"
)

const kftcPageSize = 25

var seoul = time.FixedZone("KST", 9*3600)

type fields = map[string]any

func fintechNumber(a Account) string {
	return "199000000" + a.Number[len(a.Number)-4:] + "00000000000"
}

func (b *Bank) kftcRoutes(mux *http.ServeMux) {
	mux.HandleFunc("/oauth/2.0/authorize", b.authorize)
	mux.Handle("POST /oauth/2.0/token", b.api(b.kftcToken))
	mux.Handle("GET /v2.0/user/me", b.api(b.kftcUser))
	mux.Handle("GET /v2.0/account/balance/fin_num", b.api(b.kftcInquiry(kftcBalance)))
	mux.Handle("GET /v2.0/account/transaction_list/fin_num", b.api(b.kftcInquiry(kftcTransactions)))
	mux.Handle("POST /v2.0/transfer/withdraw/fin_num", b.api(b.kftcPost(false, b.kftcWithdraw)))
	mux.Handle("POST /v2.0/transfer/deposit/fin_num", b.api(b.kftcPost(true, b.kftcDeposit)))
	mux.Handle("POST /v2.0/transfer/deposit/acnt_num", b.api(b.kftcPost(true, b.kftcDeposit)))
	mux.Handle("POST /v2.0/transfer/result", b.api(b.kftcPost(true, b.kftcResult)))
	mux.Handle("POST /v2.0/inquiry/receive", b.api(b.kftcPost(true, b.kftcReceive)))
}

func code(rsp string) fields { return fields{"rsp_code": rsp} }

func (b *Bank) ownToken() string { return "oob." + b.ClientSecret }

func (b *Bank) kftcToken(r *http.Request) (any, error) {
	switch {
	case r.PostFormValue("client_id") != clientID || r.PostFormValue("client_secret") != b.ClientSecret:
		return code("O0001"), nil
	case r.PostFormValue("grant_type") == "client_credentials":
		return fields{"access_token": b.ownToken(), "token_type": "Bearer", "expires_in": 3600, "scope": "oob"}, nil
	}
	issued, err := b.token(r)
	answer, ok := issued.(fields)
	if !ok {
		return code("O0002"), nil
	}
	grant, _ := b.grants.update(answer["access_token"].(string), func(*Grant) bool { return false })
	answer["scope"], answer["user_seq_no"] = "login inquiry transfer", grant.ID
	return answer, err
}

func (b *Bank) kftcUser(r *http.Request) (any, error) {
	grant, good := b.grants.use(bearer(r))
	if !good || r.FormValue("user_seq_no") != grant.ID {
		return code("O0003"), nil
	}
	var accounts []fields
	for _, name := range grant.Accounts {
		a, _ := accountNamed(name)
		accounts = append(accounts, fields{"fintech_use_num": fintechNumber(a), "account_alias": name, "bank_name": b.Name, "account_num_masked": a.Number[3:9] + "***"})
	}
	return fields{"rsp_code": "A0000", "user_name": grant.Holder, "res_list": accounts}, nil
}

func (b *Bank) byFintechNumber(number string) Account {
	account, _ := findAccount(func(a Account) bool { return a.Bank == b.ID && fintechNumber(a) == number })
	return account
}

func (b *Bank) kftcInquiry(answer func(*http.Request, Statement) fields) apiHandler {
	return func(r *http.Request) (any, error) {
		account := b.byFintechNumber(r.FormValue("fintech_use_num"))
		if !b.grants.permits(bearer(r), "inquiry", account) {
			return code("O0003"), nil
		}
		result := answer(r, b.books.statement(account))
		result["rsp_code"], result["bank_rsp_code"] = "A0000", "000"
		return result, nil
	}
}

func kftcBalance(_ *http.Request, s Statement) fields {
	return fields{"balance_amt": strconv.FormatInt(s.BalanceMinor, 10), "available_amt": strconv.FormatInt(s.BalanceMinor, 10)}
}

func kftcTransactions(r *http.Request, s Statement) fields {
	const trace = "befor_inquiry_trace_info"
	given, _ := strconv.Atoi(r.FormValue(trace))
	end := min(cmp.Or(max(given, 0), len(s.Movements)), len(s.Movements))
	start := max(0, end-kftcPageSize)
	var lines []fields
	for _, m := range slices.Backward(s.Movements[start:end]) {
		lines = append(lines, fields{
			"tran_date": m.BookedAt.In(seoul).Format("20060102"), "tran_time": m.BookedAt.In(seoul).Format("150405"), "print_content": "Tallyline",
			"inout_type": map[bool]string{true: "입금", false: "출금"}[m.AmountMinor > 0], "tran_amt": strconv.FormatInt(max(m.AmountMinor, -m.AmountMinor), 10),
		})
	}
	return fields{"res_list": lines, "next_page_yn": map[bool]string{true: "Y", false: "N"}[start > 0], trace: strconv.Itoa(start)}
}

type kftcItem struct {
	ID             string `json:"bank_tran_id"`
	Amount         int64  `json:"tran_amt,string"`
	FintechNumber  string `json:"fintech_use_num"`
	BankCode       string `json:"bank_code_std"`
	AccountNumber  string `json:"account_num"`
	OriginalID     string `json:"org_bank_tran_id"`
	OriginalDate   string `json:"org_bank_tran_date"`
	OriginalAmount int64  `json:"org_tran_amt,string"`
}

type kftcMessage struct {
	kftcItem
	token      string
	Time       string     `json:"tran_dtime"`
	PassPhrase string     `json:"wd_pass_phrase"`
	CheckType  string     `json:"check_type"`
	List       []kftcItem `json:"req_list"`
}

func (b *Bank) kftcPost(needsOwnToken bool, handle func(kftcMessage) (fields, error)) apiHandler {
	return func(r *http.Request) (any, error) {
		m := kftcMessage{token: bearer(r)}
		if readable := json.NewDecoder(r.Body).Decode(&m) == nil; !readable || len(m.Time) != 14 || len(m.List) > 1 {
			return code("A0004"), nil
		}
		if needsOwnToken && m.token != b.ownToken() {
			return code("O0002"), nil
		}
		m.kftcItem = append(m.List, m.kftcItem)[0]
		return handle(m)
	}
}

func (b *Bank) kftcWithdraw(m kftcMessage) (fields, error) {
	account := b.byFintechNumber(m.FintechNumber)
	if !b.grants.permits(m.token, "transfer", account) {
		return code("O0003"), nil
	}
	return b.kftcTransfer(debit, account, m)
}

func (b *Bank) kftcDeposit(m kftcMessage) (fields, error) {
	if m.PassPhrase != b.ClientSecret {
		return code("A0307"), nil
	}
	result, err := b.kftcTransfer(credit, cmp.Or(b.byFintechNumber(m.FintechNumber), b.numbered(m.BankCode+m.AccountNumber)), m)
	return listed(result), err
}

func listed(result fields) fields {
	return fields{"rsp_code": result["rsp_code"], "res_cnt": "1", "res_list": []fields{result}}
}

func (b *Bank) kftcTransfer(op operation, account Account, m kftcMessage) (fields, error) {
	if len(m.ID) != 20 || m.ID[:11] != KFTCCode+"U" || m.Amount < 1 {
		return code("A0004"), nil
	}
	reference, duplicate := b.Today().In(seoul).Format("20060102")+" "+m.ID, false
	answer, err := b.books.update(reference, func(onRecord request, now time.Time) request {
		if duplicate = onRecord.Status != notFound; duplicate {
			return onRecord
		}
		return b.decide(account, now, request{
			Reference: reference, Operation: op, Account: account.Name, AmountMinor: m.Amount, Currency: "KRW", ExpiresAt: now.Add(time.Hour),
		})
	})
	if duplicate {
		return code("A0326"), err
	}
	b.afterSend(account, answer)
	return kftcOutcome(m.ID, answer), err
}

func kftcOutcome(id string, r request) fields {
	rsp, bank := "A0002", map[string]string{"insufficient_funds": "453", "unknown_account": "412", "account_closed": "415"}[r.DeclineCode]
	switch r.Status {
	case executed:
		rsp, bank = "A0000", "000"
	case processing:
		rsp, bank = "A0001", "400"
	}
	return fields{"rsp_code": rsp, "bank_rsp_code": bank, "bank_tran_id": id, "tran_amt": strconv.FormatInt(r.AmountMinor, 10)}
}

// kftcResult finds a transfer only by its id, date, amount and direction together.
func (b *Bank) kftcResult(m kftcMessage) (fields, error) {
	r, err := b.books.update(m.OriginalDate+" "+m.OriginalID, expireUnconfirmed)
	if r.Status == notFound || r.AmountMinor != m.OriginalAmount || r.Operation != map[string]operation{"1": debit, "2": credit}[m.CheckType] {
		return code("A0310"), err
	}
	result := listed(kftcOutcome(m.OriginalID, r))
	result["rsp_code"] = "A0000"
	return result, err
}

func (b *Bank) kftcReceive(m kftcMessage) (fields, error) {
	if account := b.numbered(m.BankCode + m.AccountNumber); account.Name != "" {
		return fields{"rsp_code": "A0000", "bank_rsp_code": "000", "account_holder_name": "Holder of " + account.Name}, nil
	}
	return fields{"rsp_code": "A0002", "bank_rsp_code": "412"}, nil
}
