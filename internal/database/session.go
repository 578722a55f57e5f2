package database

import (
	"context"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
)

const readOnlyTransaction = "25006"

// Session is a connection outside the pool, for work that must not queue for one.
type Session struct {
	*pgx.Conn
	config *pgxpool.Config
}

// Connect opens a session as the pool with that config would, with further settings.
func Connect(ctx context.Context, config *pgxpool.Config, settings map[string]string) (*Session, error) {
	own := config.ConnConfig.Copy()
	maps.Copy(own.RuntimeParams, settings)
	conn, err := pgx.ConnectConfig(ctx, own)
	if err != nil {
		return nil, err
	}
	session := &Session{conn, config}
	if err := config.AfterConnect(ctx, conn); err != nil {
		session.End(ctx)
		return nil, err
	}
	return session, nil
}

// End closes the session.
func (s *Session) End(ctx context.Context) {
	if s.config.BeforeClose != nil {
		s.config.BeforeClose(s.Conn)
	}
	_ = s.Close(ctx) // The socket is closed either way.
}

// prepareSession runs on every new connection.
func prepareSession(ctx context.Context, conn *pgx.Conn) error {
	conn.TypeMap().RegisterType(&pgtype.Type{
		Name: "timestamptz", OID: pgtype.TimestamptzOID, Codec: &pgtype.TimestamptzCodec{ScanLocation: time.UTC},
	})
	// We tell banks and merchants about a commit, so it must be on disk, and on a standby's, whatever the server's default.
	_, err := conn.Exec(ctx, `
		SELECT set_config('synchronous_commit', CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, false)`)
	return err
}

// failUnconfirmed turns a cancelled wait for a standby into a commit with no answer. PostgreSQL only warns, and then
// reports success. Closing the connection fails the call before it reads that. The warning has no code of its own and
// its text is translated, so it is known by the function that raises it.
func failUnconfirmed(conn *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.Routine == "SyncRepWaitForLSN" {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = conn.Close(ctx) // It counts as closed either way.
	}
}

// staysUsable gives up a connection whose server has stopped taking writes, as well as one that the server ends.
func staysUsable(_ *pgconn.PgConn, err *pgconn.PgError) bool {
	return err.SeverityUnlocalized != "FATAL" && err.Code != readOnlyTransaction
}
