package auth

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

const (
	freeGuesses  = 5
	firstLockout = 30 * time.Second
	maxLockout   = 15 * time.Minute
)

// Login checks a password. An unknown username, a wrong password and a disabled caller look alike.
func (d *Directory) Login(ctx context.Context, actor audit.Actor, username string, password secret.Text) (Principal, error) {
	username = normalizeUsername(username)
	if !usernamePattern.MatchString(username) {
		username = ""
	}
	var principalID id.Principal
	var hash string
	var version int
	err := d.DB.QueryRow(ctx, `SELECT id, password_hash, secret_version FROM principals WHERE username = $1 AND NOT disabled`, username).
		Scan(&principalID, &hash, &version)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return Principal{}, err
	}
	select {
	case hashing <- struct{}{}:
	case <-ctx.Done():
		return Principal{}, ctx.Err()
	}
	err = d.guess(ctx, loginSubject(username), refusal.New(refusal.Unauthenticated, "password", "the username or the password is wrong"),
		func(pgx.Tx) (bool, error) { return passwordMatches(hash, password), nil })
	<-hashing
	if err == nil {
		actor.ID = principalID
	}
	if err := cmp.Or(audit.Record(ctx, d.DB, actor, "login", principalID, err), err); err != nil {
		return Principal{}, err
	}
	p, err := d.Get(ctx, principalID)
	p.SecretVersion = version // If the password has been replaced meanwhile, the token is dead too.
	return p, err
}

func loginSubject(username string) secret.Text {
	return secret.Text("login " + username)
}

func codeSubject(payer id.Principal) secret.Text {
	return secret.Text("code " + payer)
}

func enrolmentSubject(payer id.Principal) secret.Text {
	return secret.Text("enrolment " + payer)
}

// ForgetFailures removes the counts of wrong guesses at a caller's password and codes.
func (d *Directory) ForgetFailures(ctx context.Context, tx pgx.Tx, p Principal) error {
	subjects := [][]byte{d.Keys.Fingerprint(codeSubject(p.ID)), d.Keys.Fingerprint(enrolmentSubject(p.ID))}
	if p.Username != "" {
		subjects = append(subjects, d.Keys.Fingerprint(loginSubject(p.Username)))
	}
	_, err := tx.Exec(ctx, `DELETE FROM throttles WHERE subject = ANY($1)`, subjects)
	return err
}

// guess lets one guess at a subject run at a time, across processes, and none while it is locked.
// It returns wrong if the guess was.
func (d *Directory) guess(ctx context.Context, subject secret.Text, wrong error, right func(pgx.Tx) (bool, error)) error {
	// A caller that hangs up must not escape the count.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	key := d.Keys.Fingerprint(subject)
	var verdict error
	err := pgx.BeginFunc(ctx, d.DB, func(tx pgx.Tx) error {
		var failures int
		var wait time.Duration
		err := tx.QueryRow(ctx, `
			INSERT INTO throttles (subject) VALUES ($1) ON CONFLICT (subject) DO UPDATE SET subject = $1
			RETURNING failures, locked_until - clock_timestamp()`, key).Scan(&failures, &wait)
		if err != nil {
			return err
		}
		if failures >= freeGuesses && wait > 0 {
			verdict = refusal.TooSoon(wait, "too many wrong attempts")
			return nil
		}
		ok, err := right(tx)
		if err != nil {
			return err
		}
		if ok {
			_, err = tx.Exec(ctx, `DELETE FROM throttles WHERE subject = $1`, key)
			return err
		}
		verdict = wrong
		lockout := min(firstLockout<<min(max(failures+1-freeGuesses, 0), 10), maxLockout)
		_, err = tx.Exec(ctx, `UPDATE throttles SET failures = failures + 1, locked_until = now() + $2 WHERE subject = $1`, key, lockout)
		return err
	})
	return cmp.Or(err, verdict)
}
