// Package pages is what a payer sees in a browser: login, checkout, linking and the second factor.
// The pages are rendered on the server, and run no script.
package pages

import (
	"embed"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/api/services"
	"github.com/tallyline/tallyline/api/web"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/refusal"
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
	web.Site
}

// Mount adds the pages to router.
func Mount(router *gin.Engine, all services.Services) {
	s := &site{web.Site{
		Services: all, Path: "/pay", ContentPolicy: contentPolicy, Cookie: "tallyline_payer", Audience: auth.ForPages, Kinds: []auth.Kind{auth.Payer},
	}}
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
	*web.Visit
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

func show[Data any](v *visit, status int, name string, data Data) error {
	return v.Show(templates, status, name, struct {
		*visit
		Page Data
	}{v, data})
}

// open is a page that needs no login.
func (s *site) open(handle func(*visit) error) gin.HandlerFunc {
	return s.serve(func(v *visit) error {
		if err := s.Gate.AdmitStranger(v.Actor.Address); err != nil {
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
			return v.SeeOther(loginPath + "?next=" + url.QueryEscape(next))
		}
		if err != nil {
			return err
		}
		return handle(v)
	})
}

func (s *site) recognize(v *visit) error {
	payer, err := s.Gate.Admit(v.Ctx, s.Session(v.Visit), auth.ForPages, auth.Only(auth.Payer))
	if err == nil {
		v.Payer, v.Actor.ID = payer, payer.ID
	}
	return err
}

func (s *site) serve(handle func(*visit) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		begun, end := s.Begin(c, services.RequestTimeout)
		defer end()
		v := &visit{Visit: begun}
		v.Language, v.texts = s.language(begun)

		err := v.Screen(maxFormBytes)
		if err == nil {
			err = handle(v)
		}
		if err != nil {
			s.Note(begun, err)
			if show(v, s.explain(v, err), "error", struct{}{}) != nil {
				c.Status(http.StatusInternalServerError)
			}
		}
	}
}

// explain sets the visit's notice for an error, and returns the HTTP status that goes with it.
func (s *site) explain(v *visit, err error) int {
	refused, status := s.Translate(v.Visit, err)
	if v.Notice = v.T("trouble"); refused != nil {
		v.Notice = v.T(refused.Code)
	}
	return status
}
