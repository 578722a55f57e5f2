package bank

import (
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

// request is a line of the books: a request, and where it stands. The amount is negative for a debit.
type request struct {
	Reference   string    `json:"reference"`
	Account     string    `json:"account"`
	AmountMinor int64     `json:"amount_minor"`
	Currency    string    `json:"currency"`
	Status      status    `json:"status"`
	DeclineCode string    `json:"decline_code,omitempty"`
	ExpiresAt   time.Time `json:"expires_at,omitzero"`
	At          time.Time `json:"at"`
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
	BalanceMinor int64      `json:"balance_minor"`
	Currency     string     `json:"currency"`
	Movements    []Movement `json:"movements"`
}

// books is one bank's memory.
type books struct {
	mu        sync.Mutex
	journal   *journal[request]
	requests  map[string]request
	movements map[string][]Movement
	moved     map[string]int64
}

func openBooks(path string) (*books, error) {
	b := &books{requests: map[string]request{}, movements: map[string][]Movement{}, moved: map[string]int64{}}
	var err error
	b.journal, err = openJournal(path, b.apply)
	return b, err
}

func (b *books) apply(r request) {
	// Where a reference was executed twice, or executed and then declined, a query finds the execution.
	if b.requests[r.Reference].Status != executed {
		b.requests[r.Reference] = r
	}
	if r.Status == executed {
		b.moved[r.Account] += r.AmountMinor
		b.movements[r.Account] = append(b.movements[r.Account], Movement{r.Reference, r.AmountMinor, r.At})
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
	if account.opening+b.moved[r.Account]+r.AmountMinor < 0 {
		return r.decline("insufficient_funds")
	}
	r.Status = executed
	return r
}

func (b *books) statement(account Account) Statement {
	b.mu.Lock()
	defer b.mu.Unlock()
	movements := b.movements[account.Name] // Shared, which is safe because it is only ever appended to.
	if movements == nil {
		movements = []Movement{}
	}
	return Statement{
		BalanceMinor: account.opening + b.moved[account.Name],
		Currency:     account.Currency,
		Movements:    movements,
	}
}
