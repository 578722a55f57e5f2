package main

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"

	"github.com/tallyline/tallyline/api"
)

func serveProfiles(ctx context.Context, address string, log *slog.Logger) {
	routes := http.NewServeMux()
	routes.HandleFunc("/debug/pprof/", pprof.Index)
	routes.HandleFunc("/debug/pprof/profile", pprof.Profile)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err == nil {
		err = api.Serve(ctx, listener, routes, log)
	}
	if err != nil {
		log.ErrorContext(ctx, "cannot serve profiles", "error", err)
	}
}
