package rest

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/internal/centers"
)

const readyTimeout = 2 * time.Second

// These routes answer without the database's writer.
const (
	LivenessPath = "/healthz"
	CentersPath  = "/v1/health/centers"
)

// Liveness is the answer of a process that runs.
type Liveness struct {
	Status string `json:"status" enum:"ok"`
}

// Readiness is the answer of a process that can record requests.
type Readiness struct {
	Temporal bool `json:"temporal" doc:"False while requests are recorded, but wait for Temporal to run them."`
}

func (s *server) healthRoutes() {
	route(s, anyone, get(LivenessPath, "Check liveness"),
		func(context.Context, call, *none) (*reply[Liveness], error) {
			return answer(Liveness{Status: "ok"}, nil)
		})

	route(s, anyone, huma.Operation{
		Method: http.MethodGet, Path: "/readyz", Summary: "Check readiness",
		Description: "503 while the database is out of reach, or has no quorum.",
	}, func(ctx context.Context, _ call, _ *none) (*reply[Readiness], error) {
		ctx, cancel := context.WithTimeout(ctx, readyTimeout)
		defer cancel()
		working := s.WorkerStarted == nil || s.WorkerStarted()
		return answer(Readiness{Temporal: s.Launcher.Connected() && working}, s.DB.Ping(ctx))
	})

	// It takes no credential, because none can be checked when it is needed most.
	route(s, anyone, huma.Operation{
		Method: http.MethodGet, Path: CentersPath, Summary: "Check the centres",
		Description: "Each centre's role and lag, and whether commits reach a quorum. It answers 200 without a quorum too.",
	}, func(ctx context.Context, _ call, _ *none) (*reply[centers.Health], error) {
		return answer(s.Centers.Health(ctx), nil)
	})
}

// NoQuorum is the answer in place of one that a second centre has not confirmed.
func NoQuorum(c *gin.Context) {
	c.Header("Cache-Control", "no-store")
	abort(c, newProblem(http.StatusServiceUnavailable,
		"no second centre confirms the database's commits, so the request may or may not be recorded; send it again with the same Idempotency-Key"))
}
