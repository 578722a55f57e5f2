package harness

import (
	"log/slog"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
)

// Temporal connects to the sandbox's Temporal server.
func (s *Sandbox) Temporal() (client.Client, error) {
	return client.Dial(client.Options{
		HostPort: s.TemporalAddress, Namespace: s.TemporalNamespace, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
		// As in the product, so that the benchmark's baselines have the same advantage.
		ConnectionOptions: client.ConnectionOptions{GrpcCompression: &client.GrpcCompressionNone{}},
	})
}
