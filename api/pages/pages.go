// Package pages is what a payer sees in a browser: login, checkout, linking and the second factor.
// The pages are rendered on the server, and run no script.
package pages

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/api/services"
	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

const (
	// CallbackPath is where banks send the payer back to.
	CallbackPath = "/pay/link-callback"

	homePath     = "/pay/accounts"
	loginPath    = "/pay/login"
	maxFormBytes = 8 << 10
	// form-action is left out, because browsers apply it to the redirect to a bank as well.
	contentPolicy = "default-src 'none'; style-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
)

//go:embed templates/*.html style.css
var files embed.FS

var templates = template.Must(template.ParseFS(files, "templates/*.html"))

type site struct {
	services.Services
	crossOrigin *http.CrossOriginProtection
}

// Mount adds the pages to router.
func Mount(router *gin.Engine, all services.Services) {
	s := &site{Services: all, crossOrigin: http.NewCrossOriginProtection()}
	router.StaticFileFS("/pay/style.css", "style.css", http.FS(files))
	router.GET(loginPath, s.open(s.showLogin))
	router.POST(loginPath, s.open(s.login))
	router.GET(CallbackPath, s.open(s.finishLinking))

	router.POST("/pay/logout", s.private(s.logout))
	router.GET("/pay/checkout/:id", s.private(s.showCheckout))
	router.POST("/pay/checkout/:id/approve", s.private(s.approve))
	router.POST("/pay/checkout/:id/decline", s.private(s.decline))
	router.GET(homePath, s.private(s.showAccounts))
	router.POST("/pay/links", s.private(s.startLinking))
	router.POST("/pay/links/:id/revoke", s.private(s.revokeLink))
	router.POST("/pay/mandates/:id/revoke", s.private(s.revokeMandate))
	router.POST("/pay/authenticator", s.private(s.beginEnrolment))
	router.POST("/pay/authenticator/confirm", s.private(s.finishEnrolment))
}

// visit is one request for a page. Templates see it as their dot.
type visit struct {
	*gin.Context
	ctx   context.Context
	actor audit.Actor
	texts texts

	Payer    auth.Principal
	Language string
	// Notice is a message to show above the page.
	Notice string
}

// T returns a text in the visitor's language.
func (v *visit) T(key any) string {
	return v.texts.get(key)
}

// Next is the page to go on to. It is always one of ours.
func (v *visit) Next() string {
	next := v.Request.FormValue("next")
	if parsed, err := url.Parse(next); err != nil || parsed.Path != next || !strings.HasPrefix(next, "/pay/") || strings.Contains(next, "..") {
		return homePath
	}
	return next
}

func (v *visit) field(name string) string {
	return v.Request.PostFormValue(name)
}

func (v *visit) seeOther(target string) error {
	v.Redirect(http.StatusSeeOther, target)
	return nil
}

// show renders into a buffer first, so that a template that fails sends no half page.
func show[Data any](v *visit, status int, name string, data Data) error {
	var page bytes.Buffer
	err := templates.ExecuteTemplate(&page, name, struct {
		*visit
		Page Data
	}{v, data})
	if err == nil {
		v.Data(status, "text/html; charset=utf-8", page.Bytes())
	}
	return err
}

// open is a page that needs no login.
func (s *site) open(handle func(*visit) error) gin.HandlerFunc {
	return s.serve(func(v *visit) error {
		if err := s.Gate.AdmitStranger(v.actor.Address); err != nil {
			return err
		}
		return handle(v)
	})
}

// private is a page for a payer who is logged in.
func (s *site) private(handle func(*visit) error) gin.HandlerFunc {
	return s.serve(func(v *visit) error {
		err := s.recognize(v)
		if refusal.Is(err, refusal.Unauthenticated) {
			next := v.Next()
			if v.Request.Method == http.MethodGet {
				next = v.Request.URL.Path
			}
			return v.seeOther(loginPath + "?next=" + url.QueryEscape(next))
		}
		if err != nil {
			return err
		}
		return handle(v)
	})
}

func (s *site) recognize(v *visit) error {
	session, _ := v.Cookie(sessionCookie)
	payer, err := s.Gate.Admit(v.ctx, secret.Text(session), auth.ForPages, auth.Only(auth.Payer))
	if err == nil {
		v.Payer, v.actor.ID = payer, payer.ID
	}
	return err
}

func (s *site) serve(handle func(*visit) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		ctx, cancel := context.WithTimeout(c.Request.Context(), services.RequestTimeout)
		defer cancel()
		c.Header("Content-Security-Policy", contentPolicy)
		c.Header("Cache-Control", "no-store")
		c.Header("Referrer-Policy", "same-origin")
		c.Header("X-Content-Type-Options", "nosniff")
		v := &visit{Context: c, ctx: ctx, actor: audit.Actor{Address: c.ClientIP()}}
		v.Language, v.texts = s.language(c)

		err := s.screen(c)
		if err == nil {
			err = handle(v)
		}
		if err != nil {
			s.Gate.Note(ctx, v.actor, c.Request.Method+" "+c.FullPath(), err)
			if show(v, s.explain(v, err), "error", struct{}{}) != nil {
				c.Status(http.StatusInternalServerError)
			}
		}
	}
}

// screen refuses a form that another site sent, and text that the database could not hold.
func (s *site) screen(c *gin.Context) error {
	if s.crossOrigin.Check(c.Request) != nil {
		return refusal.New(refusal.Forbidden, "Origin", "the form came from another site")
	}
	c.Request.Body = http.MaxBytesReader(c.Writer, c.Request.Body, maxFormBytes)
	if c.Request.ParseForm() != nil {
		return refusal.New(refusal.MalformedRequest, "body", "the form cannot be read")
	}
	all := c.Request.URL.Path
	for _, values := range c.Request.Form {
		all += " " + strings.Join(values, " ")
	}
	if !utf8.ValidString(all) || strings.ContainsRune(all, 0) {
		return refusal.New(refusal.MalformedRequest, "body", "the form is not text")
	}
	return nil
}

// explain sets the visit's notice for an error, and returns the HTTP status that goes with it.
func (s *site) explain(v *visit, err error) int {
	refused, ok := errors.AsType[*refusal.Error](err)
	if !ok {
		s.Log.ErrorContext(v.ctx, "page failed", "route", v.FullPath(), "error", err)
		v.Notice = v.T("trouble")
		return http.StatusServiceUnavailable
	}
	v.Notice = v.T(refused.Code)
	if refused.RetryAfter > 0 {
		v.Header("Retry-After", services.Seconds(refused.RetryAfter))
	}
	return services.StatusOf(refused.Code)
}
