package rest

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
)

const readyTimeout = 2 * time.Second

// Liveness is the answer of a process that runs.
type Liveness struct {
	Status string `json:"status" enum:"ok"`
}

// Readiness is the answer of a process that can record requests.
type Readiness struct {
	Temporal bool `json:"temporal" doc:"False while requests are recorded, but wait for Temporal to run them."`
}

func (s *server) healthRoutes() {
	route(s, anyone, get("/healthz", "Check liveness"),
		func(context.Context, call, *none) (*reply[Liveness], error) {
			return answer(Liveness{Status: "ok"}, nil)
		})

	route(s, anyone, huma.Operation{
		Method: http.MethodGet, Path: "/readyz", Summary: "Check readiness",
		Description: "503 while the database is out of reach.",
	}, func(ctx context.Context, _ call, _ *none) (*reply[Readiness], error) {
		ctx, cancel := context.WithTimeout(ctx, readyTimeout)
		defer cancel()
		working := s.WorkerStarted == nil || s.WorkerStarted()
		return answer(Readiness{Temporal: s.Launcher.Connected() && working}, s.DB.Ping(ctx))
	})
}
