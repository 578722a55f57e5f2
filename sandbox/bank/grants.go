package bank

import (
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"
)

// Grant is a payer's consent, and its present tokens. Each token starts with the grant's id.
type Grant struct {
	ID        string    `json:"consent_id"`
	Holder    string    `json:"holder"`
	Accounts  []string  `json:"accounts"`
	Scopes    []string  `json:"scopes"`
	ExpiresAt time.Time `json:"expires_at"`
	Revoked   bool      `json:"revoked"`

	// AccessTokens maps each to its expiry.
	AccessTokens map[string]time.Time `json:"access_tokens"`
	RefreshToken string               `json:"refresh_token"`
	// PreviousRefreshToken works until its successor's access token is used, in case our reply was lost.
	// After that, presenting it revokes the grant, as a strict bank does on a sign of theft.
	PreviousRefreshToken string `json:"previous_refresh_token"`
	Refreshes            int    `json:"refreshes"`
}

func (g Grant) live() bool {
	return g.ID != "" && !g.Revoked && time.Now().Before(g.ExpiresAt)
}

// rotate returns the grant with new tokens, and the new access token.
func (g Grant) rotate(lifetime time.Duration) (Grant, string) {
	access := g.ID + ".at." + rand.Text()
	tokens := map[string]time.Time{access: time.Now().Add(lifetime)}
	for token, expiry := range g.AccessTokens {
		if time.Now().Before(expiry) {
			tokens[token] = expiry
		}
	}
	g.AccessTokens, g.RefreshToken = tokens, g.ID+".rt."+rand.Text()
	return g, access
}

// grants is a bank's durable store of them.
type grants struct {
	mu      sync.Mutex
	journal *journal[Grant]
	byID    map[string]Grant
}

func openGrants(path string) (g *grants, err error) {
	g = &grants{byID: map[string]Grant{}}
	g.journal, err = openJournal(path, func(grant Grant) { g.byID[grant.ID] = grant })
	return g, err
}

// update passes change the grant that a token or id belongs to, or the zero value, and stores it if change returns true.
func (g *grants) update(token string, change func(*Grant) bool) (Grant, error) {
	grantID, _, _ := strings.Cut(token, ".")
	g.mu.Lock()
	defer g.mu.Unlock()
	grant := g.byID[grantID]
	if !change(&grant) || grant.ID == "" {
		return grant, nil
	}
	g.byID[grant.ID] = grant
	if err := g.journal.append(grant); err != nil {
		return grant, err
	}
	return grant, g.journal.file.Sync()
}

// use returns the grant of a good access token.
func (g *grants) use(token string) (Grant, bool) {
	good := false
	grant, err := g.update(token, func(grant *Grant) bool {
		expiry := grant.AccessTokens[token]
		good = grant.live() && time.Now().Before(expiry)
		if !good || grant.PreviousRefreshToken == "" {
			return false
		}
		for _, other := range grant.AccessTokens {
			if other.After(expiry) {
				return false
			}
		}
		grant.PreviousRefreshToken = ""
		return true
	})
	return grant, good && err == nil
}

// permits reports whether an access token allows scope on an account.
func (g *grants) permits(token, scope string, account Account) bool {
	grant, good := g.use(token)
	return good && slices.Contains(grant.Scopes, scope) && slices.Contains(grant.Accounts, account.Name)
}

func (g *grants) all() []Grant {
	g.mu.Lock()
	defer g.mu.Unlock()
	list := make([]Grant, 0, len(g.byID))
	for _, grant := range g.byID {
		list = append(list, grant)
	}
	return list
}
