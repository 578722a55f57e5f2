package checker

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// BankLine is a line of a simulated bank's journal.
type BankLine struct {
	Bank                                  string `json:"-"`
	Reference, Operation, Account, Status string
	AmountMinor                           int64 `json:"amount_minor"`
	Currency                              string
}

// ReadBanks reads the banks' journals from their folder.
func ReadBanks(dir string, banks ...string) (lines []BankLine, err error) {
	for _, bank := range banks {
		journal, err := os.ReadFile(filepath.Join(dir, bank+".jsonl"))
		if err != nil {
			return nil, err
		}
		for text := range bytes.Lines(journal[:bytes.LastIndexByte(journal, '\n')+1]) {
			line := BankLine{Bank: bank}
			if err := json.Unmarshal(text, &line); err != nil {
				return nil, err
			}
			lines = append(lines, line)
		}
	}
	return lines, nil
}

// change is what the line did to its holder's account.
func (l BankLine) change() int64 {
	switch {
	case l.Status != "executed":
	case l.Operation == "credit":
		return l.AmountMinor
	case l.Operation == "debit" || l.Operation == "capture":
		return -l.AmountMinor
	}
	return 0
}

// reference is without the date that KFTC files it under.
func (l BankLine) reference() string {
	return l.Reference[strings.LastIndexByte(l.Reference, ' ')+1:]
}

// checkBanks takes from the database only whose a reference is. Accounts and amounts are the clients'.
func (c *check) checkBanks() {
	owners := map[[2]string]string{}
	for _, a := range c.Database.Attempts {
		owners[[2]string{a.Bank, a.Reference}] = a.Movement
	}
	for _, line := range c.Banks {
		if owner, known := owners[[2]string{line.Bank, line.reference()}]; known {
			c.lines[owner] = append(c.lines[owner], line)
		} else {
			c.fail(MovedOnce, "no movement explains %+v", line)
		}
	}
	for _, m := range c.Database.Movements {
		var booked []string
		for _, line := range c.lines[m.ID] {
			if line.change() != 0 {
				booked = append(booked, booking(line.Account, line.change(), line.Currency))
			}
		}
		due := c.bookingsDue(m)
		slices.Sort(booked)
		slices.Sort(due)
		// Until it is final, the bank may be a step ahead. checkFinished has a word to say about that.
		if !slices.Equal(booked, due) && (final(m.Status) || c.proofWithheld(m) || len(booked) > len(due)+1) {
			c.fail(MovedOnce, "%s is %s, which calls for %q, but the banks booked %q", m.ID, m.outcome(), due, booked)
		}
		if authorized, voided := c.executed(m, "authorize"), c.executed(m, "void"); authorized > 1 || voided > 1 {
			c.fail(MovedOnce, "%s was authorized %d times, and voided %d times", m.ID, authorized, voided)
		}
	}
}

func booking(account string, amountMinor int64, currency string) string {
	return fmt.Sprintf("%s %+d %s", account, amountMinor, currency)
}

func (c *check) bookingsDue(m Movement) []string {
	request := c.requests[m.Key]
	out, in := booking(request.From, -c.taken(m), m.Currency), booking(request.To, m.AmountMinor, m.Currency)
	switch {
	case strings.HasPrefix(m.Kind, "pacs"):
	case m.stuck():
		return []string{out}
	case m.Kind == "transfer" && m.paid():
		return []string{out, in}
	case m.Kind == "transfer" && m.Step != "debit":
		return []string{out, booking(request.From, m.AmountMinor, m.Currency)}
	case m.Kind == "payment_intent" && m.paid():
		return []string{out}
	case m.paid():
		return []string{in}
	}
	return nil
}

func (c *check) executed(m Movement, operation string) (count int) {
	for _, line := range c.lines[m.ID] {
		if line.Operation == operation && line.Status == "executed" {
			count++
		}
	}
	return count
}
