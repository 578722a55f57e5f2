package interbank

import (
	"testing"

	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/pause"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func TestNothingIsSettledOrRejectedWhileARestoreHasTheGatewayPaused(t *testing.T) {
	db := pgtest.New(t)
	s := newService(t, db)
	s.addBanks(t, 100, "a", "b")
	pending := s.send(t, client.NewTransfer("a", "b", 40)).Outcomes[0]
	pgtest.Exec(t, db, `INSERT INTO restore_pauses VALUES ($1, now(), now())`, pause.Gateway)
	_, err := s.finish(t.Context(), pending)
	check.Equal(t, "refused", refusal.Is(err, refusal.Restoring), true)
	s.expectAccount(t, "a", 100, 40)

	pgtest.Exec(t, db, `UPDATE restore_pauses SET lifted_at = now()`)
	ended, err := s.finish(t.Context(), pending)
	check.NoError(t, err)
	check.Equal(t, "afterwards", ended.Status, iso20022.Settled)
}
