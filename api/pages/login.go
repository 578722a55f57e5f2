package pages

import (
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

const sessionCookie = "tallyline_payer"

// setCookie uses Lax, so that the cookie comes along when a bank or a shop sends the payer to us.
func (s *site) setCookie(c *gin.Context, name, value string, seconds int) {
	c.SetSameSite(http.SameSiteLaxMode)
	c.SetCookie(name, value, seconds, "/pay", "", strings.HasPrefix(s.PublicURL, "https:"), true)
}

func (s *site) showLogin(v *visit) error {
	return show(v, http.StatusOK, "login", "")
}

func (s *site) login(v *visit) error {
	payer, err := s.Directory.Login(v.ctx, v.actor, v.field("username"), secret.Text(v.field("password")))
	if err == nil && payer.Kind != auth.Payer {
		err = refusal.New(refusal.Unauthenticated, "username", "is not a payer's")
	}
	if err != nil {
		return show(v, s.explain(v, err), "login", v.field("username"))
	}
	session, err := s.Directory.Issue(payer, auth.ForPages)
	if err != nil {
		return err
	}
	s.setCookie(v.Context, sessionCookie, string(session.AccessToken), session.ExpiresIn)
	return v.seeOther(v.Next())
}

func (s *site) logout(v *visit) error {
	s.setCookie(v.Context, sessionCookie, "", -1)
	return v.seeOther(v.Next())
}
