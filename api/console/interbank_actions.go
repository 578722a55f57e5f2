package console

import (
	"strings"

	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/interbank"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/participant"
)

type sendPage struct {
	Accounts []participant.SettlementAccount
	// Order is nil until the form has been filled in.
	Order    *interbank.Order
	Receiver id.Principal
}

func (s *console) showSendForm(v *visit) error {
	return s.showSend(v, sendPage{})
}

func (s *console) showSend(v *visit, p sendPage) (err error) {
	if p.Accounts, err = s.Participants.Accounts(v.Ctx, v.Caller.ID); err != nil {
		return err
	}
	if err := s.readDirectory(v); err != nil {
		return err
	}
	return v.show("send", p)
}

// readOrder refuses a text that the message would have to cut.
func readOrder(f *form) interbank.Order {
	party := func(role string) iso20022.Party {
		f.required(role + "_name")
		return iso20022.Party{Name: f.within(role+"_name", 140), Account: f.within(role+"_account", 34)}
	}
	order := interbank.Order{
		Receiver: f.required("receiver"), Amount: f.money(), EndToEnd: f.within("reference", 35),
		Debtor: party("payer"), Creditor: party("payee"),
	}
	if remittance := f.within("remittance", 140); remittance != "" {
		order.Remittance = []string{remittance}
	}
	return order
}

func (s *console) previewTransfer(v *visit) error {
	f := &form{v: v}
	order := readOrder(f)
	if f.fault != nil {
		return f.fault
	}
	receiver, err := s.Participants.Get(v.Ctx, order.Receiver)
	if err != nil {
		return err
	}
	return s.showSend(v, sendPage{Order: &order, Receiver: receiver.ID})
}

func (s *console) sendTransfer(v *visit) error {
	f := &form{v: v}
	order := readOrder(f)
	if order.Key = f.key(); f.fault != nil {
		return f.fault
	}
	answer, err := s.Interbank.Send(v.Ctx, v.Actor, order)
	if err != nil {
		return err
	}
	if len(answer.Outcomes) == 0 { // It was rejected whole.
		return v.SeeOther(href(answer.Record.ID))
	}
	return v.SeeOther(href(answer.Outcomes[0].ClearingRef))
}

func (s *console) fund(v *visit, target auth.Principal) error {
	f := &form{v: v}
	request, key := interbank.FundingRequest{Amount: f.money(), Note: f.text("note")}, f.key()
	direction := map[string]interbank.Direction{"fund": interbank.Fund, "defund": interbank.Defund}[f.text("direction")]
	if direction == 0 {
		f.refuse("direction", "must be fund or defund")
	}
	if err := validate(f, request); err != nil {
		return err
	}
	_, _, err := s.Interbank.Fund(v.Ctx, v.Actor, key, string(target.ID), direction, request)
	return v.saved(target, err)
}

func (s *console) setSuspended(v *visit, target auth.Principal) error {
	_, err := s.Participants.SetSuspended(v.Ctx, v.Actor, string(target.ID), v.Field("suspended") != "false")
	return v.saved(target, err)
}

func (s *console) register(v *visit, target auth.Principal) error {
	f := &form{v: v}
	entry := participant.Registration{
		BIC: new(f.text("bic")), MemberID: new(f.text("member_id")), ClearingSystem: new(f.text("clearing_system")), Role: participant.Role(f.text("direction")),
	}
	for currency := range strings.FieldsSeq(strings.ToUpper(strings.ReplaceAll(f.text("currencies"), ",", " "))) {
		entry.Currencies = append(entry.Currencies, money.Currency(currency))
	}
	if limit := f.number("rate_limit"); limit != nil {
		if entry.RateLimit = *limit; *limit == 0 {
			f.refuse("rate_limit", "must be above zero")
		}
	}
	if err := validate(f, entry); err != nil {
		return err
	}
	_, err := s.Participants.Register(v.Ctx, v.Actor, string(target.ID), entry)
	return v.saved(target, err)
}
