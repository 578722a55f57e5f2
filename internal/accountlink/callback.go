package accountlink

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/text/unicode/norm"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
	"github.com/tallyline/tallyline/sequencer"
)

const (
	maxLinksPerPayer = 100
	// completeTimeout is shorter than the minute after which a grant that has no link is given back.
	completeTimeout = 45 * time.Second
)

// Callback is what a bank sends the payer back with.
type Callback struct {
	State, Code secret.Text
	Issuer      string
	// Error is OAuth's, such as access_denied.
	Error string
}

// takenSession is a session whose one callback is being handled.
type takenSession struct {
	ID          id.LinkSession
	Payer       id.Principal
	PayerName   string
	Platform    id.Principal
	Institution id.Institution
	Scopes      []Scope
	RedirectURI string
	NeedsLogin  bool
	Verifier    secret.Sealed
}

var errDenied = refusal.New(refusal.Forbidden, "error", "the payer did not consent")

// Complete handles a callback, and returns where to send the browser. browser.ID is the payer who is
// logged in there, if any. A callback that is not genuine is refused, and sends the browser nowhere.
func (s *Service) Complete(ctx context.Context, browser audit.Actor, callback Callback) (string, error) {
	// The code works once, so a browser that gives up must not interrupt us.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), completeTimeout)
	defer cancel()
	rows, _ := s.DB.Query(ctx, `
		UPDATE link_sessions s SET status = 'LINKING' FROM principals p
		WHERE s.state_digest = $1 AND s.status = 'PENDING' AND s.expires_at > now() AND p.id = s.payer_id AND NOT p.disabled
		RETURNING s.id, s.payer_id, p.name, coalesce(p.platform_id, ''), s.institution_id, s.scopes, s.redirect_uri, s.needs_login, s.sealed_verifier`,
		callback.State.Digest())
	session, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[takenSession])
	if errors.Is(err, pgx.ErrNoRows) {
		err = refusal.New(refusal.InvalidCallback, "state", "is unknown, has expired, or was used before")
		return "", cmp.Or(audit.Record(ctx, s.DB, browser, "link.callback", "", err), err)
	}
	if err != nil {
		return "", err
	}

	links, outcome := s.link(ctx, session, browser.ID, callback)
	status, query := SessionLinked, url.Values{"link_session_id": {string(session.ID)}}
	if outcome != nil {
		status = SessionFailed
	}
	_, err = s.DB.Exec(ctx, `UPDATE link_sessions SET status = $2, link_ids = coalesce($3::text[], '{}') WHERE id = $1`, session.ID, status, links)
	if err := cmp.Or(err, audit.Record(ctx, s.DB, browser, "link.callback", session.Payer, outcome)); err != nil {
		return "", err
	}
	switch {
	case errors.Is(outcome, errDenied):
		query.Set("error", "access_denied")
	case errors.Is(outcome, provider.ErrUnavailable):
		query.Set("error", "temporarily_unavailable")
	case outcome != nil:
		return "", outcome
	}
	target, err := url.Parse(session.RedirectURI)
	if err != nil {
		return "", err
	}
	if target.RawQuery != "" {
		target.RawQuery += "&"
	}
	target.RawQuery += query.Encode()
	return target.String(), nil
}

func (s *Service) link(ctx context.Context, session takenSession, loggedIn id.Principal, callback Callback) ([]id.Link, error) {
	bank, err := s.Banks.Bank(ctx, session.Institution)
	if err != nil {
		return nil, err
	}
	switch {
	case callback.Issuer != bank.Issuer():
		return nil, refusal.New(refusal.InvalidCallback, "iss", "is not the bank that this session went to")
	case loggedIn != session.Payer && (session.NeedsLogin || loggedIn != ""):
		return nil, refusal.New(refusal.InvalidCallback, "state", "belongs to a session that someone else began")
	case callback.Error == "access_denied":
		return nil, errDenied
	case callback.Error != "":
		return nil, provider.ErrUnavailable
	}
	verifier, err := s.Keys.Open(session.Verifier, string(session.ID))
	if err != nil {
		return nil, err
	}
	tokens, err := bank.Exchange(ctx, provider.Authorization{CallbackURL: s.CallbackURL, Verifier: verifier}, callback.Code)
	if errors.Is(err, provider.ErrGrantRefused) {
		err = refusal.New(refusal.InvalidCallback, "code", "was refused by the bank: it is wrong, was used before, or belongs to another session's verifier")
	}
	if err != nil {
		return nil, err
	}
	consent, consentID, err := s.accept(ctx, bank, session, tokens)
	if err != nil {
		// Nothing of ours refers to this grant. If the bank does not hear that, it expires unused.
		_ = bank.Revoke(ctx, cmp.Or(tokens.Refresh, tokens.Access))
		return nil, err
	}
	links, err := sequencer.Submit(ctx, s.Sequencer, s.attach(session, consentID, consent))
	ids := make([]id.Link, len(links))
	for i, link := range links {
		ids[i] = link.ID
		s.refreshBalanceSoon(ctx, link)
	}
	return ids, err
}

// accept stores a grant, if it is the payer's own. Otherwise a payer could send the bank's page to someone
// else, and then debit their account.
func (s *Service) accept(ctx context.Context, bank *provider.Bank, session takenSession, tokens provider.Tokens) (provider.Consent, id.Consent, error) {
	consent, err := bank.Consent(ctx, tokens)
	if err != nil {
		return consent, "", errors.Join(provider.ErrUnavailable, err)
	}
	if plainName(consent.Holder) != plainName(session.PayerName) {
		return consent, "", refusal.New(refusal.HolderMismatch, "", "the account's holder is not this payer")
	}
	consentID, err := s.storeConsent(ctx, bank.ID, consent, tokens)
	return consent, consentID, err
}

func plainName(name string) string {
	return strings.Join(strings.Fields(strings.ToUpper(norm.NFKC.String(name))), "")
}

// attach puts each consented account's link under the new grant. An account that was linked before keeps its id.
func (s *Service) attach(session takenSession, consentID id.Consent, consent provider.Consent) sequencer.Command[[]Link] {
	// We use no more than we asked for, and no more than the payer gave.
	scopes := slices.DeleteFunc(slices.Clone(session.Scopes), func(scope Scope) bool { return !slices.Contains(consent.Scopes, string(scope)) })
	return func(b *sequencer.Batch) (sequencer.Decision[[]Link], error) {
		existing := linksOf(b, session.Payer)
		if auth.Disabled(b, session.Payer) { // An erasure may have begun since the callback did.
			return sequencer.Decision[[]Link]{}, refusal.New(refusal.Forbidden, "", "the payer is disabled")
		}
		var attached, changed []Link
		count := len(existing)
		for _, account := range consent.Accounts {
			same := func(l Link) bool { return l.Institution == session.Institution && l.BankAccountID == account.ID }
			if slices.ContainsFunc(attached, same) {
				continue
			}
			var link Link
			if i := slices.IndexFunc(existing, same); i >= 0 {
				link = existing[i]
			} else {
				link = Link{
					ID: id.NewLink(), Payer: session.Payer, Platform: session.Platform, Institution: session.Institution,
					BankAccountID: account.ID, Currency: account.Currency, MaskedNumber: cmp.Or(account.Masked, account.Number.Mask()), CreatedAt: b.Now,
				}
				link.SealedNumber = s.Keys.Seal(account.Number, string(link.ID))
				count++
			}
			if link.Consent != consentID {
				link.Name, link.Consent, link.Scopes = account.Name, consentID, scopes
				link.Status, link.ConsentExpiresAt = Active, consent.ExpiresAt.UTC().Truncate(time.Microsecond)
				link.DueAt = new(link.ConsentExpiresAt.Add(-s.WarnBefore))
				changed = append(changed, link)
			}
			attached = append(attached, link)
		}
		if count > maxLinksPerPayer {
			return sequencer.Decision[[]Link]{}, refusal.New(refusal.LimitReached, "", "a payer can link %d accounts at most", maxLinksPerPayer)
		}
		return sequencer.Decision[[]Link]{Result: attached, Change: func() {
			for _, link := range changed {
				store(b, link, "account_link.active")
			}
		}}, nil
	}
}
