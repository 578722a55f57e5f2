package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/secret"
)

// AccessTimeout bounds the wait for a token. A refresh that takes longer goes on, for the next try.
const AccessTimeout = 3 * time.Second

// access returns what the bank needs to know of the account that a step is about.
func (a *Activities) access(ctx context.Context, bank *provider.Bank, movementID id.Movement, route movement.Route) (access accountlink.Access, err error) {
	ctx, cancel := context.WithTimeout(ctx, AccessTimeout)
	defer cancel()
	if err := bank.Prepare(ctx); err != nil {
		return access, err
	}
	switch route.Step {
	case movement.Debit, movement.Authorize:
		return a.Links.Access(ctx, route.Link)
	case movement.Return:
		access.AccountNumber, err = a.Links.AccountNumber(ctx, route.Link)
	case movement.Credit:
		var sealed secret.Sealed
		if sealed, err = a.Movements.SealedPayee(ctx, movementID); err == nil {
			access.AccountNumber, err = a.Keys.Open(sealed, string(movementID))
		}
	}
	return access, err
}

// noteConsent is brief, so that a slow database cannot cost us the bank's answer.
func (a *Activities) noteConsent(ctx context.Context, access accountlink.Access, evidence movement.Evidence) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var err error
	if evidence.Outcome == movement.TokenRejected {
		err = a.Links.Rejected(ctx, access)
	} else if evidence.Failure == movement.LinkReauthRequired {
		err = a.Links.Lapsed(ctx, access)
	}
	if err != nil {
		activity.GetLogger(ctx).Warn("cannot record what the bank said of the consent", "error", err)
	}
}
