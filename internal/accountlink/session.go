package accountlink

import (
	"context"
	"errors"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/oauth2"

	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

const sessionLifetime = 10 * time.Minute

// SessionRequest starts the linking of accounts at one bank.
type SessionRequest struct {
	Provider    id.Institution `json:"provider" doc:"An institution's id."`
	Scopes      []Scope        `json:"scopes" minItems:"1" uniqueItems:"true" nullable:"false" enum:"balance.read,transactions.read,transfer.write"`
	RedirectURI string         `json:"redirect_uri" doc:"Where the payer goes afterwards. It must be on the server's allow-list."`
}

// SessionStatus is where a session stands.
type SessionStatus string

// A session is LINKING from the moment that its one callback is taken up.
const (
	SessionLinked SessionStatus = "LINKED"
	SessionFailed SessionStatus = "FAILED"
)

// Session is one visit to a bank's consent page.
type Session struct {
	ID               id.LinkSession `json:"link_session_id"`
	Status           SessionStatus  `json:"status" enum:"PENDING,LINKING,LINKED,FAILED"`
	LinkIDs          []id.Link      `json:"account_link_ids" nullable:"false"`
	ExpiresAt        time.Time      `json:"expires_at"`
	AuthorizationURL secret.Text    `json:"authorization_url,omitempty" db:"-" doc:"Open it in the payer's browser. It is shown once."`
}

// Start begins a session for an app, which names where the payer is to return.
func (s *Service) Start(ctx context.Context, payer auth.Principal, request SessionRequest) (Session, error) {
	if !slices.ContainsFunc(s.RedirectURIs, func(allowed string) bool { return redirectMatches(allowed, request.RedirectURI) }) {
		return Session{}, refusal.Invalid("redirect_uri", "is not on the allow-list; an operator adds it with --link-redirect-uris")
	}
	return s.start(ctx, payer, request, false)
}

// StartHosted begins a session from our own pages. It can end only in a browser that is logged in as the payer.
func (s *Service) StartHosted(ctx context.Context, payer auth.Principal, institution id.Institution, returnPath string) (Session, error) {
	return s.start(ctx, payer, SessionRequest{Provider: institution, Scopes: AllScopes, RedirectURI: returnPath}, true)
}

// redirectMatches compares exactly, but for the port on loopback, which a native app picks when it runs (RFC 8252).
func redirectMatches(allowed, given string) bool {
	want, wantErr := url.Parse(allowed)
	got, gotErr := url.Parse(given)
	if wantErr != nil || gotErr != nil {
		return false
	}
	if address, _ := netip.ParseAddr(want.Hostname()); address.IsLoopback() && want.Hostname() == got.Hostname() {
		want.Host = got.Host
		return want.String() == given
	}
	return allowed == given
}

func (s *Service) start(ctx context.Context, payer auth.Principal, request SessionRequest, needsLogin bool) (Session, error) {
	bank, err := s.Banks.Bank(ctx, request.Provider)
	if refusal.Is(err, refusal.NotFound) {
		err = refusal.Invalid("provider", "must be the id of one of GET /v1/institutions")
	}
	if err != nil {
		return Session{}, err
	}
	authorization := provider.Authorization{
		CallbackURL: s.CallbackURL, State: secret.New("state-"), Verifier: secret.Text(oauth2.GenerateVerifier()), Holder: payer.Name,
	}
	for _, scope := range request.Scopes {
		authorization.Scopes = append(authorization.Scopes, string(scope))
	}
	sessionID := id.NewLinkSession()
	session, err := s.oneSession(ctx, `
		INSERT INTO link_sessions (id, payer_id, institution_id, scopes, redirect_uri, needs_login, state_digest, sealed_verifier, expires_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, now() + $9) RETURNING id, status, link_ids, expires_at`,
		sessionID, payer.ID, bank.ID, request.Scopes, request.RedirectURI, needsLogin,
		authorization.State.Digest(), s.Keys.Seal(authorization.Verifier, string(sessionID)), sessionLifetime)
	session.AuthorizationURL = secret.Text(bank.AuthorizationURL(authorization))
	return session, err
}

// Session returns one of a payer's sessions. One that ran out of time has failed.
func (s *Service) Session(ctx context.Context, payer id.Principal, sessionID id.LinkSession) (Session, error) {
	return s.oneSession(ctx, `
		SELECT id, CASE WHEN status <> 'LINKED' AND expires_at < now() THEN 'FAILED' ELSE status END, link_ids, expires_at
		FROM link_sessions WHERE id = $1 AND payer_id = $2`, sessionID, payer)
}

func (s *Service) oneSession(ctx context.Context, sql string, args ...any) (Session, error) {
	rows, _ := s.DB.Query(ctx, sql, args...)
	session, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[Session])
	if errors.Is(err, pgx.ErrNoRows) {
		err = refusal.New(refusal.NotFound, "id", "there is no such link session")
	}
	return session, err
}
