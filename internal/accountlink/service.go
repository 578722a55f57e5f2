package accountlink

import (
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/singleflight"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/secret"
	"github.com/tallyline/tallyline/sequencer"
)

// Service runs the life of links. It must not be copied.
type Service struct {
	DB        *pgxpool.Pool
	Keys      *secret.Keyring
	Sequencer *sequencer.Sequencer
	Banks     *provider.Registry
	Log       *slog.Logger

	// CallbackURL is where banks send the payer back to.
	CallbackURL string
	// RedirectURIs are where we may send the payer on to.
	RedirectURIs []string
	// WarnBefore is how long before a consent expires the platform is told.
	WarnBefore time.Duration

	tokenRefreshes   singleflight.Group
	homes            database.Lookup[id.Principal, []homeRow]
	balanceRefreshes sync.Map
	background       sync.WaitGroup
}

// Wait returns once the refreshes in the background have ended. A rotated token that is not stored is lost.
func (s *Service) Wait() {
	s.background.Wait()
}
