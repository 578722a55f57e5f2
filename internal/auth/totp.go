package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/pquerna/otp/hotp"
	"github.com/pquerna/otp/totp"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

const (
	totpPeriod    = 30
	recoveryCodes = 8
)

var errWrongCode = refusal.New(refusal.WrongCode, "code", "is wrong, or was used before")

// Enrolment is a new authenticator secret. It counts once a code from it has been confirmed.
type Enrolment struct {
	Secret secret.Text `json:"secret" doc:"In base32."`
	URL    secret.Text `json:"otpauth_url" doc:"For a QR code."`
}

// StepUp proves that a payer gave a fresh code for one movement of one amount. Only this package can make one.
type StepUp struct {
	payer    id.Principal
	movement id.Movement
	amount   money.Amount
}

// Covers reports whether the proof was given for exactly this.
func (s StepUp) Covers(payer id.Principal, movementID id.Movement, amount money.Amount) bool {
	return s == StepUp{payer, movementID, amount}
}

// HasAuthenticator reports whether the payer has finished an enrolment.
func (d *Directory) HasAuthenticator(ctx context.Context, payer id.Principal) (has bool, err error) {
	err = d.DB.QueryRow(ctx, `SELECT EXISTS (SELECT FROM authenticators WHERE id = $1 AND sealed_secret IS NOT NULL)`, payer).Scan(&has)
	return has, err
}

// ProveStepUp uses up a code from the payer's authenticator, or one of the recovery codes.
func (d *Directory) ProveStepUp(ctx context.Context, payer audit.Actor, code secret.Text, movementID id.Movement, amount money.Amount) (StepUp, error) {
	var tooNew bool
	err := d.DB.QueryRow(ctx, `SELECT EXISTS (SELECT FROM authenticators WHERE id = $1 AND enrolled_at > now() - $2::interval)`,
		payer.ID, d.AuthenticatorDelay).Scan(&tooNew)
	if tooNew {
		err = refusal.New(refusal.AuthenticatorTooNew, "code", "a first authenticator counts only after %s", d.AuthenticatorDelay)
	} else if err == nil {
		err = d.useCode(ctx, payer.ID, code)
	}
	if err := cmp.Or(audit.Record(ctx, d.DB, payer, "step_up", movementID, err), err); err != nil {
		return StepUp{}, err
	}
	return StepUp{payer.ID, movementID, amount}, nil
}

// BeginEnrolment makes a new secret. A payer who has an authenticator must give a code from it, or a
// recovery code, so that a stolen password cannot replace it.
func (d *Directory) BeginEnrolment(ctx context.Context, actor audit.Actor, payer Principal, code secret.Text) (Enrolment, error) {
	has, err := d.HasAuthenticator(ctx, payer.ID)
	if has {
		err = d.useCode(ctx, payer.ID, code)
	}
	if err := cmp.Or(audit.Record(ctx, d.DB, actor, "authenticator.begin", payer.ID, err), err); err != nil {
		return Enrolment{}, err
	}
	key, err := totp.Generate(totp.GenerateOpts{Issuer: "Tallyline", AccountName: payer.Username})
	if err != nil {
		return Enrolment{}, err
	}
	enrolment := Enrolment{Secret: secret.Text(key.Secret()), URL: secret.Text(key.URL())}
	// The last condition refuses a caller who gave no code, if an enrolment was finished meanwhile.
	stored, err := d.DB.Exec(ctx, `
		INSERT INTO authenticators AS a (id, sealed_pending_secret) VALUES ($1, $2)
		ON CONFLICT (id) DO UPDATE SET sealed_pending_secret = $2 WHERE $3 OR a.sealed_secret IS NULL`,
		payer.ID, d.Keys.Seal(enrolment.Secret, string(payer.ID)), has)
	if err == nil && stored.RowsAffected() == 0 {
		err = errWrongCode
	}
	return enrolment, err
}

// FinishEnrolment makes the new secret count, and returns new recovery codes, each good once.
func (d *Directory) FinishEnrolment(ctx context.Context, payer audit.Actor, code secret.Text) ([]secret.Text, error) {
	codes, digests := make([]secret.Text, recoveryCodes), make([][]byte, recoveryCodes)
	for i := range codes {
		text := rand.Text()
		codes[i] = secret.Text(text[:5] + "-" + text[5:10] + "-" + text[10:15] + "-" + text[15:20])
		digests[i] = normalizeCode(codes[i]).Digest()
	}
	// Its own count: a right code here must not clear the failures against the authenticator in use.
	err := d.guess(ctx, enrolmentSubject(payer.ID), errWrongCode, func(tx pgx.Tx) (bool, error) {
		step, key, err := d.matchingStep(ctx, tx, `SELECT sealed_pending_secret, 0 FROM authenticators WHERE id = $1 FOR UPDATE`, payer.ID, code)
		if step == 0 {
			return false, err
		}
		_, err = tx.Exec(ctx, `
			UPDATE authenticators SET sealed_secret = $4, sealed_pending_secret = NULL, last_step = $2, recovery_digests = $3,
				enrolled_at = coalesce(enrolled_at, now())
			WHERE id = $1`, payer.ID, step, digests, d.Keys.Seal(key, string(payer.ID)))
		return true, err
	})
	return codes, cmp.Or(audit.Record(ctx, d.DB, payer, "authenticator.enrol", payer.ID, err), err)
}

// RemoveAuthenticator is for a payer who has lost both it and the recovery codes.
func (d *Directory) RemoveAuthenticator(ctx context.Context, actor audit.Actor, payer id.Principal) (Principal, error) {
	return d.change(ctx, actor, "remove_authenticator", `
		WITH removed AS (DELETE FROM authenticators WHERE id = $1)
		UPDATE principals SET secret_version = secret_version + 1 WHERE id = $1 AND kind = 'payer'`, payer)
}

func (d *Directory) useCode(ctx context.Context, payer id.Principal, code secret.Text) error {
	return d.guess(ctx, codeSubject(payer), errWrongCode, func(tx pgx.Tx) (bool, error) {
		step, _, err := d.matchingStep(ctx, tx, `SELECT sealed_secret, last_step FROM authenticators WHERE id = $1 FOR UPDATE`, payer, code)
		if err != nil {
			return false, err
		}
		used, err := tx.Exec(ctx, `
			UPDATE authenticators SET last_step = greatest(last_step, $2), recovery_digests = array_remove(recovery_digests, $3)
			WHERE id = $1 AND ($2 > 0 OR $3 = ANY(recovery_digests))`, payer, step, normalizeCode(code).Digest())
		return used.RowsAffected() == 1, err
	})
}

// matchingStep returns the unused time step, one either side of now, that code belongs to, or 0; and the secret.
// query reads the secret and the last step used.
func (d *Directory) matchingStep(ctx context.Context, tx pgx.Tx, query string, payer id.Principal, code secret.Text) (int64, secret.Text, error) {
	var sealed secret.Sealed
	var lastStep int64
	if err := tx.QueryRow(ctx, query, payer).Scan(&sealed, &lastStep); errors.Is(err, pgx.ErrNoRows) || (err == nil && sealed == nil) {
		return 0, "", nil
	} else if err != nil {
		return 0, "", err
	}
	key, err := d.Keys.Open(sealed, string(payer))
	if err != nil {
		return 0, "", err
	}
	now := time.Now().Unix() / totpPeriod
	for step := max(now-1, lastStep+1); step <= now+1; step++ {
		if hotp.Validate(string(normalizeCode(code)), uint64(step), string(key)) { //nolint:gosec // It is positive.
			return step, key, nil
		}
	}
	return 0, "", nil
}

// normalizeCode forgives the spaces, hyphens and lower case in which people type codes.
func normalizeCode(code secret.Text) secret.Text {
	return secret.Text(strings.ToUpper(strings.NewReplacer(" ", "", "-", "").Replace(string(code))))
}
