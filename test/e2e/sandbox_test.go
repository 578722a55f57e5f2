package e2e

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/harness"
)

func TestSandboxKeepsItsDataUntilToldOtherwise(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "with space")
	// session makes a payment, and returns how many the product and the bank then know.
	session := func(flags ...string) (payments, debits int) {
		own, err := harness.Start(t.Context(), dir, flags...)
		check.NoError(t, err)
		defer func() {
			check.NoError(t, own.Stop())
			_, err = os.Stat(filepath.Join(dir, "sandbox.json"))
			check.Equal(t, "sandbox.json is gone", os.IsNotExist(err), true)
			for port := own.Port; port < own.Port+200; port++ {
				_, err := new(net.Dialer).DialContext(t.Context(), "tcp", "127.0.0.1:"+strconv.Itoa(port))
				check.Equal(t, "something listens on "+strconv.Itoa(port), err == nil, false)
			}
		}()
		order := newOrder("ok")
		order.MerchantID, order.AccountLinkID = own.Merchants[0].ID, own.Accounts["ok"].LinkID
		check.Eventually(t, patience, "the payment", func() bool {
			return call[client.Movement](t, own.Merchant(0), order.Create(order.OrderRef)).Status == "SUCCEEDED"
		})
		return len(get[client.List[client.Movement]](t, own.Merchant(0), "/v1/payment-intents").Data),
			len(get[bank.Statement](t, own.Banks(), "/control/accounts/ok").Movements)
	}
	expect := func(want int, flags ...string) {
		payments, debits := session(flags...)
		check.Equal(t, "payments and debits", [2]int{payments, debits}, [2]int{want, want})
	}
	expect(2, "--demo")
	expect(3)
	bystander := filepath.Join(dir, "notes.txt")
	check.NoError(t, os.WriteFile(bystander, nil, 0o600))
	expect(1, "--fresh")
	_, err := os.Stat(bystander)
	check.NoError(t, err)
}
