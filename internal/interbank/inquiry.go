package interbank

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
)

// inquire answers a status request. One that asks for too much is an *iso20022.Rejection.
func (s *Service) inquire(ctx context.Context, sender id.Principal, inquiries []iso20022.Original) ([]iso20022.Outcome, error) {
	var outcomes []iso20022.Outcome
	total := 0
	for some := range slices.Chunk(inquiries, commandsAtOnce) {
		queries, answers := &pgx.Batch{}, make([][]iso20022.Outcome, len(some))
		for i, o := range some {
			unknown := func(fault *iso20022.Rejection) []iso20022.Outcome {
				return []iso20022.Outcome{{Original: o, Status: iso20022.Rejected, Rejection: fault}}
			}
			if o.IDs == (iso20022.IDs{}) && o.ClearingRef == "" && o.Message != "" {
				answers[i] = unknown(reject(iso20022.NoOriginal, "OrgnlMsgId %s: no such message was accepted", o.Message))
				queueOutcomes(queries, `SELECT id FROM rtgs_messages WHERE msg_id = $1 AND sender_id = $2`, func(found []iso20022.Outcome) error {
					if len(found) > 0 {
						answers[i] = found
					}
					if total += len(found); total > iso20022.MaxTransactions {
						return reject(iso20022.InvalidFormat, "OrgnlGrpInf: one request may ask about %d transactions at most", iso20022.MaxTransactions)
					}
					return nil
				}, o.Message, sender)
				continue
			}
			queueOriginal(queries, o, sentBy(sender), func(t Transaction, fault *iso20022.Rejection) {
				if answers[i] = unknown(fault); fault == nil {
					answers[i][0] = t.outcome()
				}
			})
		}
		if err := s.DB.SendBatch(ctx, queries).Close(); err != nil {
			return nil, err
		}
		outcomes = append(outcomes, slices.Concat(answers...)...)
	}
	return outcomes, nil
}
