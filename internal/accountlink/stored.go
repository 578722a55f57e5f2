package accountlink

import (
	"context"

	"github.com/tallyline/tallyline/internal/id"
)

// Stored returns a payer's links, oldest first. Unlike List, it has no bank asked for a balance.
func (s *Service) Stored(ctx context.Context, payer id.Principal) ([]Link, error) {
	return s.queryLinks(ctx, `WHERE l.payer_id = $1 ORDER BY l.created_at, l.id`, payer)
}
