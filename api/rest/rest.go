// Package rest is the JSON API. Its validation and its OpenAPI document come from one set of types.
package rest

import (
	"fmt"
	"net/http"
	"runtime/debug"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humagin"
	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/api/services"
	"github.com/tallyline/tallyline/internal/auth"
)

type server struct {
	services.Services
	api huma.API
}

// Mount adds the API's routes to router.
func Mount(router *gin.Engine, all services.Services) {
	huma.NewError = newProblem
	huma.ValidateStrictCasing = true

	config := huma.DefaultConfig("Tallyline", "1")
	config.Info.Description = "Moves money between bank accounts exactly once."
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	// A misspelt filter would otherwise return everything.
	config.RejectUnknownQueryParameters = true
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{}
	for _, kind := range auth.Kinds {
		description := map[bool]string{true: "An API key.", false: "A token from POST /v1/auth/login."}[kind.HasKey()]
		config.Components.SecuritySchemes[string(kind)] = &huma.SecurityScheme{Type: "http", Scheme: "bearer", Description: description}
	}

	s := &server{Services: all}
	router.Use(s.recoverPanic)
	router.NoRoute(func(c *gin.Context) { abort(c, newProblem(http.StatusNotFound, "there is no such route")) })
	router.NoMethod(func(c *gin.Context) {
		abort(c, newProblem(http.StatusMethodNotAllowed, "this route does not take this method"))
	})
	s.api = humagin.New(router, config)
	s.healthRoutes()
	s.moneyRoutes()
	s.balanceRoutes()
	s.termsRoutes()
	s.eventRoutes()
	s.bankRoutes()
	s.loginRoutes()
	s.callerRoutes()
	s.linkRoutes()
	s.mandateRoutes()
	s.gatewayRoute(router)
	s.interbankRoutes()
	s.participantRoutes()
	s.reconciliationRoutes()
	s.reviewRoutes()
	s.reportRoutes()
}

// recoverPanic stands in for gin's own, which would log the request's headers.
func (s *server) recoverPanic(c *gin.Context) {
	defer func() {
		if fault := recover(); fault == http.ErrAbortHandler { //nolint:errorlint // It is panicked with as it is.
			panic(fault)
		} else if fault != nil {
			abort(c, s.problemFor(c.Request.Context(), fmt.Errorf("panic: %v\n%s", fault, debug.Stack())))
		}
	}()
	c.Next()
}
