package bank

import (
	"strings"
	"sync"
	"time"
)

type status string

const (
	executed      status = "executed"
	declined      status = "declined"
	processing    status = "processing"
	awaitingPayer status = "awaiting_payer"
	notFound      status = "not_found"
)

type operation string

const (
	debit     operation = "debit"
	authorize operation = "authorize"
	capture   operation = "capture"
	void      operation = "void"
	credit    operation = "credit"
)

// request is a line of the books: a request, and where it stands.
type request struct {
	Reference string    `json:"reference"`
	Operation operation `json:"operation"`
	// Authorization is the reference that a capture or a void ends.
	Authorization string    `json:"authorization,omitempty"`
	Account       string    `json:"account"`
	AmountMinor   int64     `json:"amount_minor"`
	Currency      string    `json:"currency"`
	Status        status    `json:"status"`
	DeclineCode   string    `json:"decline_code,omitempty"`
	ExpiresAt     time.Time `json:"expires_at,omitzero"`
	At            time.Time `json:"at"`
}

func (r request) open() bool {
	return r.Status == processing || r.Status == awaitingPayer
}

func (r request) decline(code string) request {
	r.Status, r.DeclineCode = declined, code
	return r
}

// Movement is money that moved on an account.
type Movement struct {
	Reference   string    `json:"reference"`
	AmountMinor int64     `json:"amount_minor"`
	BookedAt    time.Time `json:"booked_at"`
}

// Statement is an account's whole history.
type Statement struct {
	BalanceMinor  int64      `json:"balance_minor"`
	ReservedMinor int64      `json:"reserved_minor"`
	Currency      string     `json:"currency"`
	Movements     []Movement `json:"movements"`
}

// posting is a movement on the product's own account.
type posting struct {
	reference, currency string
	amountMinor         int64
	at                  time.Time
}

// topUpPrefix marks money that a holder moves without the product.
const topUpPrefix = "top-up-"

// books is one bank's memory.
type books struct {
	mu        sync.Mutex
	journal   *journal[request]
	requests  map[string]request
	movements map[string][]Movement
	moved     map[string]int64
	// reserved is by account, and authorized by the reference of each authorization that is still open.
	reserved, authorized map[string]int64
	// ours is the other side of every movement: the product's own account.
	ours []posting
}

func openBooks(path string) (*books, error) {
	b := &books{requests: map[string]request{}, movements: map[string][]Movement{}, moved: map[string]int64{}}
	b.reserved, b.authorized = map[string]int64{}, map[string]int64{}
	var err error
	b.journal, err = openJournal(path, b.apply)
	return b, err
}

func (b *books) apply(r request) {
	// Where a reference was executed twice, or executed and then declined, a query finds the execution.
	if b.requests[r.Reference].Status != executed {
		b.requests[r.Reference] = r
	}
	if r.Status != executed {
		return
	}
	b.reserved[r.Account] -= b.authorized[r.Authorization]
	delete(b.authorized, r.Authorization)
	if r.Operation == authorize {
		b.reserved[r.Account] += r.AmountMinor
		b.authorized[r.Reference] = r.AmountMinor
	}
	if change := map[operation]int64{debit: -1, capture: -1, credit: 1}[r.Operation] * r.AmountMinor; change != 0 {
		b.moved[r.Account] += change
		b.movements[r.Account] = append(b.movements[r.Account], Movement{r.Reference, change, r.At})
		if !strings.HasPrefix(r.Reference, topUpPrefix) {
			b.ours = append(b.ours, posting{r.Reference, r.Currency, -change, r.At})
		}
	}
}

// update passes decide the request on record under reference (Status notFound if there is none), and
// books what it returns unless that is what it was given. It returns once the answer is on disk.
func (b *books) update(reference string, decide func(onRecord request, now time.Time) request) (request, error) {
	answer, err := func() (request, error) {
		b.mu.Lock()
		defer b.mu.Unlock()
		now := time.Now().UTC()
		onRecord, ok := b.requests[reference]
		if !ok {
			onRecord = request{Reference: reference, Status: notFound}
		}
		answer := decide(onRecord, now)
		unchanged := answer == onRecord
		answer.At = now
		if unchanged {
			return answer, nil
		}
		if err := b.journal.append(answer); err != nil {
			return answer, err
		}
		b.apply(answer)
		return answer, nil
	}()
	if err != nil {
		return answer, err
	}
	return answer, b.journal.file.Sync() // Outside the lock, so that concurrent requests share a flush.
}

// execute moves the money if there is enough. Call it from update's decide.
func (b *books) execute(r request) request {
	account, _ := accountNamed(r.Account)
	if (r.Operation == debit || r.Operation == authorize) && account.opening+b.moved[r.Account]-b.reserved[r.Account] < r.AmountMinor {
		return r.decline("insufficient_funds")
	}
	r.Status = executed
	return r
}

// accountOf returns the name of the account that a request on record is about.
func (b *books) accountOf(reference string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.requests[reference].Account
}

// postings returns the product's account, and a time before which nothing more will be booked on it.
func (b *books) postings() ([]posting, time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.ours, time.Now().UTC() // Shared, which is safe because it is only ever appended to.
}

func (b *books) statement(account Account) Statement {
	b.mu.Lock()
	defer b.mu.Unlock()
	movements := b.movements[account.Name] // Shared, which is safe because it is only ever appended to.
	if movements == nil {
		movements = []Movement{}
	}
	return Statement{
		BalanceMinor:  account.opening + b.moved[account.Name],
		ReservedMinor: b.reserved[account.Name],
		Currency:      account.Currency,
		Movements:     movements,
	}
}
