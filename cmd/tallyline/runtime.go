package main

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"runtime/debug"

	"github.com/tallyline/tallyline/api"
)

// tuneGarbageCollector trades memory for time: the live heap is so small that Go's default would
// collect many times a second.
func tuneGarbageCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
}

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
