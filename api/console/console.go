// Package console is where operators find and fix things, and participants follow their own transfers.
// Its pages are rendered on the server, by the same services as the JSON API.
package console

import (
	"embed"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/api/services"
	"github.com/tallyline/tallyline/api/web"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/digest"
)

const (
	root          = "/console"
	contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

//go:embed templates/*.html console.css console.js
var files embed.FS

// Who may use a route. They match the JSON API's.
var (
	viewers      = auth.Operators(auth.RoleViewer)
	operators    = auth.Operators(auth.RoleOperator)
	admins       = auth.Operators(auth.RoleAdmin)
	everyone     = auth.Operators(auth.RoleViewer, auth.Participant)
	participants = auth.Only(auth.Participant)
)

type console struct {
	web.Site
	routes *gin.RouterGroup
	digest digest.Digest
}

// Mount adds the console to router.
func Mount(router *gin.Engine, all services.Services) {
	s := &console{routes: router.Group(root), digest: digest.Digest{DB: all.DB}, Site: web.Site{
		Services: all, Path: root, ContentPolicy: contentPolicy, Cookie: "tallyline_console", Audience: auth.ForConsole, Kinds: everyone.Kinds,
	}}
	for _, name := range assets {
		s.routes.GET("/"+name, func(c *gin.Context) {
			c.Header("Cache-Control", "max-age=31536000, immutable") // Pages ask for it by its version.
			c.FileFromFS(name, http.FS(files))
		})
	}
	s.routes.GET("/", func(c *gin.Context) { c.Redirect(http.StatusSeeOther, root) })
	router.Use(s.noRoute)
	s.sessionRoutes()
	s.get("", everyone, s.showHome)
	s.get("/search", everyone, s.search)
	s.movementRoutes()
	s.webhookRoutes()
	s.reviewRoutes()
	s.reconciliationRoutes()
	s.ledgerRoutes()
	s.interbankRoutes()
	s.institutionRoutes()
	s.callerRoutes()
	s.get("/codes", everyone, showCodes)
	s.get("/centers", viewers, s.showCenters)
	s.get("/audit", viewers, s.listAudit)
}
