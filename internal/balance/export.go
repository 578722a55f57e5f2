package balance

import (
	"io"
	"strconv"
	"time"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/spreadsheet"
)

// Export writes a statement as CSV.
func Export(out io.Writer, read func(page.Request) (page.List[Line], error)) error {
	return spreadsheet.Write(out, "id,posted_at,type,amount,amount_minor,currency,balance_after_minor,movement_id,order_ref", read, func(l Line) []string {
		return []string{
			l.ID, l.PostedAt.Format(time.RFC3339), l.Type, money.Amount{Minor: l.Amount, Currency: l.Currency}.Major(),
			strconv.FormatInt(int64(l.Amount), 10), string(l.Currency), strconv.FormatInt(int64(l.BalanceAfter), 10),
			string(l.MovementID), spreadsheet.Text(l.OrderRef),
		}
	})
}
