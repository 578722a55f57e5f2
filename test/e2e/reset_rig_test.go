package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

var (
	trials atomic.Int64
	// underWay bounds the load on the sandbox, which other tests share.
	underWay = make(chan struct{}, 24)
	// building does the same for the hashing of passwords.
	building = make(chan struct{}, 1)
)

// rig is a bank of its own for one row of the matrix.
type rig struct {
	gatedBank
	operators [2]caller
	// apart is an API without a worker. Its starts are not eager, so their first task can be reset while it runs.
	apart extraServe
	// tested is the account under test, and healthy one that works.
	tested, healthy string
	// refundable is a payment from the tested account. strands is a link at another bank that takes no money back.
	refundable, strands string

	// underWay keeps the sends that go unanswered in a row below those that open a breaker.
	underWay chan struct{}
	mu       sync.Mutex
	done     []trial
}

// trial is a movement that has had its disturbance, if any.
type trial struct {
	operation
	test, id string
	// run is the one that was in charge after the disturbance.
	run         string
	amount      int64
	undisturbed bool
}

func take(slots chan struct{}) (giveBack func()) {
	slots <- struct{}{}
	return sync.OnceFunc(func() { <-slots })
}

func newRig(t *testing.T, operators [2]caller, row behaviour) *rig {
	giveBack := take(building)
	defer giveBack()
	like := box.Accounts[row.account].Institution
	r := &rig{gatedBank: newGatedBank(t, operators[0].Client, like), operators: operators, tested: row.account, underWay: make(chan struct{}, 16)}
	if strings.Contains(r.tested, "lost_") || r.tested == "silent" {
		r.underWay = make(chan struct{}, 7)
	}
	r.healthy = map[string]string{"aspen": "ok", "birch": "ok_other_bank", "cedar": "ok_no_dedup", "KFTC_OPEN_BANKING": "kftc_ok"}[like]
	if r.tested == "ok" {
		r.healthy = "insufficient_funds" // It takes deposits, and the top-up makes it pay.
		call[object](t, r.control, posting("/control/accounts/insufficient_funds/top-up", object{"amount_minor": 9_000_000}))
	}
	r.link(t, slices.Compact([]string{r.tested, r.healthy})...)
	r.strands = r.shop.payer.link(t, "no_deposits")
	call[object](t, r.operator, posting("/v1/merchants/"+r.shop.ID+"/terms", object{"currency": "KRW", "payout_account": r.account(r.tested)}))
	giveBack()

	r.shop.sell(t, r.healthy, 999_999) // It pays for the payouts.
	if row.refund != "" {
		r.refundable = move(t, r.shop.Client, "payment-intents", r.shop.order(t, r.tested, 999_999)).ID
		if r.tested == "silent" {
			await(t, r.shop.Client, r.refundable, "UNKNOWN")
		}
		r.breakSilence(t)
		await(t, r.shop.Client, r.refundable, "SUCCEEDED")
	}
	return r
}

// breakSilence has the statement say what the silent account's bank will not.
func (r *rig) breakSilence(t *testing.T) {
	if r.tested == "silent" {
		r.reconcile(t)
	}
}

// try runs one movement as far as its bank lets it, with a disturbance at one stage, and returns its stages.
func (r *rig) try(t *testing.T, op operation, stage int, what *disturbance) []string {
	var again *disturbance
	defer func() {
		if again != nil {
			r.try(t, op, stage, again)
		}
	}()
	defer take(r.underWay)()
	giveBack := take(underWay)
	defer giveBack()
	trials.Add(1)
	amount := uniqueAmount()
	s := r.gate.follow(amount, stage)
	defer s.release()
	if what != nil && what.name == resetting.name {
		op.owner = through(r.apart, op.owner)
	}
	movementID := r.create(t, op, amount)
	w, run := workflowOf(movementID), ""
	if what != nil {
		r.drive(t, op, movementID, s, func(client.Movement) bool { return len(s.soFar()) >= stage })
		if what.name == resetting.name && w.startedEagerly(t) { // Another movement gets the reset.
			again, what = what, nil
		} else {
			what.do(w, t)
			run, _ = w.latest(t)
		}
		s.release()
	}
	giveBack()
	r.drive(t, op, movementID, s, func(m client.Movement) bool {
		if r.tested == "silent" {
			return m.Status == "UNKNOWN" && slices.Contains(s.soFar(), news) && r.lines(t, r.tested, amount) != ""
		}
		return slices.Contains([]string{"SUCCEEDED", "FAILED", "CANCELED"}, m.Status)
	})
	if what == nil {
		run, _ = w.latest(t)
	}
	if r.tested == "silent" {
		r.shop.sell(t, r.healthy, 1) // The breaker hears that the bank is there.
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.done = append(r.done, trial{op, t.Name(), movementID, run, amount, what == nil})
	return s.soFar()
}

// create does not wait for the answer, which would take three seconds while the gate holds the bank's call.
func (r *rig) create(t *testing.T, op operation, amount int64) (movementID string) {
	request := op.begin(t, amount)
	if op.name == "repayment" {
		return call[resolved](t, op.owner, request).Effects[0].Repayment
	}
	refused := make(chan error, 1)
	go func() { refused <- op.owner.Call(t.Context(), request, nil) }()
	check.Eventually(t, patience, "the request to be recorded", func() bool {
		if len(refused) > 0 {
			check.NoError(t, <-refused)
		}
		movementID = pgtest.Value[string](t, db, `SELECT coalesce(min(movement_id), '') FROM idempotency_keys WHERE caller_id = ANY($1) AND key = $2`,
			[]string{r.shop.ID, r.shop.payer.ID}, request.IdempotencyKey)
		return movementID != ""
	})
	return movementID
}

// drive does the payer's and the merchant's part, until the movement is far enough.
func (r *rig) drive(t *testing.T, op operation, movementID string, s *script, farEnough func(client.Movement) bool) {
	t.Helper()
	followUp := sync.OnceFunc(func() {
		// Its answer may wait for the gate. If it was not taken, the movement stays where it is.
		go op.owner.Do(t.Context(), posting(pathOf(movementID)+op.then, nil)) //nolint:errcheck // As said.
	})
	for deadline := time.Now().Add(2 * patience); ; time.Sleep(200 * time.Millisecond) {
		m := get[client.Movement](t, op.owner, pathOf(movementID))
		if m.Status == "AUTHORIZED" && s.waitsForMerchant() {
			followUp()
		}
		if farEnough(m) {
			return
		}
		if m.Status == "REQUIRES_AUTH" {
			check.NoError(t, client.Client{}.Call(t.Context(), client.Request{Method: http.MethodPost, Path: m.NextAction.URL + "?decision=approve"}, nil))
		}
		check.Equal(t, fmt.Sprint(movementID, " is in time, as ", m.Status, " after ", s.soFar()), time.Now().Before(deadline), true)
	}
}

// audit resets the undisturbed movements now that they are closed, and holds every movement to its cell.
func (r *rig) audit(t *testing.T) {
	r.breakSilence(t)
	var closed concurrently
	defer closed.Wait()
	for _, done := range r.done {
		status, _, _ := strings.Cut(done.want, " ")
		ended := await(t, done.owner, done.id, status)
		if done.undisturbed {
			closed.run(t, done.name+" when closed", func(t *testing.T) {
				defer take(underWay)()
				workflowOf(done.id).resetClosed(t, withoutSignals, withSignals)
				check.Equal(t, "version after the resets", await(t, done.owner, done.id, status).StatusVersion, ended.StatusVersion)
			})
		}
	}
	closed.Wait()
	earned := int64(0)
	for _, line := range get[client.List[client.Movement]](t, r.shop.Client, "/v1/payment-intents?limit=500").Data {
		if line.AmountMinor == 1 || line.AmountMinor == 999_999 {
			earned += line.AmountMinor
		}
	}
	for _, done := range r.done {
		status, lines, _ := strings.Cut(done.want, " ")
		check.Equal(t, done.test+": the bank's books", r.lines(t, r.tested, done.amount), lines)
		if r.healthy != r.tested {
			otherLeg := map[string]string{"transfer-from " + debited: "+", "transfer-to " + credited: "-", "transfer-to " + failed: "-+"}
			check.Equal(t, done.test+": the other account", r.lines(t, r.healthy, done.amount), otherLeg[done.name+" "+done.want])
		}
		check.Equal(t, done.test+": contradictions", pgtest.Value[string](t, db, `
			SELECT coalesce(string_agg(reason, ' '), '') FROM review_items WHERE movement_id = $1 AND reason <> 'RETURN_FAILED'`, done.id), "")
		if object, tells := map[string]string{"pi": "payment_intent", "re": "refund", "po": "payout"}[done.id[:2]]; tells {
			event := object + "." + strings.ToLower(status)
			check.Eventually(t, patience, done.test+": one "+event, func() bool { return r.heard.distinct(done.id, event) == 1 })
			earned += map[string]int64{"-": done.amount, "+": -done.amount}[lines]
		}
		recordHistory(t, done.test, workflowOf(done.id), done.run)
	}
	r.shop.expectBalance(t, earned, 0)
	check.Equal(t, "still reserved at the bank", get[struct {
		Reserved int64 `json:"reserved_minor"`
	}](t, r.control, "/control/accounts/"+r.tested).Reserved, 0)
}
