package auth

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

const principalColumns = `id, kind, name, coalesce(role, ''), coalesce(platform_id, ''), coalesce(username, ''),
	coalesce(requests_per_second, 0), disabled, erased, created_at, secret_version`

// Directory stores callers. Nothing is cached, so every change holds from the next request on.
type Directory struct {
	DB   *pgxpool.Pool
	Keys *secret.Keyring
	// Issuer is this deployment's name in its tokens.
	Issuer        string
	TokenLifetime time.Duration
	// AuthenticatorDelay is how long a first authenticator is no step-up: a stolen password could have enrolled it.
	AuthenticatorDelay time.Duration

	byID  database.Lookup[id.Principal, Principal]
	byKey database.Lookup[hexDigest, keyHolder]
}

type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

func onePrincipal(ctx context.Context, db querier, sql string, args ...any) (Principal, error) {
	rows, _ := db.Query(ctx, sql, args...)
	p, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[Principal])
	if errors.Is(err, pgx.ErrNoRows) {
		return p, errNoCaller
	}
	return p, err
}

// Get returns a caller of any kind.
func (d *Directory) Get(ctx context.Context, principalID id.Principal) (Principal, error) {
	return existing(d.byID.Get(ctx, principalID, func(ctx context.Context, ids []id.Principal) (map[id.Principal]Principal, error) {
		rows, _ := d.DB.Query(ctx, `SELECT `+principalColumns+` FROM principals WHERE id = ANY($1)`, ids)
		return database.ByKey(rows, pgx.RowToStructByPos[Principal], func(p Principal) id.Principal { return p.ID })
	}))
}

type hexDigest string

type keyHolder struct {
	Digest hexDigest
	Principal
}

// withKey returns the holder of an API key.
func (d *Directory) withKey(ctx context.Context, key secret.Text) (Principal, error) {
	holder, err := d.byKey.Get(ctx, hexDigest(hex.EncodeToString(key.Digest())), func(ctx context.Context, digests []hexDigest) (map[hexDigest]keyHolder, error) {
		rows, _ := d.DB.Query(ctx, `SELECT digest, `+principalColumns+` FROM unnest($1::text[]) digest JOIN principals ON api_key_digest = decode(digest, 'hex')`, digests)
		return database.ByKey(rows, pgx.RowToStructByPos[keyHolder], func(h keyHolder) hexDigest { return h.Digest })
	})
	return existing(holder.Principal, err)
}

var errNoCaller = refusal.New(refusal.NotFound, "id", "there is no such caller")

func existing(p Principal, err error) (Principal, error) {
	if err == nil && p.ID == "" {
		err = errNoCaller
	}
	return p, err
}

// Require returns an enabled caller of one kind, or a refusal that names field.
func (d *Directory) Require(ctx context.Context, kind Kind, principalID id.Principal, field string) (Principal, error) {
	p, err := d.Get(ctx, principalID)
	if refusal.Is(err, refusal.NotFound) || (err == nil && (p.Kind != kind || p.Disabled)) {
		return Principal{}, refusal.New(refusal.NotFound, field, "there is no such %s", kind)
	}
	return p, err
}

// List returns callers of one kind, oldest first. If platform is set, only its own.
func (d *Directory) List(ctx context.Context, kind Kind, platform id.Principal, request page.Request) (page.List[Principal], error) {
	column, value := "kind", string(kind)
	if platform != "" {
		column, value = "platform_id", string(platform)
	}
	rows, _ := d.DB.Query(ctx, `SELECT `+principalColumns+` FROM principals
		WHERE (`+column+`, id) > ($1, $2) AND `+column+` <= $1 ORDER BY `+column+`, id LIMIT $3`, value, request.Cursor, request.Limit+1)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Principal])
	return page.Cut(found, request.Limit, func(p Principal) string { return string(p.ID) }), err
}

// storedSecret is a new secret, and what the database keeps of it.
type storedSecret struct {
	Credentials
	passwordHash *string
	keyDigest    []byte
}

func newSecret(kind Kind, password secret.Text) (storedSecret, error) {
	var s storedSecret
	switch length := utf8.RuneCountInString(string(password)); {
	case kind.HasKey() && password != "":
		return s, refusal.Invalid("password", "a %s has an API key instead", kind)
	case kind.HasKey():
		s.APIKey = secret.New(keyPrefixes[kind])
		s.keyDigest = s.APIKey.Digest()
		return s, nil
	case password == "":
		s.Password = secret.New("")
	case length < 8 || length > 256:
		return s, refusal.Invalid("password", "must have 8 to 256 characters")
	}
	hashing <- struct{}{}
	defer func() { <-hashing }()
	s.passwordHash = new(hashPassword(cmp.Or(password, s.Password)))
	return s, nil
}

// change runs a statement that returns one caller, and records it in the same transaction.
func (d *Directory) change(ctx context.Context, actor audit.Actor, verb, sql string, args ...any) (p Principal, err error) {
	err = pgx.BeginFunc(ctx, d.DB, func(tx pgx.Tx) error {
		if p, err = onePrincipal(ctx, tx, sql+` RETURNING `+principalColumns, args...); err != nil {
			return err
		}
		return audit.Record(ctx, tx, actor, audit.Action(string(p.Kind)+"."+verb), p.ID, nil)
	})
	if database.Violates(err, "principals_erased_for_good") {
		err = refusal.New(refusal.WrongStatus, "id", "the payer was erased; create a new one")
	}
	return p, err
}

// Create adds a caller.
func (d *Directory) Create(ctx context.Context, actor audit.Actor, kind Kind, profile Profile) (Credentials, error) {
	if err := profile.validate(kind); err != nil {
		return Credentials{}, err
	}
	if profile.Platform != "" {
		if _, err := d.Require(ctx, Platform, profile.Platform, "platform_id"); err != nil {
			return Credentials{}, err
		}
	}
	s, err := newSecret(kind, profile.Password)
	if err != nil {
		return Credentials{}, err
	}
	principalID, username := id.NewPrincipal(idPrefixes[kind]), ""
	if !kind.HasKey() {
		username = cmp.Or(normalizeUsername(profile.Username), string(principalID))
	}
	s.Principal, err = d.change(ctx, actor, "create", `
		INSERT INTO principals (id, kind, name, role, platform_id, username, requests_per_second, password_hash, api_key_digest)
		VALUES ($1, $2, $3, nullif($4, ''), nullif($5, ''), nullif($6, ''), nullif($7, 0), $8, $9)`,
		principalID, kind, profile.Name, profile.Role, profile.Platform, username, profile.RequestsPerSecond, s.passwordHash, s.keyDigest)
	if database.Violates(err, "principals_username_once") {
		err = refusal.New(refusal.AlreadyExists, "username", "is taken")
	}
	return s.Credentials, err
}

// ReplaceSecret gives a caller a new key or password, and ends its tokens. An empty password is chosen for it.
func (d *Directory) ReplaceSecret(ctx context.Context, actor audit.Actor, p Principal, password secret.Text) (Credentials, error) {
	s, err := newSecret(p.Kind, password)
	if err != nil {
		return Credentials{}, err
	}
	s.Principal, err = d.change(ctx, actor, "replace_secret",
		`WITH unlocked AS (DELETE FROM throttles WHERE subject = $4)
		UPDATE principals SET password_hash = $2, api_key_digest = $3, secret_version = secret_version + 1 WHERE id = $1`,
		p.ID, s.passwordHash, s.keyDigest, d.Keys.Fingerprint(loginSubject(p.Username)))
	return s.Credentials, err
}

// SetDisabled shuts a caller out, or lets it in again. Tokens from before stay dead.
func (d *Directory) SetDisabled(ctx context.Context, actor audit.Actor, principalID id.Principal, disabled bool) (Principal, error) {
	return d.change(ctx, actor, map[bool]string{true: "disable", false: "enable"}[disabled],
		`UPDATE principals SET disabled = $2, secret_version = secret_version + $2::boolean::integer WHERE id = $1`, principalID, disabled)
}
