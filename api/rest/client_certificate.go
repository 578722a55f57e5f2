package rest

import (
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/internal/refusal"
)

// RequireClientCertificate refuses a request under any of the path prefixes, unless its connection has a
// verified client certificate. The caller still needs its own credential.
func RequireClientCertificate(prefixes []string) gin.HandlerFunc {
	return func(c *gin.Context) {
		if state := c.Request.TLS; state != nil && len(state.VerifiedChains) > 0 {
			return
		}
		// This is the path that gin routes by, so no other spelling of it reaches a handler.
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(c.Request.URL.Path, prefix) }) {
			abort(c, problemOf(&refusal.Error{Code: refusal.Forbidden, Detail: "this route needs a TLS client certificate"}))
		}
	}
}
