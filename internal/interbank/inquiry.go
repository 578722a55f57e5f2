package interbank

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
)

// inquire answers a status request: first for single transactions, then for whole messages. One that asks for
// too much is an *iso20022.Rejection.
func (s *Service) inquire(ctx context.Context, sender id.Principal, inquiries []iso20022.Original) (outcomes []iso20022.Outcome, whole []stretch, err error) {
	total := 0
	for some := range slices.Chunk(inquiries, commandsAtOnce) {
		queries, answers := &pgx.Batch{}, make([][]iso20022.Outcome, len(some))
		for i, o := range some {
			unknown := func(fault *iso20022.Rejection) []iso20022.Outcome {
				return []iso20022.Outcome{{Original: o, Status: iso20022.Rejected, Rejection: fault}}
			}
			if o.IDs == (iso20022.IDs{}) && o.ClearingRef == "" && o.Message != "" {
				answers[i] = unknown(reject(iso20022.NoOriginal, "OrgnlMsgId %s: no such message was accepted", o.Message))
				queries.Queue(`SELECT id, taken FROM rtgs_messages WHERE msg_id = $1 AND sender_id = $2 AND taken > 0 ORDER BY id || ''`, o.Message, sender).
					Query(database.EachRow(func(row pgx.CollectableRow) error {
						var all stretch
						err := row.Scan(&all.message, &all.before)
						answers[i], whole, total = nil, append(whole, all), total+all.before
						return err
					}))
				continue
			}
			queueOriginal(queries, o, sentBy(sender), func(t Transaction, fault *iso20022.Rejection) {
				if answers[i] = unknown(fault); fault == nil {
					answers[i][0] = t.outcome()
				}
			})
		}
		if err := s.DB.SendBatch(ctx, queries).Close(); err != nil {
			return nil, nil, err
		}
		if total > iso20022.MaxTransactions {
			return nil, nil, reject(iso20022.InvalidFormat, "OrgnlGrpInf: one request may ask about %d transactions at most", iso20022.MaxTransactions)
		}
		outcomes = append(outcomes, slices.Concat(answers...)...)
	}
	return outcomes, whole, nil
}
