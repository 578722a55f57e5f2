package approval

import (
	"context"
	"time"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/outbox"
	"github.com/tallyline/tallyline/internal/secret"
	"github.com/tallyline/tallyline/sequencer"
)

// FinishEnrolment also tells the payer's platform, which can warn a payer who did not do this.
func (s Service) FinishEnrolment(ctx context.Context, actor audit.Actor, payer auth.Principal, code secret.Text) ([]secret.Text, error) {
	recoveryCodes, err := s.Directory.FinishEnrolment(ctx, actor, code)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	return sequencer.Submit(ctx, s.Sequencer, func(b *sequencer.Batch) (sequencer.Decision[[]secret.Text], error) {
		return sequencer.Decision[[]secret.Text]{Result: recoveryCodes, Change: func() {
			outbox.Publish(b, payer.Platform, "payer.authenticator_enrolled", payer)
		}}, nil
	})
}
