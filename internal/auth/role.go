package auth

import (
	"context"

	"github.com/tallyline/tallyline/internal/audit"
)

// SetRole changes what an operator may do, from their next request on.
func (d *Directory) SetRole(ctx context.Context, actor audit.Actor, p Principal, role Role) (Principal, error) {
	if err := (Profile{Name: p.Name, Role: role}).validate(p.Kind); err != nil {
		return p, err
	}
	return d.change(ctx, actor, "make_"+string(role), `UPDATE principals SET role = nullif($2, '') WHERE id = $1`, p.ID, role)
}
