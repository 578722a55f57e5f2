package ledger

import (
	"encoding/hex"
	"strings"
	"testing"
	"time"

	"github.com/tallyline/tallyline/internal/money"
)

var (
	bank = Account{Kind: Bank, Owner: "a", Currency: "KRW"}
	shop = Account{Kind: Merchant, Owner: "m", Currency: "KRW"}
)

func posted(account Account, amount, after money.Minor) entry {
	return entry{account: account, change: Balance{Posted: amount}, after: Balance{Posted: after}}
}

// The expected value was computed from the layout in docs/ledger.md by a separate program.
func TestHashLayoutIsStable(t *testing.T) {
	r := record{seq: 1, key: "sale", at: time.UnixMicro(1_800_000_000_000_000), entries: []entry{posted(bank, -100, -100), posted(shop, 100, 100)}}
	const want = "1e66f559be9df7bc9d45fa8447beea984c999f5255a40c0d7ccd86c1dcd16dca"
	if got := hex.EncodeToString(r.chain(make([]byte, 32))); got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
}

// A forger who recomputes the chain is still caught by the arithmetic.
func TestReplayRefusesWellHashedNonsense(t *testing.T) {
	for want, forged := range map[string]record{
		"does not balance": {entries: []entry{posted(bank, -100, -100), posted(shop, 101, 101)}},
		"replay gives":     {entries: []entry{posted(bank, -100, -100), posted(shop, 100, 900)}},
		"overdraws":        {entries: []entry{posted(bank, 100, 100), posted(shop, -100, -100)}},
		"holds":            {releases: "never placed", entries: []entry{{account: bank, change: Balance{Held: -1}, after: Balance{Held: -1}}}},
	} {
		state := newReplay()
		forged.seq, forged.key = 1, "forged"
		forged.hash = forged.chain(state.head.Hash)
		if err := state.apply(&forged); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a fault that says %q", err, want)
		}
	}
}
