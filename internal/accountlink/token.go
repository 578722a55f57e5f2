package accountlink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/secret"
)

const (
	// refreshLease outlasts the slowest call, so that two processes never present one refresh token at once.
	refreshLease = provider.MaxTimeout + 5*time.Second
	// maxRefreshMargin is how long before its expiry an access token is replaced, at most.
	maxRefreshMargin = time.Minute
	// assumedLifetime stands in where a bank does not say.
	assumedLifetime = time.Hour
)

// ErrConsentGone means that the link cannot be used any more, and that this is on record.
var ErrConsentGone = errors.New("the consent has ended")

// Access is what it takes to use a linked account now.
type Access struct {
	AccountNumber secret.Text
	Token         secret.Text
	Holder        string

	consent    id.Consent
	generation int
}

func usableFor(tokens provider.Tokens) time.Duration {
	lifetime := cmp.Or(tokens.Lifetime, assumedLifetime)
	return lifetime - min(lifetime/2, maxRefreshMargin)
}

// storeConsent has the grant reviewed in a minute, in case we die before any link refers to it.
func (s *Service) storeConsent(ctx context.Context, institution id.Institution, consent provider.Consent, tokens provider.Tokens) (id.Consent, error) {
	consentID := id.NewConsent()
	_, err := s.DB.Exec(ctx, `
		INSERT INTO consents (id, institution_id, bank_consent_id, sealed_access_token, sealed_refresh_token, refresh_at, expires_at, review_at)
		VALUES ($1, $2, $3, $4, $5, now() + $6, $7, now() + interval '1 minute')`,
		consentID, institution, consent.ID, s.Keys.Seal(tokens.Access, string(consentID)), s.Keys.Seal(tokens.Refresh, string(consentID)),
		usableFor(tokens), consent.ExpiresAt)
	return consentID, err
}

// Access returns a link's account number with a token that is good for a while. It refreshes the token
// if need be, once however many ask, in this process or another.
func (s *Service) Access(ctx context.Context, linkID id.Link) (Access, error) {
	for first := 0; ; {
		var access Access
		var number, token secret.Sealed
		var active, due bool
		err := s.DB.QueryRow(ctx, `
			SELECT l.sealed_account_number, l.status = 'ACTIVE' AND l.consent_expires_at > now(),
			       c.id, c.generation, c.sealed_access_token, c.refresh_at <= now(), p.name
			FROM account_links l JOIN principals p ON p.id = l.payer_id JOIN consents c ON c.id = l.consent_id WHERE l.id = $1`, linkID).
			Scan(&number, &active, &access.consent, &access.generation, &token, &due, &access.Holder)
		first = cmp.Or(first, access.generation)
		switch {
		case err != nil:
			return access, err
		case !active || token == nil:
			return access, ErrConsentGone
		case !due || access.generation != first: // A token that was made for us is used, however short its life.
			var tokenErr error
			access.AccountNumber, err = s.Keys.Open(number, string(linkID))
			access.Token, tokenErr = s.Keys.Open(token, string(access.consent))
			return access, errors.Join(err, tokenErr)
		}
		if err := s.awaitRefresh(ctx, access); err != nil {
			return access, err
		}
	}
}

// Rejected records that the bank did not take a token, so that the next use refreshes it.
func (s *Service) Rejected(ctx context.Context, access Access) error {
	_, err := s.DB.Exec(ctx, `UPDATE consents SET refresh_at = now() WHERE id = $1 AND generation = $2`, access.consent, access.generation)
	return err
}

// Lapsed records that the bank refused a debit for want of consent.
func (s *Service) Lapsed(ctx context.Context, access Access) error {
	return s.endConsent(ctx, access.consent, ReauthRequired)
}

// awaitRefresh may stop waiting, but the refresh goes on: the bank has perhaps retired the old token already.
func (s *Service) awaitRefresh(ctx context.Context, stale Access) error {
	done := make(chan error, 1)
	s.background.Go(func() {
		_, err, _ := s.tokenRefreshes.Do(string(stale.consent), func() (any, error) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*refreshLease)
			defer cancel()
			return nil, s.refresh(ctx, stale)
		})
		done <- err
	})
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return fmt.Errorf("%w: its token is still being refreshed", provider.ErrUnavailable)
	}
}

func (s *Service) refresh(ctx context.Context, stale Access) error {
	var institution id.Institution
	var sealed secret.Sealed
	err := s.DB.QueryRow(ctx, `
		UPDATE consents SET refreshing_until = now() + $3
		WHERE id = $1 AND generation = $2 AND refreshing_until < now() AND sealed_refresh_token IS NOT NULL
		RETURNING institution_id, sealed_refresh_token`, stale.consent, stale.generation, refreshLease).Scan(&institution, &sealed)
	if errors.Is(err, pgx.ErrNoRows) { // Another process is at it, or has finished.
		time.Sleep(25 * time.Millisecond)
		return nil
	}
	if err != nil {
		return err
	}
	tokens, err := s.exchangeRefreshToken(ctx, institution, stale.consent, sealed)
	if err == nil {
		return s.storeRotated(ctx, stale, tokens)
	}
	released, releaseErr := s.DB.Exec(ctx, `UPDATE consents SET refreshing_until = '-infinity' WHERE id = $1 AND generation = $2`,
		stale.consent, stale.generation)
	if !errors.Is(err, provider.ErrGrantRefused) || releaseErr != nil {
		return errors.Join(err, releaseErr)
	}
	if released.RowsAffected() == 0 {
		return nil // We outstayed our lease, and the token that we presented had been replaced.
	}
	return s.endConsent(ctx, stale.consent, ReauthRequired)
}

// storeRotated outlasts a hiccup of the database, because the bank may have retired the old token.
func (s *Service) storeRotated(ctx context.Context, stale Access, tokens provider.Tokens) error {
	for {
		_, err := s.DB.Exec(ctx, `
			UPDATE consents SET sealed_access_token = $3, sealed_refresh_token = $4, refresh_at = now() + $5,
				generation = generation + 1, refreshing_until = '-infinity'
			WHERE id = $1 AND generation = $2 AND sealed_refresh_token IS NOT NULL`, stale.consent, stale.generation,
			s.Keys.Seal(tokens.Access, string(stale.consent)), s.Keys.Seal(tokens.Refresh, string(stale.consent)), usableFor(tokens))
		if err == nil || !database.Transient(err) || ctx.Err() != nil {
			return err
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func (s *Service) exchangeRefreshToken(ctx context.Context, institution id.Institution, consentID id.Consent, sealed secret.Sealed) (provider.Tokens, error) {
	bank, err := s.Banks.Bank(ctx, institution)
	if err != nil {
		return provider.Tokens{}, err
	}
	refreshToken, err := s.Keys.Open(sealed, string(consentID))
	if err != nil {
		return provider.Tokens{}, err
	}
	return bank.Refresh(ctx, refreshToken)
}

// withAccess makes a call that moves no money, and repeats it once if the token turns out to be dead.
func withAccess[Answer any](ctx context.Context, s *Service, link Link, call func(*provider.Bank, secret.Text) (Answer, error)) (answer Answer, err error) {
	bank, err := s.Banks.Bank(ctx, link.Institution)
	if err != nil {
		return answer, err
	}
	for range 2 {
		access, err := s.Access(ctx, link.ID)
		if err != nil {
			return answer, err
		}
		if answer, err = call(bank, access.Token); !errors.Is(err, provider.ErrTokenRejected) {
			return answer, err
		}
		if err := s.Rejected(ctx, access); err != nil {
			return answer, err
		}
	}
	return answer, fmt.Errorf("%w: it rejects its own new token", provider.ErrUnavailable)
}

// AccountNumber returns a link's account number whatever has become of its consent: paying in needs none.
func (s *Service) AccountNumber(ctx context.Context, linkID id.Link) (secret.Text, error) {
	var sealed secret.Sealed
	if err := s.DB.QueryRow(ctx, `SELECT sealed_account_number FROM account_links WHERE id = $1`, linkID).Scan(&sealed); err != nil {
		return "", err
	}
	return s.Keys.Open(sealed, string(linkID))
}
