package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// garbageBytes is how much may pile up between two collections. Go's default, as much again as is live, would collect
// our small heap many times a second, and double the memory that a large message takes.
const garbageBytes = 64 << 20

// paceGarbageCollector runs until ctx ends, unless GOGC is set.
func paceGarbageCollector(ctx context.Context) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	for tick, percent := time.Tick(100*time.Millisecond), 0; os.Getenv("GOGC") == ""; {
		metrics.Read(live)
		scanned := max(live[0].Value.Uint64()+live[1].Value.Uint64(), 1)
		// Setting it stops the world, so it moves in steps.
		if wanted := 25 * int(min(max(4*garbageBytes/scanned, 1), 20)); wanted != percent { //nolint:gosec // At most 20.
			percent = wanted
			debug.SetGCPercent(percent)
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}
