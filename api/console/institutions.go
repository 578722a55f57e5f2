package console

import (
	"strings"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/journal"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/vitals"
	"github.com/tallyline/tallyline/ledger"
)

func (s *console) institutionRoutes() {
	s.get("/institutions", viewers, s.listInstitutions)
	s.get("/institutions/:id", viewers, s.showInstitution)
	s.post("/institutions/:id/settings", operators, s.changeSettings, s.showInstitution)
}

// bankHealth comes from the database alone, so it is right in a process that calls no bank.
type bankHealth struct {
	provider.Listing
	vitals.Vitals
	// Funds is our money there.
	Funds []money.Amount
}

func (s *console) health(v *visit) ([]bankHealth, error) {
	banks, err := s.Banks.List(v.Ctx)
	if err != nil {
		return nil, err
	}
	measured, err := vitals.Read(v.Ctx, s.DB)
	if err != nil {
		return nil, err
	}
	all := make([]bankHealth, len(banks))
	for i, bank := range banks {
		all[i] = bankHealth{Listing: bank, Vitals: measured[bank.ID]}
		accounts, err := journal.AccountsOf(v.Ctx, s.DB, ledger.Bank, bank.ID)
		if err != nil {
			return nil, err
		}
		for _, account := range accounts {
			all[i].Funds = append(all[i].Funds, money.Amount{Minor: -account.Posted, Currency: account.ID.Currency}) // An asset's balance is a debit.
		}
	}
	return all, nil
}

func (s *console) listInstitutions(v *visit) error {
	all, err := s.health(v)
	if err != nil {
		return err
	}
	return v.show("institutions", all)
}

func (s *console) showInstitution(v *visit) error {
	bank, err := s.Banks.Bank(v.Ctx, id.Institution(v.Param("id")))
	if err != nil {
		return err
	}
	p := struct {
		provider.Institution
		Health      []bankHealth
		Maintenance string
	}{Institution: bank.Institution}
	p.Secrets = provider.Secrets{}
	for _, w := range bank.Settings.Maintenance {
		p.Maintenance += w.From + " " + w.Until + " " + w.Zone + "\n"
	}
	all, err := s.health(v)
	if err != nil {
		return err
	}
	for _, health := range all {
		if health.ID == bank.ID {
			p.Health = append(p.Health, health)
		}
	}
	return v.show("institution", p)
}

// changeSettings changes what the form has fields for, so that pausing touches nothing else.
func (s *console) changeSettings(v *visit) error {
	f, institution := &form{v: v}, id.Institution(v.Param("id"))
	change := provider.SettingsChange{
		TimeoutMS: f.number("timeout_ms"), Concurrency: f.number("concurrency"), Connections: f.number("connections"),
		SendsPerSecond: f.number("sends_per_second"), ResendsPerMinute: f.number("resends_per_minute"),
	}
	if v.Request.PostForm.Has("paused") {
		change.Paused = new(f.text("paused") == "true")
	}
	if v.Request.PostForm.Has("maintenance") {
		change.Maintenance = new(f.windows("maintenance"))
	}
	if err := validate(f, change); err != nil {
		return err
	}
	if _, err := s.Banks.Change(v.Ctx, v.Actor, institution, change); err != nil {
		return err
	}
	return v.finish(href(institution), saved)
}

func (f *form) windows(name string) []provider.Window {
	windows := []provider.Window{}
	for line := range strings.Lines(f.text(name)) {
		if parts := strings.Fields(line); len(parts) == 3 {
			windows = append(windows, provider.Window{From: parts[0], Until: parts[1], Zone: parts[2]})
		} else if len(parts) > 0 {
			f.refuse(name, "each line must be like 23:50 00:10 Asia/Seoul")
		}
	}
	return windows
}
