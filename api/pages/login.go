package pages

import "net/http"

func (s *site) showLogin(v *visit) error {
	return show(v, http.StatusOK, "login", "")
}

func (s *site) login(v *visit) error {
	if err := s.LogIn(v.Visit); err != nil {
		return show(v, s.explain(v, err), "login", v.Field("username"))
	}
	return v.SeeOther(v.Next())
}

func (s *site) logout(v *visit) error {
	s.SetCookie(v.Visit, s.Cookie, "", -1)
	return v.SeeOther(v.Next())
}
