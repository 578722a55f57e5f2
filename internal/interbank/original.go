package interbank

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
)

// among narrows the search for an original to what its seeker may mean. $1 is the seeker.
type among struct {
	condition string
	// sender is empty if it is not known.
	seeker, sender id.Principal
}

// returnable is what a participant was paid, by the other one if that is known.
func returnable(seeker, other id.Principal) among {
	return among{`receiver_id || '' = $1 AND posted_at IS NOT NULL AND original_id = ''`, seeker, other}
}

func sentBy(seeker id.Principal) among {
	return among{`sender_id || '' = $1`, seeker, seeker}
}

// decisive leaves the ids that count. Our own is enough, and so is a payment's UETR. All its returns share that.
func decisive(o iso20022.Original) iso20022.Original {
	switch {
	case strings.HasPrefix(o.ClearingRef, "ib_"):
		return iso20022.Original{ClearingRef: o.ClearingRef}
	case o.UETR == "":
		return iso20022.Original{IDs: o.IDs, Message: o.Message}
	case o.Type.Family() == iso20022.Return:
		return iso20022.Original{UETR: o.UETR, Message: o.Message}
	}
	return iso20022.Original{UETR: o.UETR}
}

// queueOriginal adds the query for the one transaction that has the given ids. The planner cannot know which
// of them many transactions share, so all but the most telling are written such that no index can serve them.
func queueOriginal(queries *pgx.Batch, asked iso20022.Original, scope among, found func(Transaction, *iso20022.Rejection)) {
	o, indexed := decisive(asked), false
	conditions, args, named := []string{scope.condition, `$2 IN ('', sender_id || '')`}, []any{scope.seeker, scope.sender}, []string{}
	if o.ClearingRef == "" {
		conditions = append(conditions, `reason <> 'AM05'`) // A duplicate's ids mean the transaction that had them first.
	}
	for _, by := range []struct{ element, column, value string }{
		{"ClrSysRef", "id", o.ClearingRef},
		{"OrgnlUETR", "uetr", o.UETR},
		{"OrgnlTxId", "tx_id", o.Transaction},
		{"OrgnlEndToEndId", "end_to_end_id", o.EndToEnd},
		{"OrgnlInstrId", "instruction_id", o.Instruction},
	} {
		if by.value == "" {
			continue
		}
		condition := `%s || '' = $%d`
		if !indexed && by.value != iso20022.NotProvided {
			condition, indexed = `%s = $%d AND %[1]s <> ''`, true
		}
		args, named = append(args, by.value), append(named, by.element+" "+by.value)
		conditions = append(conditions, fmt.Sprintf(condition, by.column, len(args)))
	}
	query := selectTransactions + `WHERE ` + strings.Join(conditions, " AND ")
	if o.Message != "" {
		args, named = append(args, o.Message), append(named, "OrgnlMsgId "+o.Message)
		query = inMessage(query, fmt.Sprint("$", len(args)), indexed, scope.seeker == scope.sender)
	} else if !indexed {
		found(Transaction{}, reject(iso20022.NoOriginal, "OrgnlUETR: give it, or OrgnlTxId, OrgnlEndToEndId, OrgnlInstrId or OrgnlMsgId"))
		return
	}
	// OFFSET 0 keeps the limit from the planner, which would otherwise hope to meet a match early in any index.
	queries.Queue(`SELECT * FROM (`+query+` OFFSET 0) t LIMIT 200`, args...).Query(func(rows pgx.Rows) error {
		matches, err := pgx.CollectRows(rows, allColumns.Scan)
		found(choose(matches, asked, strings.Join(named, ", ")))
		return err
	})
}

// inMessage narrows a query to the messages whose MsgId is in a parameter. Only a transaction's sender
// knows of the later messages that repeated it.
func inMessage(query, parameter string, indexed, withRepeats bool) string {
	messages := `ANY(ARRAY(SELECT id FROM rtgs_messages WHERE msg_id = ` + parameter + ` AND $2 IN ('', sender_id)))`
	switch {
	case !indexed:
		return query + ` AND message_id = ` + messages
	case !withRepeats:
		return query + ` AND msg_id = ` + parameter
	}
	return query + ` AND msg_id = ` + parameter + ` UNION ALL ` + query + ` AND msg_id <> ` + parameter + `
		AND EXISTS (SELECT FROM rtgs_repeats WHERE message_id = ` + messages + `)
		AND (SELECT count(*) FROM rtgs_repeats WHERE transaction_id = t.id AND message_id || '' = ` + messages + `) > 0`
}

// choose tells a payment from its returns, which share its ids, by the type that the seeker names, and one
// return from another by its RtrId.
func choose(matches []Transaction, o iso20022.Original, named string) (Transaction, *iso20022.Rejection) {
	wantsReturn := o.Type.Family() == iso20022.Return
	for _, unlikely := range []func(Transaction) bool{
		func(t Transaction) bool { return (t.Type.Family() == iso20022.Return) != wantsReturn },
		func(t Transaction) bool { return o.Transaction != "" && t.Transaction != o.Transaction },
	} {
		if likely := slices.DeleteFunc(slices.Clone(matches), unlikely); len(likely) > 0 {
			matches = likely
		}
	}
	switch len(matches) {
	case 0:
		return Transaction{}, reject(iso20022.NoOriginal, "%s: no such transaction is known", named)
	case 1:
		return matches[0], nil
	}
	return Transaction{}, reject(iso20022.NoOriginal, "%s: several transactions match; quote our ClrSysRef", named)
}
