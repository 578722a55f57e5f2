package provider_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/statement"
	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/test/check"
)

// reporters gives each bank that sends statements an account to pay from.
var reporters = map[string]string{"aspen": "ok", "birch": "ok_other_bank", "cedar": "silent"}

// atNoon connects to a bank whose day is far from over, and returns that day.
func atNoon(t *testing.T, bankID string) (subject, calendar.Day) {
	zone := time.FixedZone("noon", (12-time.Now().UTC().Hour())*3600)
	return connectTo(t, bankID, provider.Generic, bank.Config{Zone: zone}), calendar.DayOf(time.Now().In(zone))
}

func (s subject) control(method, path string, body any) int {
	encoded, err := json.Marshal(body)
	check.NoError(s.t, err)
	answer := httptest.NewRecorder()
	bank.Control([]*bank.Bank{s.simulator}).ServeHTTP(answer, httptest.NewRequestWithContext(s.t.Context(), method, path, bytes.NewReader(encoded)))
	return answer.Code
}

func (s subject) plant(method string, day calendar.Day, faults bank.StatementFaults) int {
	return s.control(method, fmt.Sprintf("/control/institutions/%s/statements/%s/faults", s.simulator.ID, day), faults)
}

func (s subject) download(day calendar.Day) []byte {
	var file bytes.Buffer
	before := time.Now()
	asOf, err := s.Statement(s.t.Context(), day, &file)
	check.NoError(s.t, err)
	check.Equal(s.t, "as of the download", !asOf.Before(before) && !asOf.After(time.Now()), true)
	return file.Bytes()
}

// listed reads a day's statement back, and describes its part in one currency.
func (s subject) listed(day calendar.Day, currency money.Currency) string {
	var layout statement.Layout
	decoder := json.NewDecoder(strings.NewReader(s.simulator.StatementLayout))
	decoder.DisallowUnknownFields()
	check.NoError(s.t, decoder.Decode(&layout))
	file := s.download(day)
	var lines []string
	statements, err := statement.Read(bytes.NewReader(file), int64(len(file)), layout, func(l statement.Line) error {
		check.Equal(s.t, "line's day", l.Day, day)
		if l.Amount.Currency == currency {
			marks := map[bool]string{true: "?"}[l.Pending] + map[bool]string{true: "!"}[l.Reversal]
			lines = append(lines, fmt.Sprintf("%s%+d%s%s", l.Reference, l.Amount.Minor, l.Class, marks))
		}
		return nil
	})
	check.NoError(s.t, err)
	for _, found := range statements {
		if found.Currency == currency {
			check.Equal(s.t, "statement's day", found.Day, day)
			check.Equal(s.t, "difference", *found.Difference(), 0)
			return fmt.Sprint(*found.Opening, lines, *found.Closing)
		}
	}
	return "none"
}

func TestStatementsListWhatTheBankExecuted(t *testing.T) {
	for bankID, accountName := range reporters {
		t.Run(bankID, func(t *testing.T) {
			s, today := atNoon(t, bankID)
			check.Equal(t, "at first", s.listed(today, "KRW"), "0 [] 0")
			tokens, account := s.link(accountName)
			payer := provider.Party{AccountNumber: account.Number, Token: tokens.Access}
			send := func(step movement.Step, reference movement.Reference, minor money.Minor, party provider.Party) {
				request := s.open(step, minor, time.Now())
				request.Reference = reference
				s.Send(t.Context(), request, party)
			}
			send(movement.Debit, "D1", 12900, payer)
			send(movement.Authorize, "A1", 5000, payer)
			send(movement.Capture, "C1", 4000, provider.Party{Authorization: "A1"})
			send(movement.Return, "R1", 900, payer)
			send(movement.Credit, "P1", 1_000_000, provider.Party{AccountNumber: account.Number})
			send(movement.Credit, "DECLINED1", 7, provider.Party{AccountNumber: "1"})
			check.Equal(t, "top-up", s.control(http.MethodPost, "/control/accounts/"+accountName+"/top-up", map[string]int{"amount_minor": 5}), http.StatusOK)

			check.Equal(t, "today", s.listed(today, "KRW"), "0 [D1+12900 C1+4000 R1-900 P1-1000000] -984000")
			check.Equal(t, "yesterday", s.listed(today.Add(-1), "KRW"), "0 [] 0")
			s.plant(http.MethodPut, today, bank.StatementFaults{Omit: []string{"P1"}, AmountsMinor: map[string]int64{"R1": 901}})
			check.Equal(t, "with faults", s.listed(today, "KRW"), "0 [D1+12900 C1+4000 R1-901] 15999")
			_, err := s.Statement(t.Context(), today.Add(1), io.Discard)
			check.Equal(t, "tomorrow", err, provider.ErrStatementNotReady)
		})
	}
}

func everyFault() bank.StatementFaults {
	faults := bank.StatementFaults{
		Omit: []string{"X1"}, AmountsMinor: map[string]int64{"X2": 2001}, Duplicate: []string{"X3"},
		Pending: []string{"X4"}, Reversed: []string{"X5"}, NextDay: []string{"X6"},
	}
	for i := range int64(6) {
		faults.Extra = append(faults.Extra, bank.ExtraLine{Reference: fmt.Sprint("X", i+1), AmountMinor: 1000 * (i + 1), Currency: "KRW"})
	}
	faults.Extra = append(faults.Extra,
		bank.ExtraLine{AmountMinor: -1250, Currency: "USD", Kind: bank.Charge},
		bank.ExtraLine{Reference: "I1", AmountMinor: 7, Currency: "USD", Kind: bank.Interest},
		bank.ExtraLine{Reference: "F1", AmountMinor: 12345678, Currency: "USD", Kind: bank.Funding})
	return faults
}

func TestPlantedFaultsShowAndBalancesFollowThem(t *testing.T) {
	for bankID := range reporters {
		t.Run(bankID, func(t *testing.T) {
			s, today := atNoon(t, bankID)
			day := today.Add(-2)
			check.Equal(t, "planted", s.plant(http.MethodPut, day, everyFault()), http.StatusOK)
			check.Equal(t, "won", s.listed(day, "KRW"), "0 [X2+2001 X3+3000 X3+3000 X4+4000? X5+5000 X5-5000!] 8001")
			check.Equal(t, "dollars", s.listed(day, "USD"), "0 [-1250CHARGE I1+7INTEREST F1+12345678FUNDING] 12344435")
			check.Equal(t, "next day", s.listed(day.Add(1), "KRW"), "8001 [X6+6000] 14001")
			check.Equal(t, "today", s.listed(today, "KRW"), "14001 [] 14001")
			check.Equal(t, "the same file twice", bytes.Equal(s.download(day), s.download(day)), true)

			s.plant(http.MethodPut, day, bank.StatementFaults{Withheld: true})
			_, err := s.Statement(t.Context(), day, io.Discard)
			check.Equal(t, "withheld", err, provider.ErrStatementNotReady)
			s.plant(http.MethodDelete, day, bank.StatementFaults{})
			check.Equal(t, "cleared", s.listed(day, "KRW"), "0 [] 0")

			check.Equal(t, "no currency", s.plant(http.MethodPut, day, bank.StatementFaults{Extra: []bank.ExtraLine{{AmountMinor: 1}}}), http.StatusBadRequest)
			check.Equal(t, "no date", s.plant(http.MethodPut, "2027-02-30", bank.StatementFaults{}), http.StatusBadRequest)
		})
	}
}

func TestTheSimulatedCamtIsValid(t *testing.T) {
	const schema = "../../../shared/iso20022/xsd/camt.053.001.08.xsd"
	_, noSchema := os.Stat(schema)
	if _, noLinter := exec.LookPath("xmllint"); noSchema != nil || noLinter != nil {
		t.Skip("needs xmllint, and ISO's schemas in ../shared/iso20022 beside the repository")
	}
	s, today := atNoon(t, "aspen")
	s.plant(http.MethodPut, today, everyFault())
	for _, day := range []calendar.Day{today, today.Add(-1)} {
		lint := exec.CommandContext(t.Context(), "xmllint", "--noout", "--schema", schema, "-")
		lint.Stdin = bytes.NewReader(s.download(day))
		if output, err := lint.CombinedOutput(); err != nil {
			t.Fatalf("%s: %s", err, output)
		}
	}
}

func reporterAt(url, format string) *provider.Bank {
	return provider.NewBank(provider.Institution{
		Protocol: provider.Generic, BaseURL: url, Settings: provider.Settings{TimeoutMS: 100}, Capabilities: provider.Capabilities{StatementFormat: format},
	})
}

func TestStatementsNeedAFormatAndTheSecret(t *testing.T) {
	s, today := atNoon(t, "aspen")
	_, err := reporterAt(s.simulator.URL(), "").Statement(t.Context(), today, io.Discard)
	check.Equal(t, "no format", err, provider.ErrNoStatements)
	_, err = reporterAt(s.simulator.URL(), "camt.053").Statement(t.Context(), today, io.Discard)
	check.Equal(t, "no secret", fmt.Sprint(err), "the bank gave no usable answer: HTTP status 401")
	kftc := connect(t, provider.KFTC, time.Now)
	kftc.Capabilities.StatementFormat = "csv"
	_, err = kftc.Statement(t.Context(), today, io.Discard)
	check.Equal(t, "KFTC", err, provider.ErrNoStatements)
}

func TestOnlyAWholeDownloadIsAStatement(t *testing.T) {
	start := func(w http.ResponseWriter) {
		_, _ = w.Write(make([]byte, 2<<20))
		w.(http.Flusher).Flush()
	}
	withHeader := func(name, value string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.Header().Set(name, value); start(w) }
	}
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		want    error
	}{
		"slow and large": {func(w http.ResponseWriter, _ *http.Request) { start(w); time.Sleep(200 * time.Millisecond); start(w) }, nil},
		"cut in a chunk": {func(w http.ResponseWriter, _ *http.Request) { start(w); panic(http.ErrAbortHandler) }, provider.ErrUnavailable},
		"stalled":        {func(w http.ResponseWriter, r *http.Request) { start(w); <-r.Context().Done() }, context.DeadlineExceeded},

		"shorter than declared": {withHeader("Content-Length", "3000000"), provider.ErrUnavailable},
		"ended by closing":      {withHeader("Transfer-Encoding", "identity"), provider.ErrUnavailable},
		"too large":             {withHeader("Content-Length", fmt.Sprint(provider.MaxStatementBytes+1)), provider.ErrStatementTooLarge},
		"without a time":        {withHeader(bank.AsOfHeader, ""), provider.ErrUnavailable},
		"from the future":       {withHeader(bank.AsOfHeader, "2999-01-01T00:00:00Z"), provider.ErrUnavailable},
		"a redirect":            {answering(http.StatusFound, ""), provider.ErrUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, server := bankAt(t, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set(bank.AsOfHeader, time.Now().Format(time.RFC3339))
				c.handler(w, r)
			})
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
			defer cancel()
			var file bytes.Buffer
			_, err := reporterAt(server.URL, "csv").Statement(ctx, "2027-01-02", &file)
			check.Equal(t, fmt.Sprint("the error ", err), errors.Is(err, c.want), true)
			if c.want == nil {
				check.Equal(t, "size", file.Len(), 4<<20)
			}
		})
	}
}
