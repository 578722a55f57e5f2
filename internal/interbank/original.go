package interbank

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
)

// among narrows the search for an original to what its seeker may mean. Its parameters are $1 and $2.
type among struct {
	condition     string
	seeker, other id.Principal
}

// returnable is what a participant was paid, by the other one if that is known.
func returnable(seeker, other id.Principal) among {
	return among{`receiver_id || '' = $1 AND $2 IN ('', sender_id) AND posted_at IS NOT NULL AND original_id = ''`, seeker, other}
}

// sentBy leaves duplicates out: their ids mean the transaction that had them first.
func sentBy(seeker id.Principal) among {
	return among{`sender_id || '' = $1 AND $2 = '' AND reason <> 'AM05'`, seeker, ""}
}

// queueOriginal adds the query for the one transaction that has the given ids. Our own id is enough, and
// so is a UETR. Otherwise every id that is given must match. The conditions on parties are written so that
// no index can serve them, because one of an id is always better.
func queueOriginal(queries *pgx.Batch, o iso20022.Original, scope among, found func(Transaction, *iso20022.Rejection)) {
	if strings.HasPrefix(o.ClearingRef, "ib_") {
		o = iso20022.Original{ClearingRef: o.ClearingRef}
	} else if o.ClearingRef = ""; o.UETR != "" {
		o.Message, o.IDs = "", iso20022.IDs{UETR: o.UETR}
	}
	conditions, args, named := []string{scope.condition}, []any{scope.seeker, scope.other}, []string{}
	for _, by := range []struct{ element, column, value string }{
		{"ClrSysRef", "id", o.ClearingRef},
		{"OrgnlUETR", "uetr", o.UETR},
		{"OrgnlTxId", "tx_id", o.Transaction},
		{"OrgnlEndToEndId", "end_to_end_id", o.EndToEnd},
		{"OrgnlInstrId", "instruction_id", o.Instruction},
		{"OrgnlMsgId", "msg_id", o.Message},
	} {
		if by.value != "" {
			args, named = append(args, by.value), append(named, by.element+" "+by.value)
			conditions = append(conditions, fmt.Sprintf("%s = $%d AND %[1]s <> ''", by.column, len(args)))
		}
	}
	if o.ClearingRef+o.UETR+o.Transaction+o.EndToEnd == "" {
		if o.Message == "" {
			found(Transaction{}, reject(iso20022.NoOriginal, "OrgnlUETR: give it, or OrgnlTxId, OrgnlEndToEndId or OrgnlMsgId"))
			return
		}
		conditions = append(conditions, fmt.Sprintf("message_id = ANY(ARRAY(SELECT id FROM rtgs_messages WHERE msg_id = $%d))", len(args)))
	}
	// OFFSET 0 keeps the limit from the planner, which would otherwise hope to meet a match early in any index.
	queries.Queue(`SELECT * FROM (`+selectTransactions+`WHERE `+strings.Join(conditions, " AND ")+` OFFSET 0) t LIMIT 200`, args...).
		Query(func(rows pgx.Rows) error {
			matches, err := pgx.CollectRows(rows, allColumns.Scan)
			found(choose(matches, o, strings.Join(named, ", ")))
			return err
		})
}

// choose tells a payment from its returns, which share its ids, by the type that the seeker names.
func choose(matches []Transaction, o iso20022.Original, named string) (Transaction, *iso20022.Rejection) {
	wantsReturn := o.Type.Family() == iso20022.Return
	if sameKind := slices.DeleteFunc(slices.Clone(matches), func(t Transaction) bool {
		return (t.Type.Family() == iso20022.Return) != wantsReturn
	}); len(sameKind) > 0 {
		matches = sameKind
	}
	switch len(matches) {
	case 0:
		return Transaction{}, reject(iso20022.NoOriginal, "%s: no such transaction is known", named)
	case 1:
		return matches[0], nil
	}
	return Transaction{}, reject(iso20022.NoOriginal, "%s: several transactions match; quote our ClrSysRef", named)
}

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
