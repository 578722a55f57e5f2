package pages

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/approval"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/mandate"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

type checkoutPage struct {
	approval.Prompt
	banking
	Path      string
	PayeeName string
	// Chosen is the account that starts selected.
	Chosen id.Link
	// Limit is the amount in major units, as the mandate's first suggestion.
	Limit string
	// BackURL is the shop's return_url, with the payment's id.
	BackURL string
	// Done says that the payer's part has gone well.
	Done bool
}

func (s *site) prompt(v *visit) (approval.Prompt, error) {
	return s.Approvals.Prompt(v.Ctx, v.Payer.ID, id.Movement(v.Param("id")))
}

func (s *site) showCheckout(v *visit) error {
	return s.renderCheckout(v, http.StatusOK)
}

func (s *site) renderCheckout(v *visit, status int) error {
	prompt, err := s.prompt(v)
	if err != nil {
		return err
	}
	page := checkoutPage{Prompt: prompt, Path: approval.PagePath(prompt.ID)}
	if page.PayeeName, err = s.payeeName(v, prompt.Movement); err != nil {
		return err
	}
	if back, err := url.Parse(prompt.ReturnURL); err == nil && prompt.ReturnURL != "" {
		back.RawQuery = strings.TrimPrefix(back.RawQuery+"&payment_intent_id="+string(prompt.ID), "&")
		page.BackURL = back.String()
	}
	if !prompt.Open {
		page.Done = prompt.Status.Paid() || prompt.Status == movement.Authorized
		if !page.Done && !prompt.Status.Unpaid() {
			v.Header("Refresh", "2; url="+page.Path)
		} else if page.Done && page.BackURL != "" {
			v.Header("Refresh", "2; url="+page.BackURL)
		}
		return show(v, status, "outcome", page)
	}

	if page.banking, err = s.banking(v, page.Path); err != nil {
		return err
	}
	page.Accounts = slices.DeleteFunc(page.Accounts, func(a accountlink.LinkedAccount) bool {
		return a.Currency != prompt.Amount.Currency || a.Hindrance(accountlink.WriteTransfer, time.Now()) != "" ||
			approval.CheckSupport(prompt.Movement, a.Link) != nil
	})
	page.Chosen = preferred(page.Accounts, cmp.Or(id.Link(v.Field("account")), prompt.Link), prompt.Failure != "" && v.Field("account") == "")
	page.Limit = prompt.Amount.Major()
	return show(v, status, "checkout", page)
}

func (s *site) payeeName(v *visit, m movement.Movement) (string, error) {
	if m.Kind == movement.Transfer {
		banks, err := s.Banks.List(v.Ctx)
		return banks.Get(m.Payee.Institution).Name + " " + m.Payee.MaskedNumber, err
	}
	merchant, err := s.Directory.Get(v.Ctx, m.Owner)
	return merchant.Name, err
}

// preferred picks the last account used, or any other if that was declined, or else the first.
func preferred(accounts []accountlink.LinkedAccount, last id.Link, declined bool) id.Link {
	if len(accounts) == 0 {
		return ""
	}
	i := slices.IndexFunc(accounts, func(a accountlink.LinkedAccount) bool { return (a.ID == last) != declined })
	return accounts[max(i, 0)].ID
}

func (s *site) approve(v *visit) error {
	prompt, err := s.prompt(v)
	if err != nil {
		return err
	}
	choice, err := s.readChoice(v, prompt)
	if err != nil {
		return s.afterDecision(v, prompt.Movement, err)
	}
	approved, err := s.Approvals.Approve(v.Ctx, v.Payer, prompt.ID, choice)
	return s.afterDecision(v, approved, err)
}

func (s *site) decline(v *visit) error {
	version, _ := strconv.Atoi(v.Field("version"))
	declined, err := s.Approvals.Decline(v.Ctx, v.Payer.ID, id.Movement(v.Param("id")), version)
	return s.afterDecision(v, declined, err)
}

// afterDecision waits a moment for the outcome. A second click finds the version changed, and sees the same.
func (s *site) afterDecision(v *visit, m movement.Movement, err error) error {
	if err == nil {
		s.Await(v.Ctx, m, s.Nudging(m))
	} else if !refusal.Is(err, refusal.WrongStatus) {
		s.Note(v.Visit, err)
		return s.renderCheckout(v, s.explain(v, err))
	}
	return v.SeeOther(approval.PagePath(id.Movement(v.Param("id"))))
}

// readChoice checks the code last, because that uses it up.
func (s *site) readChoice(v *visit, prompt approval.Prompt) (choice approval.Choice, err error) {
	choice.Version, _ = strconv.Atoi(v.Field("version"))
	choice.Link, choice.AtBank = id.Link(v.Field("account")), v.Field("step_up") == "bank"
	if !prompt.Open || choice.Version != prompt.Version {
		return choice, refusal.New(refusal.WrongStatus, "version", "it has changed since you saw it")
	}
	if v.Field("mandate") != "" {
		if choice.Mandate, err = readLimits(v, prompt.Amount.Currency); err != nil {
			return choice, err
		}
	}
	if code := v.Field("code"); code != "" && prompt.StepUp != "" {
		choice.Proof, err = s.Directory.ProveStepUp(v.Ctx, v.Actor, secret.Text(code), prompt.ID, prompt.Amount)
	}
	return choice, err
}

func readLimits(v *visit, currency money.Currency) (*mandate.Limits, error) {
	perPayment, badPerPayment := currency.Parse(v.Field("max_amount"))
	perDay, badPerDay := currency.Parse(cmp.Or(v.Field("daily_limit"), "0"))
	// To the mandate, zero is no limit. Nobody who types it means that.
	if badPerPayment != nil || badPerDay != nil || (perDay == 0 && v.Field("daily_limit") != "") {
		return nil, refusal.Invalid("max_amount", "is not an amount")
	}
	limits := &mandate.Limits{MaxAmount: perPayment, DailyLimit: perDay}
	return limits, limits.Validate()
}
