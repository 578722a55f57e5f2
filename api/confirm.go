package api

import (
	"bytes"
	"net/http"
	"path"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/api/console"
	"github.com/tallyline/tallyline/api/pages"
	"github.com/tallyline/tallyline/api/rest"
	"github.com/tallyline/tallyline/api/services"
)

// heldBytes is how much of a download shares one barrier.
const heldBytes = 256 << 10

// confirmAnswers holds every answer back until a second centre has all that it was made from. It stands before all
// routes, so that none can forget to.
func confirmAnswers(all services.Services) gin.HandlerFunc {
	refusePayer, refuseOperator := pages.NoQuorum(all), console.NoQuorum(all)
	refuse := func(c *gin.Context) {
		c.Abort()
		clear(c.Writer.Header())
		c.Header("Retry-After", "1")
		switch site, _, _ := strings.Cut(strings.TrimPrefix(c.Request.URL.Path, "/"), "/"); site {
		case "pay":
			refusePayer(c)
		case "console":
			refuseOperator(c)
		default:
			rest.NoQuorum(c)
		}
	}
	return func(c *gin.Context) {
		if !all.Quorum.Required() || readsNoData(c.FullPath()) {
			return
		}
		if all.Quorum.Lost() {
			refuse(c)
			return
		}
		// A route may put a context of its own on the request, which ends with it.
		ctx, reading := c.Request.Context(), all.Quorum.Begin()
		held := &heldAnswer{ResponseWriter: c.Writer, confirm: func() error { return reading.Confirm(ctx) }}
		c.Writer = held
		c.Next()
		c.Writer = held.ResponseWriter
		err := held.release()
		if err == nil {
			return
		}
		if ctx.Err() == nil {
			all.Log.WarnContext(ctx, "answer withheld", "route", c.FullPath(), "error", err)
		}
		if c.Writer.Written() {
			panic(http.ErrAbortHandler) // Half an answer must not look like a whole one.
		}
		refuse(c)
	}
}

func readsNoData(route string) bool {
	return route == rest.LivenessPath || route == rest.CentersPath || strings.HasPrefix(route, "/openapi") ||
		path.Ext(route) == ".css" || path.Ext(route) == ".js"
}

// heldAnswer sends nothing that has not been confirmed. gin keeps the status back by itself.
type heldAnswer struct {
	gin.ResponseWriter
	confirm func() error
	body    bytes.Buffer
	err     error
}

func (h *heldAnswer) Write(content []byte) (int, error) {
	if h.body.Len() >= heldBytes {
		h.err = h.release()
	}
	if h.err != nil {
		return 0, h.err
	}
	return h.body.Write(content)
}

func (h *heldAnswer) WriteString(text string) (int, error) { return h.Write([]byte(text)) }
func (h *heldAnswer) WriteHeaderNow()                      {}
func (h *heldAnswer) Flush()                               {}

// Unwrap lets handlers move the connection's deadlines.
func (h *heldAnswer) Unwrap() http.ResponseWriter { return h.ResponseWriter }

func (h *heldAnswer) release() error {
	if h.err != nil {
		return h.err
	}
	if h.Status() < http.StatusInternalServerError { // A failure claims nothing.
		if err := h.confirm(); err != nil {
			return err
		}
	}
	_, err := h.body.WriteTo(h.ResponseWriter)
	return err
}
