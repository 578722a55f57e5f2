// Package api is the product's HTTP server.
package api

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/api/console"
	"github.com/tallyline/tallyline/api/pages"
	"github.com/tallyline/tallyline/api/rest"
	"github.com/tallyline/tallyline/api/services"
)

const drainTimeout = 10 * time.Second

// Router returns every route. It believes X-Forwarded-For only from the given proxies: by default, gin would from anyone.
// Requests under the certified path prefixes need a client certificate.
func Router(all services.Services, trustedProxies []string, certifiedPaths ...string) (*gin.Engine, error) {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.Use(observe(all.Answered))
	router.RemoteIPHeaders = []string{"X-Forwarded-For"}
	router.HandleMethodNotAllowed = true
	router.RedirectTrailingSlash = false
	if len(certifiedPaths) > 0 {
		router.Use(rest.RequireClientCertificate(certifiedPaths))
	}
	router.Use(confirmAnswers(all))
	rest.Mount(router, all)
	pages.Mount(router, all)
	console.Mount(router, all)
	for _, prefix := range certifiedPaths {
		// A misspelt prefix would otherwise guard nothing, unnoticed.
		guards := func(route gin.RouteInfo) bool { return strings.HasPrefix(route.Path, prefix) }
		if strings.Contains(prefix, ":") || !slices.ContainsFunc(router.Routes(), guards) {
			return nil, fmt.Errorf("client certificates are required under %q, but no route begins with that", prefix)
		}
	}
	return router, router.SetTrustedProxies(trustedProxies)
}

// Serve answers on listener until ctx ends, then lets the requests in hand finish.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       15 * time.Second,
		WriteTimeout:      30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(drain); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
