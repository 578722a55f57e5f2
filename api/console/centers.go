package console

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/api/services"
)

func (s *console) showCenters(v *visit) error {
	return v.show("centers", s.Centers.Health(v.Ctx))
}

// NoQuorum returns the page in place of one that a second centre has not confirmed. No login can be checked then, so it
// shows only what the API tells anyone about the centres.
func NoQuorum(all services.Services) gin.HandlerFunc {
	s := &console{Services: all, Path: root, ContentPolicy: contentPolicy}
	return s.serve(services.RequestTimeout, func(v *visit) error {
		v.status, v.Problem = http.StatusServiceUnavailable, "No second centre has confirmed this page. Load it again in a moment."
		if v.Request.Method == http.MethodPost {
			v.Problem = describe(nil, true)
		}
		return s.showCenters(v)
	})
}
