package sandbox

import (
	"context"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/manifest"
)

// seed loads the demo data, once.
func (s *sandbox) seed(context.Context) error {
	if s.state.Seed != nil {
		return nil
	}
	seed := manifest.Seed{
		Merchants: make([]manifest.Merchant, 2), Operators: []manifest.Login{}, Participants: []manifest.Login{},
		Accounts: map[string]manifest.Account{},
	}
	for i, name := range []string{"Demo Shop", "Second Shop"} {
		if err := s.run(&seed.Merchants[i], "admin", "create-merchant", name); err != nil {
			return err
		}
	}
	if err := s.run(&seed.Payer, "admin", "create-payer", "Demo Payer"); err != nil {
		return err
	}
	for _, account := range bank.Accounts {
		var link struct{ ID string }
		err := s.run(&link, "admin", "import-link", "--payer", seed.Payer.ID, "--institution", account.Bank,
			"--account-number", account.Number, "--currency", account.Currency,
			"--scopes", "balance.read,transactions.read,transfer.write", "--valid-for", "8760h")
		if err != nil {
			return err
		}
		err = s.run(nil, "admin", "import-mandate", "--link", link.ID, "--merchant", seed.Merchants[0].ID, "--max-amount-minor", "999999999999")
		if err != nil {
			return err
		}
		seed.Accounts[account.Name] = manifest.Account{
			LinkID: link.ID, Institution: account.Bank, AccountNumber: account.Number, Currency: account.Currency,
		}
	}
	s.state.Seed = &seed
	return s.saveState()
}
