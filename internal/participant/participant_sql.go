package participant

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/sequencer"
)

const selectParticipants = `
	SELECT p.id, c.name, coalesce(p.bic, ''), coalesce(p.member_id, ''), p.clearing_system, p.role, p.currencies, p.rate_limit,
	       p.suspended OR c.disabled
	FROM participants p JOIN principals c USING (id) `

var scan = pgx.RowToStructByPos[Participant]

// Store keeps participants' entries. Each caller of that kind has one from its creation on.
type Store struct {
	DB *pgxpool.Pool
}

// Get finds a participant by its id, its member id or its BIC.
func (s Store) Get(ctx context.Context, name string) (Participant, error) {
	rows, _ := s.DB.Query(ctx, selectParticipants+`WHERE p.id = $1 OR p.member_id = $1 OR p.bic = $2 ORDER BY p.bic = $2 DESC NULLS LAST LIMIT 1`,
		name, iso20022.HeadOffice(strings.ToUpper(name)))
	p, err := pgx.CollectOneRow(rows, scan)
	if errors.Is(err, pgx.ErrNoRows) {
		err = refusal.New(refusal.NotFound, "id", "there is no such participant")
	}
	return p, err
}

// List returns a page of the directory, oldest first.
func (s Store) List(ctx context.Context, request page.Request) (page.List[Participant], error) {
	rows, _ := s.DB.Query(ctx, selectParticipants+`WHERE p.id > $1 ORDER BY p.id LIMIT $2`, request.Cursor, request.Limit+1)
	found, err := pgx.CollectRows(rows, scan)
	return page.Cut(found, request.Limit, func(p Participant) string { return string(p.ID) }), err
}

// QueueDirectory adds the query that fills into with every participant that one of the agents can mean.
func QueueDirectory(queries *pgx.Batch, agents []*iso20022.Agent, into *Directory) {
	var wantedBICs, members []string
	for _, agent := range agents {
		branch, headOffice := bics(agent)
		wantedBICs, members = append(wantedBICs, branch, headOffice), append(members, agent.Member)
	}
	queries.Queue(selectParticipants+`WHERE p.bic = ANY($1) OR p.member_id = ANY($2) OR p.id = ANY($2)`, wantedBICs, members).
		Query(func(rows pgx.Rows) error {
			found, err := pgx.CollectRows(rows, scan)
			*into = NewDirectory(found)
			return err
		})
}

// Register changes a participant's entry.
func (s Store) Register(ctx context.Context, actor audit.Actor, name string, r Registration) (Participant, error) {
	r, err := r.normalize()
	if err != nil {
		return Participant{}, err
	}
	p, err := s.change(ctx, actor, "participant.register", name, `
		bic = nullif(coalesce($2, bic), ''), member_id = nullif(coalesce($3, member_id), ''), clearing_system = coalesce($4, clearing_system),
		role = coalesce(nullif($5, ''), role), rate_limit = coalesce(nullif($6, 0), rate_limit),
		currencies = ARRAY(SELECT DISTINCT unnest(currencies || $7::text[]) ORDER BY 1)`,
		r.BIC, r.MemberID, r.ClearingSystem, r.Role, r.RateLimit, r.Currencies)
	for _, field := range []string{"bic", "member_id"} {
		if database.Violates(err, "participants_"+field+"_once") {
			err = refusal.New(refusal.AlreadyExists, field, "belongs to another participant")
		}
	}
	return p, err
}

// SetSuspended stops a participant's payments in both directions, or lets them go on.
func (s Store) SetSuspended(ctx context.Context, actor audit.Actor, name string, suspended bool) (Participant, error) {
	action := map[bool]audit.Action{true: "participant.suspend", false: "participant.resume"}[suspended]
	return s.change(ctx, actor, action, name, `suspended = $2`, suspended)
}

func (s Store) change(ctx context.Context, actor audit.Actor, action audit.Action, name, assignments string, args ...any) (Participant, error) {
	p, err := s.Get(ctx, name)
	if err != nil {
		return p, err
	}
	err = pgx.BeginFunc(ctx, s.DB, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `UPDATE participants SET `+assignments+` WHERE id = $1`, append([]any{p.ID}, args...)...); err != nil {
			return err
		}
		return audit.Record(ctx, tx, actor, action, p.ID, nil)
	})
	if err != nil {
		return p, err
	}
	return s.Get(ctx, string(p.ID))
}

// SettlementAccount is a participant's money in one currency.
type SettlementAccount struct {
	Currency  money.Currency `json:"currency"`
	Balance   money.Minor    `json:"balance_minor"`
	Held      money.Minor    `json:"held_minor" doc:"For its transactions that are pending."`
	Available money.Minor    `json:"available_minor"`
}

// Accounts returns a participant's settlement accounts.
func (s Store) Accounts(ctx context.Context, participant id.Principal) ([]SettlementAccount, error) {
	rows, _ := s.DB.Query(ctx, `
		SELECT currency, coalesce(posted_minor, 0), coalesce(held_minor, 0), coalesce(posted_minor - held_minor, 0)
		FROM participants p CROSS JOIN unnest(p.currencies) currency
		LEFT JOIN balances b ON b.account = 'participant:' || p.id || ':' || currency
		WHERE p.id = $1 ORDER BY 1`, participant)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[SettlementAccount])
}

// Of returns a participant's entry as it is under the batch's lock, or the zero value.
func Of(b *sequencer.Batch, participant id.Principal) Participant {
	p, _ := sequencer.Use[workingSet](b).rows.Get(b, participant)
	return p
}

type workingSet struct {
	rows sequencer.Rows[id.Principal, Participant]
}

func (s *workingSet) Load(queries *pgx.Batch) {
	if ids := s.rows.Pending(); len(ids) > 0 {
		queries.Queue(selectParticipants+`WHERE p.id = ANY($1)`, ids).Query(database.EachRow(func(row pgx.CollectableRow) error {
			p, err := scan(row)
			s.rows.Put(p.ID, p)
			return err
		}))
	}
}

func (*workingSet) Write(*pgx.Batch) {}
