package interbank

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/participant"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/retention"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/isotest"
	"github.com/tallyline/tallyline/test/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// newService stands for one process. It starts no workflow, so the test takes each step itself.
func newService(t *testing.T, db *pgxpool.Pool) *Service {
	reader, err := iso20022.NewReader("")
	check.NoError(t, err)
	seq := pgtest.Sequencer(t, db)
	return &Service{
		DB: db, Sequencer: seq, Reader: reader, Participants: participant.Store{DB: db}, Calendar: calendar.Business{DB: db, Sequencer: seq},
		Start: func(context.Context, Transaction) bool { return false },
	}
}

func (s *Service) addBanks(t *testing.T, won money.Minor, names ...string) {
	for _, name := range names {
		pgtest.Exec(t, s.DB, `INSERT INTO principals (id, kind, name) VALUES ($1::text, 'participant', $1)`, name)
		_, err := s.Participants.Register(t.Context(), audit.CommandLine, name, participant.Registration{Currencies: []money.Currency{"KRW"}})
		check.NoError(t, err)
		_, _, err = s.Fund(t.Context(), audit.CommandLine, name, name, Fund, FundingRequest{Minor: won, Currency: "KRW"})
		check.NoError(t, err)
	}
}

func (s *Service) send(t *testing.T, transfers ...client.Transfer) Answer {
	answer, err := s.Receive(t.Context(), audit.Actor{ID: id.Principal(transfers[0].From)}, client.Pacs008(client.NewID(), transfers...))
	check.NoError(t, err)
	return answer
}

func (s *Service) finish(ctx context.Context, o iso20022.Outcome) (Transaction, error) {
	if t, err := s.Settle(ctx, id.Movement(o.ClearingRef)); err != nil || t.Status != iso20022.Posted {
		return t, err
	}
	return s.Confirm(ctx, id.Movement(o.ClearingRef))
}

func (s *Service) expectAccount(t *testing.T, name id.Principal, balance, held money.Minor) {
	t.Helper()
	accounts, err := s.Participants.Accounts(t.Context(), name)
	check.NoError(t, err)
	check.Equal(t, string(name), accounts[0], participant.SettlementAccount{Currency: "KRW", Balance: balance, Held: held, Available: balance - held})
}

func verifyAll(t *testing.T, db *pgxpool.Pool) int {
	t.Helper()
	_, err := ledger.Verify(t.Context(), db)
	check.NoError(t, err)
	count, err := Verify(t.Context(), db)
	check.NoError(t, err)
	return count
}

func TestRandomConcurrentTransfersConserveTheTotalAndReplay(t *testing.T) {
	const transfers, perMessage, opening = 10_000, 10, 100_000
	db, banks := pgtest.New(t), []string{"a", "b", "c", "d", "e"}
	processes := []*Service{newService(t, db), newService(t, db)}
	processes[0].addBanks(t, opening, banks...)

	// The model adds up what senders were told.
	var told [5]atomic.Int64
	var short atomic.Int64
	var senders errgroup.Group
	senders.SetLimit(64)
	random := rand.New(rand.NewPCG(20022, 8))
	for n := range transfers / perMessage {
		from, to, won, message := random.IntN(5), make([]int, perMessage), make([]int64, perMessage), make([]client.Transfer, perMessage)
		for i := range message {
			to[i], won[i] = (from+1+random.IntN(4))%5, 1+random.Int64N(2000)
			message[i] = client.NewTransfer(banks[from], banks[to[i]], won[i])
		}
		senders.Go(func() error {
			answer, err := processes[n%2].Receive(t.Context(), audit.Actor{ID: id.Principal(banks[from])}, client.Pacs008(strconv.Itoa(n), message...))
			for i, outcome := range answer.Outcomes {
				switch ended, err := processes[(n+i)%2].finish(t.Context(), outcome); {
				case ended.Status == iso20022.Settled:
					told[from].Add(-won[i])
					told[to[i]].Add(won[i])
				case ended.Rejection.Reason == iso20022.InsufficientFunds:
					short.Add(1)
				default:
					return fmt.Errorf("%+v: %w", ended, err)
				}
			}
			return err
		})
	}
	check.NoError(t, senders.Wait())
	for i, bank := range banks {
		processes[0].expectAccount(t, id.Principal(bank), money.Minor(opening+told[i].Load()), 0)
	}
	check.Equal(t, fmt.Sprint(short.Load(), " short of funds is some, not most"), short.Load() > 0 && short.Load() < transfers*3/4, true)
	check.Equal(t, "total", pgtest.Value[int](t, db, `SELECT sum(posted_minor) FROM balances WHERE account LIKE 'participant:%'`), 5*opening)
	check.Equal(t, "overdrafts", pgtest.Value[int](t, db, `SELECT count(*) FROM entries WHERE account LIKE 'participant:%' AND posted_after_minor < held_after_minor`), 0)
	check.Equal(t, "transactions", verifyAll(t, db), transfers)

	statement, err := processes[0].Statement(t.Context(), "a", "")
	check.NoError(t, err)
	var document bytes.Buffer
	check.NoError(t, statement.Write(t.Context(), &document))
	isotest.Valid(t, document.Bytes(), "camt.053.001.08")
	check.Equal(t, "entries", strings.Count(document.String(), "<Ntry>"),
		1+pgtest.Value[int](t, db, `SELECT count(*) FROM rtgs_transactions WHERE 'a' IN (sender_id, receiver_id) AND status = 'ACCC'`))
}

func TestAnIntakeThatWasCutShortIsFinishedOnce(t *testing.T) {
	const count = 3 * partsPerStatement / 2
	db := pgtest.New(t)
	s := newService(t, db)
	s.addBanks(t, count, "a", "b")
	transfers := make([]client.Transfer, count)
	for i := range transfers {
		transfers[i] = client.NewTransfer("a", "b", 1)
		transfers[i].UETR, transfers[i].TxID = "", "" // Only the count of those taken guards these.
	}
	message, sender := client.Pacs008("large", transfers...), audit.Actor{ID: "a"}
	pgtest.Exec(t, db, `ALTER TABLE rtgs_transactions ADD CONSTRAINT crash CHECK (position <> 300)`)
	_, err := s.Receive(t.Context(), sender, message)
	check.Equal(t, "it failed", err != nil, true)
	s.expectAccount(t, "a", count, 300)
	pgtest.Exec(t, db, `ALTER TABLE rtgs_transactions DROP CONSTRAINT crash; UPDATE rtgs_messages SET received_at = now() - interval '1 minute'`)

	var racers errgroup.Group
	for _, process := range []*Service{s, newService(t, db)} {
		check.NoError(t, process.ResumeUnfinished(t.Context()))
		racers.Go(func() error { return process.ResumeUnfinished(t.Context()) })
	}
	check.NoError(t, racers.Wait())
	s.expectAccount(t, "a", count, count)
	answer, err := s.Receive(t.Context(), sender, message)
	check.NoError(t, err)
	reported := written(t, answer.Report).Transactions
	check.Equal(t, "the resend", fmt.Sprint(answer.Replayed, " ", answer.Status(), " ", len(reported)), fmt.Sprint("true PDNG ", count))
	last, err := s.finish(t.Context(), outcomeOf(reported[count-1].ID))
	check.NoError(t, err)
	check.Equal(t, "the last one", last.Status, iso20022.Settled)
	check.Equal(t, "transactions", verifyAll(t, db), count)
}

func TestASuspensionBeforeSettlementGivesTheHoldAndTheReturnBack(t *testing.T) {
	db := pgtest.New(t)
	s := newService(t, db)
	s.addBanks(t, 100, "a", "b")
	transfer := client.NewTransfer("a", "b", 30)
	pending := s.send(t, transfer).Outcomes[0]
	early, err := s.Confirm(t.Context(), id.Movement(pending.ClearingRef))
	check.NoError(t, err)
	check.Equal(t, "confirmed before it is posted", early.Status, iso20022.Pending)
	paid, err := s.finish(t.Context(), pending)
	check.NoError(t, err)

	answer, err := s.Receive(t.Context(), audit.Actor{ID: "b"}, []byte(`<Document xmlns="urn:iso:std:iso:20022:tech:xsd:pacs.004.001.09"><PmtRtr><GrpHdr>
		<MsgId>r</MsgId><CreDtTm>2027-01-02T09:00:00</CreDtTm><NbOfTxs>1</NbOfTxs><SttlmInf><SttlmMtd>CLRG</SttlmMtd></SttlmInf></GrpHdr>
		<TxInf><OrgnlUETR>`+transfer.UETR+`</OrgnlUETR><RtrdIntrBkSttlmAmt Ccy="KRW">30</RtrdIntrBkSttlmAmt></TxInf></PmtRtr></Document>`))
	check.NoError(t, err)
	s.expectAccount(t, "b", 130, 30)
	_, err = s.Participants.SetSuspended(t.Context(), audit.CommandLine, "a", true)
	check.NoError(t, err)
	returned, err := s.finish(t.Context(), answer.Outcomes[0])
	check.NoError(t, err)
	check.Equal(t, "reason", returned.Rejection.Reason, iso20022.AccountBlocked)
	s.expectAccount(t, "b", 130, 0)
	paid, err = s.Get(t.Context(), Everyone, paid.ID)
	check.NoError(t, err)
	check.Equal(t, "returned", paid.Returned, 0)
	verifyAll(t, db)

	for fault, tampering := range map[string][2]string{
		"does not explain posting": {`UPDATE rtgs_transactions SET amount_minor = 31`, `UPDATE rtgs_transactions SET amount_minor = 30`},
		"lacks posting":            {`INSERT INTO rtgs_fundings VALUES ('fnd_x', 'x', 'x', 'a', 1, 'KRW', '', now())`, `DELETE FROM rtgs_fundings WHERE id = 'fnd_x'`},
		"differs from its returns": {`UPDATE rtgs_transactions SET returned_minor = 1`, `UPDATE rtgs_transactions SET returned_minor = 0`},
		"SHA-256":                  {`UPDATE rtgs_originals SET body = body || ' '`, `UPDATE rtgs_originals SET body = btrim(body, ' ')`},
	} {
		pgtest.Tamper(t, db, tampering[0])
		_, err := Verify(t.Context(), db)
		check.Equal(t, fmt.Sprint(err, " is ", fault), err != nil && strings.Contains(err.Error(), fault), true)
		pgtest.Tamper(t, db, tampering[1])
	}
}

func TestATransactionSettlesOnItsOwnDateOrNotAtAll(t *testing.T) {
	bank := participant.Participant{ID: "a", Currencies: []money.Currency{"KRW"}}
	seoul := calendar.Calendar{Zone: "Asia/Seoul", CutOff: "17:30", Weekend: []string{"Sunday"}}
	at := func(day, hour int) time.Time { return time.Date(2027, 1, day, hour, 0, 0, 0, seoul.Location()) }
	for _, c := range []struct {
		requested     calendar.Day
		received, now time.Time
		want          iso20022.Reason
	}{
		{"", at(2, 17), at(2, 18), ""},
		{"2027-01-02", at(2, 17), at(2, 17), ""},
		{"2027-01-04", at(2, 18), at(3, 9), ""},
		{"2027-01-02", at(2, 18), at(2, 18), iso20022.AfterCutOff},
		{"2027-01-02", at(2, 17), at(4, 9), iso20022.AfterCutOff},
		{"2027-01-02", at(4, 9), at(4, 9), iso20022.InvalidDate},
		{"2027-01-03", at(3, 9), at(3, 9), iso20022.InvalidDate},
		{"2027-01-04", at(2, 17), at(2, 17), iso20022.InvalidDate},
	} {
		var got iso20022.Reason
		transaction := Transaction{RequestedDay: c.requested, ReceivedAt: c.received, Amount: money.Amount{Currency: "KRW"}}
		if fault := (standing{bank, bank, seoul, c.now}).check(transaction); fault != nil {
			got = fault.Reason
		}
		check.Equal(t, fmt.Sprint(c), got, c.want)
	}
}

func TestNoncesAndTheRateAreSharedByAllProcesses(t *testing.T) {
	db := pgtest.New(t)
	newService(t, db).addBanks(t, 1, "a")
	admit := func(nonce string) error {
		return participant.Store{DB: db}.Admit(t.Context(), "a", strconv.FormatInt(time.Now().Unix(), 10), nonce)
	}
	check.NoError(t, admit("first"))
	check.NoError(t, retention.Periods{}.Apply(t.Context(), db))
	check.Equal(t, "a replay", refusal.Is(admit("first"), refusal.NonceReused), true)
	for i := range 48 {
		check.NoError(t, admit(strconv.Itoa(i)))
	}
	check.Equal(t, "the 51st", refusal.Is(admit("late"), refusal.RateLimited), true)
	pgtest.Exec(t, db, `UPDATE rtgs_rate_windows SET ends_at = now()`)
	check.NoError(t, admit("late"))
}
