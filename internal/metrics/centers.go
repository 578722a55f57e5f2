package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/tallyline/tallyline/internal/centers"
)

// WatchCenters registers what this process sees of the database's copies. Both are zero for a database that waits for no standby.
func WatchCenters(ctx context.Context, registry prometheus.Registerer, monitor *centers.Monitor) {
	in := promauto.With(registry)
	in.NewGaugeFunc(prometheus.GaugeOpts{Name: "tallyline_quorum_lost", Help: "Whether no second centre confirms this process's commits."},
		func() float64 { return oneIf(monitor.Quorum.Lost()) })
	in.NewGaugeFunc(prometheus.GaugeOpts{Name: "tallyline_centers_astray", Help: "How many centres neither write nor follow the writer."},
		func() float64 {
			if !monitor.Quorum.Required() {
				return 0
			}
			return float64(len(monitor.Health(ctx).Astray()))
		})
}
