// Package bank simulates banks as real HTTP servers with their own durable books. It shares no code
// with the product, so that its books are an independent witness.
package bank

import "time"

// Profile is how one simulated bank behaves.
type Profile struct {
	ID   string
	Name string
	// Deduplicates says that a repeated reference gets the first answer again. Otherwise it is executed again.
	Deduplicates bool
	// RequestTTL is how long the bank wants a request to be valid. All but KFTC enforce the expiry.
	RequestTTL time.Duration
	// ConfirmsWithPayer says that the bank asks the payer first when a debit says so.
	ConfirmsWithPayer bool
	// KFTC says that it speaks KFTC's open banking API, not the generic protocol.
	KFTC bool
	// StatementFormat is camt.053, csv or xlsx, or empty if it sends no statements. StatementLayout is the JSON
	// that the product needs in order to read them.
	StatementFormat, StatementLayout string
}

const birchLayout = `{"encoding":"cp949","reference_column":"거래고유번호","date_column":"거래일자","debit_column":"출금액","credit_column":"입금액",` +
	`"currency_column":"통화","status_column":"상태","type_column":"거래구분","description_column":"적요","balance_column":"잔액","decimal_mark":"point"}`

const kftcID = "KFTC_OPEN_BANKING"

// Profiles lists the banks.
var Profiles = []Profile{
	{ID: "aspen", Name: "Aspen Bank", Deduplicates: true, RequestTTL: 15 * time.Minute, ConfirmsWithPayer: true, StatementFormat: "camt.053", StatementLayout: "{}"},
	{ID: "birch", Name: "Birch Bank", Deduplicates: true, RequestTTL: 15 * time.Minute, ConfirmsWithPayer: true, StatementFormat: "csv", StatementLayout: birchLayout},
	{ID: "cedar", Name: "Cedar Bank", RequestTTL: 10 * time.Second, StatementFormat: "xlsx", StatementLayout: "{}"},
	{ID: kftcID, Name: "KFTC Open Banking", RequestTTL: time.Minute, KFTC: true},
}

type quirk int

const (
	none quirk = iota
	closed
	slow
	losesReply
	losesRequest
	silent
	asksPayer
	refusesDeposits
)

// Account is a test account.
type Account struct {
	Name     string
	Bank     string
	Number   string
	Currency string

	opening int64
	quirk   quirk
}

const plenty = 1_000_000_000_000_000

// Accounts lists the test accounts.
var Accounts = []Account{
	{"ok", "aspen", "110420075301", "KRW", plenty, none},
	{"ok_usd", "aspen", "110420075302", "USD", plenty, none},
	{"insufficient_funds", "aspen", "110420075303", "KRW", 0, none},
	{"closed", "aspen", "110420075304", "KRW", 0, closed},
	{"slow", "aspen", "110420075305", "KRW", plenty, slow},
	{"requires_auth", "aspen", "110420075306", "KRW", plenty, asksPayer},
	{"no_deposits", "aspen", "110420075307", "KRW", plenty, refusesDeposits},
	{"merchant", "birch", "220530086403", "KRW", 0, none},
	{"ok_other_bank", "birch", "220530086401", "KRW", plenty, none},
	{"lost_request", "birch", "220530086402", "KRW", plenty, losesRequest},
	{"ok_no_dedup", "cedar", "330640097501", "KRW", plenty, none},
	{"lost_reply", "cedar", "330640097502", "KRW", plenty, losesReply},
	{"silent", "cedar", "330640097503", "KRW", plenty, silent},
	{"kftc_ok", kftcID, "097440750108601", "KRW", plenty, none},
	{"kftc_insufficient_funds", kftcID, "097440750108602", "KRW", 0, none},
	{"kftc_slow", kftcID, "097440750108603", "KRW", plenty, slow},
	{"kftc_lost_reply", kftcID, "097440750108604", "KRW", plenty, losesReply},
}

func findAccount(matches func(Account) bool) (Account, bool) {
	for _, account := range Accounts {
		if matches(account) {
			return account, true
		}
	}
	return Account{}, false
}

func accountNamed(name string) (Account, bool) {
	return findAccount(func(a Account) bool { return a.Name == name })
}
