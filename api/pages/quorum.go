package pages

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/api/services"
	"github.com/tallyline/tallyline/api/web"
)

// NoQuorum returns the page in place of one that a second centre has not confirmed.
func NoQuorum(all services.Services) gin.HandlerFunc {
	s := &site{web.Site{Services: all, Path: "/pay", ContentPolicy: contentPolicy}}
	return s.serve(func(v *visit) error {
		v.Notice = v.T("trouble")
		return show(v, http.StatusServiceUnavailable, "error", struct{}{})
	})
}
