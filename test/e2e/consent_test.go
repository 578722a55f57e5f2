package e2e

import (
	"context"
	"testing"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func TestLapsedPermissionStopsAPaymentUpToTheMomentOfSending(t *testing.T) {
	link := box.Accounts["ok_other_bank"].LinkID
	for _, c := range []struct{ lapse, restore, failure, atCreation string }{
		{`account_links SET status = 'REVOKED' WHERE id`, `account_links SET status = 'ACTIVE' WHERE id`, "LINK_REVOKED", "FAILED"},
		{`account_links SET consent_expires_at = now() WHERE id`, `account_links SET consent_expires_at = now() + '1 year' WHERE id`, "LINK_REAUTH_REQUIRED", "FAILED"},
		{`account_links SET scopes = scopes[:2] WHERE id`, `account_links SET scopes = scopes || '{transfer.write}' WHERE id`, "LINK_SCOPE_MISSING", "FAILED"},
		{`mandates SET revoked_at = now() WHERE link_id`, `mandates SET revoked_at = NULL WHERE link_id`, "MANDATE_REVOKED", "REQUIRES_AUTH"},
	} {
		t.Run(c.failure, func(t *testing.T) {
			cure := afflict(t, "ok_other_bank", bank.Faults{Down: true})
			early, late := newOrder("ok_other_bank"), newOrder("ok_other_bank")
			waiting := pay(t, early)
			check.Equal(t, "status before the lapse", waiting.Status, "PROCESSING")
			pgtest.Exec(t, db, "UPDATE "+c.lapse+" = $1", link)
			t.Cleanup(func() {
				_, err := db.Exec(context.WithoutCancel(t.Context()), "UPDATE "+c.restore+" = $1", link)
				check.NoError(t, err)
			})
			cure()
			hurry(t, waiting.ID)
			check.Equal(t, "status of a new payment", pay(t, late).Status, c.atCreation)
			check.Equal(t, "failure", awaitPayment(t, waiting.ID, "FAILED").FailureCode, c.failure)
			expectDebits(t, "ok_other_bank", early, 0)
			expectDebits(t, "ok_other_bank", late, 0)
		})
	}
}

func TestPaymentThatWaitsTooLongIsGivenUp(t *testing.T) {
	impatient := shop
	impatient.BaseURL = startServe(t, "--movement-deadline", "2s", "--role", "api").url
	afflict(t, "ok_other_bank", bank.Faults{Down: true})
	unlinked := newOrder("ok")
	unlinked.AccountLinkID = ""

	noAccount, err := impatient.Pay(t.Context(), unlinked)
	check.NoError(t, err)
	check.Equal(t, "status without a link", noAccount.Status, "REQUIRES_PAYMENT_METHOD")
	noBank, err := impatient.Pay(t.Context(), newOrder("ok_other_bank"))
	check.NoError(t, err)

	check.Equal(t, "failure", awaitPayment(t, noAccount.ID, "CANCELED").FailureCode, "EXPIRED")
	check.Equal(t, "failure", awaitPayment(t, noBank.ID, "FAILED").FailureCode, "NEVER_SENT")
}
