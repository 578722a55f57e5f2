package api

import (
	"time"

	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/logging"
	"github.com/tallyline/tallyline/internal/metrics"
)

// observe returns the middleware that times each answer, and has a request's log lines name the movement in its path.
func observe(answered func(metrics.Answer)) gin.HandlerFunc {
	return func(c *gin.Context) {
		began := time.Now()
		if subject := c.Param("id"); id.IsMovement(subject) {
			c.Request = c.Request.WithContext(logging.About(c.Request.Context(), id.Movement(subject)))
		}
		c.Next()
		// Only what the router knows becomes a label, or any client could make new ones.
		route := "unmatched"
		if path := c.FullPath(); path != "" {
			route = c.Request.Method + " " + path
		}
		answered(metrics.Answer{Route: route, Status: c.Writer.Status(), Took: time.Since(began)})
	}
}
