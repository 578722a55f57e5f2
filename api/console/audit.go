package console

import (
	"context"
	"strings"
	"time"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/spreadsheet"
)

func (s *console) listAudit(v *visit) error {
	return table[audit.Named]{
		name: "audit-log",
		read: func(ctx context.Context, request page.Request) (page.List[audit.Named], error) {
			return audit.ListNamed(ctx, s.DB, strings.TrimSpace(v.Query("subject")), request)
		},
		heading: "id,at,actor_id,actor,address,action,subject,refusal",
		record: func(e audit.Named) []string {
			return []string{
				text(e.ID), e.At.Format(time.RFC3339), string(e.ActorID), spreadsheet.Text(e.ActorName), spreadsheet.Text(e.Address),
				string(e.Action), spreadsheet.Text(e.Subject), string(e.Refusal),
			}
		},
	}.serve(s, v, "audit", nil)
}
