// Package auth knows who the callers are, and recognises their credentials. Each kind of caller has
// its own, and none is accepted in another's place.
package auth

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

// Kind is a type of caller.
type Kind string

// The kinds of caller. A platform is the backend of the app that the payers use.
const (
	Merchant    Kind = "merchant"
	Payer       Kind = "payer"
	Participant Kind = "participant"
	Operator    Kind = "operator"
	Platform    Kind = "platform"
)

// Kinds lists every kind.
var Kinds = []Kind{Merchant, Payer, Participant, Operator, Platform}

var idPrefixes = map[Kind]string{Merchant: "mer", Payer: "usr", Participant: "par", Operator: "opr", Platform: "plt"}

// keyPrefixes has the kinds that are programs, and so have an API key. The others log in.
var keyPrefixes = map[Kind]string{Merchant: "tlm_", Platform: "tlp_"}

// HasKey reports whether callers of this kind use an API key, not a login.
func (k Kind) HasKey() bool {
	return keyPrefixes[k] != ""
}

// Role is what an operator may do. Each includes those before it.
type Role string

// The roles: a viewer reads, an operator also acts on money, an admin also manages callers.
const (
	RoleViewer   Role = "viewer"
	RoleOperator Role = "operator"
	RoleAdmin    Role = "admin"
)

var roles = []Role{RoleViewer, RoleOperator, RoleAdmin}

// Includes reports whether r may do all that other may.
func (r Role) Includes(other Role) bool {
	return slices.Index(roles, r) >= slices.Index(roles, other)
}

// Principal is a caller.
type Principal struct {
	ID                id.Principal `json:"id"`
	Kind              Kind         `json:"kind"`
	Name              string       `json:"name"`
	Role              Role         `json:"role,omitempty"`
	Platform          id.Principal `json:"platform_id,omitempty"`
	Username          string       `json:"username,omitempty"`
	RequestsPerSecond int          `json:"requests_per_second,omitempty" doc:"Absent where the server's default applies."`
	Disabled          bool         `json:"disabled"`
	Erased            bool         `json:"erased,omitempty" doc:"A payer whose personal data is gone. It stays disabled."`
	CreatedAt         time.Time    `json:"created_at"`
	SecretVersion     int          `json:"-"`
}

// Credentials are a caller with its new secret, which cannot be read again.
type Credentials struct {
	Principal
	APIKey   secret.Text `json:"api_key,omitempty"`
	Password secret.Text `json:"password,omitempty" doc:"Present if Tallyline chose it."`
}

// Profile describes a new caller.
type Profile struct {
	Name              string       `json:"name" minLength:"1" maxLength:"100" doc:"A merchant's is shown to payers. A payer's is sent to banks as the account holder's."`
	Username          string       `json:"username,omitempty" doc:"For those who log in. Case is ignored. The id by default."`
	Password          secret.Text  `json:"password,omitempty" doc:"8 to 256 characters. Tallyline chooses one by default."`
	Role              Role         `json:"role,omitempty" enum:"viewer,operator,admin" doc:"For operators."`
	Platform          id.Principal `json:"platform_id,omitempty" doc:"For payers: the platform that manages them and gets their events."`
	RequestsPerSecond int          `json:"requests_per_second,omitempty" minimum:"1" maximum:"1000000"`
}

var usernamePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._@+-]{0,253}$`)

func normalizeUsername(username string) string {
	return strings.ToLower(strings.TrimSpace(username))
}

func (p Profile) validate(kind Kind) error {
	switch {
	case strings.TrimSpace(p.Name) == "" || utf8.RuneCountInString(p.Name) > 100:
		return refusal.Invalid("name", "must have 1 to 100 characters")
	case kind == Operator && !slices.Contains(roles, p.Role):
		return refusal.Invalid("role", "must be viewer, operator or admin")
	case kind != Operator && p.Role != "":
		return refusal.Invalid("role", "only an operator has one")
	case kind != Payer && p.Platform != "":
		return refusal.Invalid("platform_id", "only a payer has one")
	case kind.HasKey() && p.Username != "":
		return refusal.Invalid("username", "a %s has an API key instead", kind)
	case !usernamePattern.MatchString(cmp.Or(normalizeUsername(p.Username), "default")):
		return refusal.Invalid("username", "may have letters, digits and . _ @ + - only")
	case p.RequestsPerSecond < 0 || p.RequestsPerSecond > 1_000_000:
		return refusal.Invalid("requests_per_second", "must be from 1 to 1,000,000")
	}
	return nil
}
