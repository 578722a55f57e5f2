package console

import (
	"crypto/subtle"
	"encoding/hex"
	"net/http"

	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

const loginPath = root + "/login"

func (s *console) sessionRoutes() {
	s.routes.GET("/login", s.serve(ordinary.time, showLogin))
	s.routes.POST("/login", s.serve(ordinary.time, s.orElse(s.login, showLogin)))
	s.post("/logout", everyone, s.logout, s.showHome)
	s.post("/zone", everyone, s.chooseZone, s.showHome)
}

func showLogin(v *visit) error {
	if v.status == http.StatusUnauthorized {
		v.Problem = "The username or the password is wrong." // Anything more exact would confirm one of them.
	}
	return v.show("login", local(v.Request.FormValue("next")))
}

func (s *console) login(v *visit) error {
	if err := v.Screen(ordinary.bytes); err != nil {
		return err
	}
	if err := s.Gate.AdmitStranger(v.Actor.Address); err != nil {
		return err
	}
	if err := s.LogIn(v.Visit); err != nil {
		return err
	}
	return v.SeeOther(local(v.Field("next")))
}

func (s *console) logout(v *visit) error {
	if err := s.Directory.Logout(v.Ctx, v.Actor, s.Session(v.Visit)); err != nil {
		return err
	}
	s.SetCookie(v.Visit, s.Cookie, "", -1)
	return v.SeeOther(loginPath)
}

// formToken guards browsers that send neither Origin nor Sec-Fetch-Site. Only a page of this session can know it.
func (s *console) formToken(session secret.Text) string {
	return hex.EncodeToString(s.Directory.Keys.Fingerprint("console form " + session))
}

func (v *visit) carriesToken() bool {
	return subtle.ConstantTimeCompare([]byte(v.Field("token")), []byte(v.Token)) == 1
}

func (s *console) chooseZone(v *visit) error {
	if zoneNamed(v.Field("zone")) == nil {
		return refusal.Invalid("time zone", "must be a name such as Asia/Seoul")
	}
	const year = 365 * 24 * 60 * 60
	s.SetCookie(v.Visit, zoneCookie, v.Field("zone"), year)
	return v.SeeOther(v.Address())
}
