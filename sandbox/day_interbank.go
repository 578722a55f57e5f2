package sandbox

import (
	"context"
	"fmt"

	"github.com/tallyline/tallyline/sandbox/client"
)

// settle has the two participants pay each other, singly and in a batch, and each make one mistake.
func (d *day) settle(ctx context.Context) error {
	for i, from := range d.Participants {
		token, err := d.as("").Login(ctx, from.Username, from.Password)
		if err != nil {
			return err
		}
		transfers := make([]client.Transfer, 12)
		for n := range transfers {
			transfers[n] = client.NewTransfer(from.ID, d.Participants[1-i].ID, int64(n*n+3*i+1)*137_000)
			transfers[n].Remittance = fmt.Sprintf("Invoice %s-%d%02d", d.run, i+1, n)
		}
		if i == 0 {
			transfers[3].Amount = "900000000000"
		} else {
			transfers[3].To = "NOBODY"
		}
		for _, message := range [][]client.Transfer{transfers[:1], transfers[1:2], transfers[2:3], transfers[3:4], transfers[4:]} {
			if _, err := d.as(token).Settle(ctx, client.Pacs008(client.NewID(), message...)); err != nil {
				return err
			}
		}
	}
	return nil
}
