package console

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/api/services"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/refusal"
)

type handler func(*visit) error

// limits bound a request.
type limits struct {
	bytes int64
	time  time.Duration
}

var (
	// An ordinary form has room for the items of the largest resolution.
	ordinary  = limits{128 << 10, services.RequestTimeout}
	uploading = limits{4 << 30, services.UploadTimeout}
)

func (s *console) get(path string, access auth.Access, handle handler) {
	s.routes.GET(path, s.private(access, ordinary, handle))
}

// post adds a form's action. If that is refused, form shows the page again, with the reason.
func (s *console) post(path string, access auth.Access, act, form handler) {
	s.routes.POST(path, s.private(access, ordinary, s.orElse(act, form)))
}

func (s *console) orElse(act, form handler) handler {
	return func(v *visit) error {
		err := act(v)
		if _, refused := errors.AsType[*refusal.Error](err); !refused {
			return err
		}
		s.explain(v, err)
		return form(v)
	}
}

// noRoute gives a wrong address under the console a page, where the JSON API would answer with a problem.
func (s *console) noRoute(c *gin.Context) {
	if c.FullPath() == "" && strings.HasPrefix(c.Request.URL.Path, root+"/") {
		s.private(everyone, ordinary, func(*visit) error { return refusal.New(refusal.NotFound, "", "there is no such page") })(c)
		c.Abort()
	}
}

// private needs a login. Every route but the login's goes through it, so none can forget the role or the form's token.
func (s *console) private(access auth.Access, within limits, handle handler) gin.HandlerFunc {
	return s.serve(within.time, func(v *visit) error {
		session, method := s.Session(v.Visit), v.Request.Method
		caller, err := s.Gate.Admit(v.Ctx, session, auth.ForConsole, access)
		v.Actor.ID = caller.ID
		if refusal.Is(err, refusal.Unauthenticated) {
			if session != "" || method != http.MethodGet {
				s.Note(v.Visit, err)
			}
			return v.SeeOther(loginPath + "?next=" + url.QueryEscape(v.Address()))
		}
		v.Caller, v.Token = caller, s.formToken(session)
		if err != nil {
			return err
		}
		if within == uploading {
			v.Request.Body = io.NopCloser(services.Upload(v.Writer, v.Request))
		}
		if err := v.Screen(within.bytes); err != nil {
			return err
		}
		if method == http.MethodPost && !v.carriesToken() {
			return refusal.New(refusal.Forbidden, "", "the form is not from this session; load the page again")
		}
		return handle(v)
	})
}

func (s *console) serve(timeout time.Duration, handle handler) gin.HandlerFunc {
	return func(c *gin.Context) {
		begun, end := s.Begin(c, timeout)
		defer end()
		v := newVisit(begun)
		if err := handle(v); err != nil {
			s.explain(v, err)
			page := struct{ Title, Why string }{capitalized(strings.ToLower(http.StatusText(v.status))), v.Problem}
			if v.Problem = ""; v.show("error", page) != nil {
				c.Status(http.StatusInternalServerError)
			}
		}
	}
}

// explain audits an error, and has the next page that is shown say why.
func (s *console) explain(v *visit, err error) {
	s.Note(v.Visit, err)
	var refused *refusal.Error
	refused, v.status = s.Translate(v.Visit, err)
	v.Problem = describe(refused, v.Request.Method == http.MethodPost)
}
