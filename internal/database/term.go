package database

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// term is the time for which a pool uses one run of one server. It ends once any connection meets another, and
// never resumes. So all that is read within a term has one history.
type term struct {
	// serverStarted tells runs apart. A writer cannot become a standby without a restart.
	serverStarted time.Time
	address       netip.AddrPort
	ctx           context.Context
	end           context.CancelFunc
}

// membership is a connection's place in a term.
type membership struct {
	term  *term
	leave func() bool
}

const membershipKey = "tallyline.term"

func membershipOf(conn *pgx.Conn) membership {
	m, _ := conn.PgConn().CustomData()[membershipKey].(membership)
	return m
}

// carrier lets QuorumOf find a pool's quorum. The tracer is the only place where a pool keeps a value of its user's.
type carrier struct{ quorum *Quorum }

func (carrier) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return ctx
}
func (carrier) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

// QuorumOf returns the quorum of a pool from Open.
func QuorumOf(db *pgxpool.Pool) *Quorum {
	found, _ := db.Config().ConnConfig.Tracer.(carrier)
	return found.quorum
}

// follow gives a pool its quorum, and keeps all its connections on one writer.
func follow(config *pgxpool.Config) {
	q := &Quorum{config: config}
	c := config.ConnConfig
	c.Tracer = carrier{q}
	dial, validate := c.DialFunc, c.ValidateConnect
	c.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		if q.writerIsElsewhere(address) {
			return nil, errors.New("another host is the writer")
		}
		return dial(ctx, network, address)
	}
	c.ValidateConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		if validate != nil {
			if err := validate(ctx, conn); err != nil {
				return err
			}
		}
		return q.passOverDeposed(ctx, conn)
	}
	config.AfterConnect = q.meet
	config.PrepareConn = func(_ context.Context, conn *pgx.Conn) (bool, error) {
		return membershipOf(conn).term == q.term.Load(), nil
	}
	config.BeforeClose = func(conn *pgx.Conn) {
		if m := membershipOf(conn); m.term != nil {
			m.leave()
		}
	}
}

// writerIsElsewhere spares each new connection the wait for a dead host that the URL lists before the writer.
func (q *Quorum) writerIsElsewhere(address string) bool {
	if q.standing.Load() != held {
		return false
	}
	dialed, err := netip.ParseAddrPort(address)
	writer := q.term.Load().address
	return err == nil && writer.IsValid() && (dialed.Port() != writer.Port() || dialed.Addr().Unmap() != writer.Addr().Unmap())
}

// passOverDeposed looks further while the quorum is lost. A writer that was replaced and has not been stopped still
// takes writes, and differs from its successor in having no standby.
func (q *Quorum) passOverDeposed(ctx context.Context, conn *pgconn.PgConn) error {
	if !q.Lost() {
		return nil
	}
	standbys, err := conn.Exec(ctx, `SELECT FROM pg_stat_replication`).ReadAll()
	if err == nil && standbys[0].CommandTag.RowsAffected() == 0 {
		return errors.New("no standby follows it")
	}
	return err
}

// meet puts a new connection into its server's term.
func (q *Quorum) meet(ctx context.Context, conn *pgx.Conn) error {
	if err := prepareSession(ctx, conn); err != nil {
		return err
	}
	var started time.Time
	var replicated bool
	if err := conn.QueryRow(ctx, `SELECT pg_postmaster_start_time(), `+waitsForStandby).Scan(&started, &replicated); err != nil {
		return err
	}
	if replicated {
		q.required.Store(true)
	}
	socket := conn.PgConn().Conn()

	q.mu.Lock()
	defer q.mu.Unlock()
	current := q.term.Load()
	if current == nil || !current.serverStarted.Equal(started) {
		if current != nil {
			defer current.end()
		}
		current = &term{serverStarted: started}
		current.address, _ = netip.ParseAddrPort(socket.RemoteAddr().String()) // A Unix socket has none.
		current.ctx, current.end = context.WithCancel(context.Background())
		q.term.Store(current)
	}
	// A host that is gone closes nothing, so its queries would hang, and keep the pool's places from the new writer.
	conn.PgConn().CustomData()[membershipKey] = membership{current, context.AfterFunc(current.ctx, func() { _ = socket.Close() })}
	return nil
}
