package auth

import (
	"context"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/secret"
)

// Logout ends a console session in every process, so that a copy of its cookie is dead too.
func (d *Directory) Logout(ctx context.Context, actor audit.Actor, session secret.Text) error {
	token, ok := d.parse(session, ForConsole)
	if !ok {
		return nil
	}
	_, err := d.DB.Exec(ctx, `INSERT INTO logouts (token_id, expires_at) VALUES ($1, $2) ON CONFLICT DO NOTHING`, token.ID, token.ExpiresAt.Time)
	if err != nil {
		return err
	}
	return audit.Record(ctx, d.DB, actor, "logout", actor.ID, nil)
}

func (d *Directory) stillLoggedIn(ctx context.Context, token claims) (in bool, err error) {
	err = d.DB.QueryRow(ctx, `SELECT NOT EXISTS (SELECT FROM logouts WHERE token_id = $1)`, token.ID).Scan(&in)
	return in, err
}
