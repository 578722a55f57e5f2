// Package web is what the payer's pages and the console share: headers, cookies, logging in, and the
// care with which a browser's form is read.
package web

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/api/services"
	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

// Site is the pages under one path. Each site has its own session, which no other accepts.
type Site struct {
	services.Services
	Path          string
	ContentPolicy string
	// Cookie names the session's cookie, whose token is for Audience and for callers of Kinds.
	Cookie   string
	Audience auth.Audience
	Kinds    []auth.Kind
}

// Begin sets the headers that every page has. Call end once the visit is over.
func (s *Site) Begin(c *gin.Context, timeout time.Duration) (v *Visit, end func()) {
	ctx := c.Request.Context()
	if c.Request.Method == http.MethodPost {
		// A second click makes the browser hang up on the first, which must not be left half done.
		ctx = context.WithoutCancel(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	c.Header("Content-Security-Policy", s.ContentPolicy)
	c.Header("Cache-Control", "no-store")
	c.Header("Referrer-Policy", "same-origin")
	c.Header("X-Content-Type-Options", "nosniff")
	return &Visit{Context: c, Ctx: ctx, Actor: audit.Actor{Address: c.ClientIP()}}, cancel
}

// SetCookie uses Lax, so that the cookie comes along when a bank, a shop or a colleague's link leads to us.
func (s *Site) SetCookie(v *Visit, name, value string, seconds int) {
	v.SetSameSite(http.SameSiteLaxMode)
	v.SetCookie(name, value, seconds, s.Path, "", strings.HasPrefix(s.PublicURL, "https:"), true)
}

// Session returns the visitor's token, which may be empty.
func (s *Site) Session(v *Visit) secret.Text {
	session, _ := v.Cookie(s.Cookie)
	return secret.Text(session)
}

// LogIn checks the form's username and password, and starts a session.
func (s *Site) LogIn(v *Visit) error {
	caller, err := s.Directory.Login(v.Ctx, v.Actor, v.Field("username"), secret.Text(v.Field("password")))
	if err != nil {
		return err
	}
	if !slices.Contains(s.Kinds, caller.Kind) {
		return refusal.New(refusal.Unauthenticated, "username", "is not for these pages")
	}
	session, err := s.Directory.Issue(caller, s.Audience)
	if err == nil {
		s.SetCookie(v, s.Cookie, string(session.AccessToken), session.ExpiresIn)
	}
	return err
}

// Note records err in the audit log, if it denied the visitor access.
func (s *Site) Note(v *Visit, err error) {
	s.Gate.Note(v.Ctx, v.Actor, v.Request.Method+" "+v.FullPath(), err)
}

// Translate returns the refusal in err and its HTTP status. Any other error is logged, and gives no refusal.
func (s *Site) Translate(v *Visit, err error) (*refusal.Error, int) {
	refused, ok := errors.AsType[*refusal.Error](err)
	if !ok {
		if v.Request.Context().Err() == nil {
			s.Log.ErrorContext(v.Ctx, "page failed", "route", v.FullPath(), "error", err)
		}
		return nil, http.StatusServiceUnavailable
	}
	if refused.RetryAfter > 0 {
		v.Header("Retry-After", services.Seconds(refused.RetryAfter))
	}
	return refused, services.StatusOf(refused.Code)
}
