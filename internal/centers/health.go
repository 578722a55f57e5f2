// Package centers reports on the copies of the database. No decision about money reads it.
package centers

import "time"

// Name is a centre's name. Its standby gives the writer the same one, as Patroni's members do.
type Name string

// Role is what a centre's database does.
type Role string

// The roles.
const (
	Writer      Role = "WRITER"
	Standby     Role = "STANDBY"
	Unreachable Role = "UNREACHABLE"
)

// Standing says whether commits reach a second centre.
type Standing string

// The standings.
const (
	Held Standing = "HELD"
	Lost Standing = "LOST"
	// NotConfigured is for a database that waits for no standby.
	NotConfigured Standing = "NOT_CONFIGURED"
)

// Health is what one process sees. Anyone may read it, so it has no address and no server's error.
type Health struct {
	Center    Name      `json:"center,omitempty" doc:"The centre of the process that answers."`
	Quorum    Standing  `json:"quorum" enum:"HELD,LOST,NOT_CONFIGURED" doc:"Whether this process's commits reach a second centre."`
	Centers   []Center  `json:"centers"`
	CheckedAt time.Time `json:"checked_at"`
}

// Center is one copy of the database.
type Center struct {
	Name        Name   `json:"name"`
	Role        Role   `json:"role" enum:"WRITER,STANDBY,UNREACHABLE"`
	Synchronous bool   `json:"synchronous" doc:"Commits wait for this standby, and it may take over."`
	LagBytes    *int64 `json:"lag_bytes" doc:"How much of the writer's log is not on its disk. Null unless it is the writer or follows it."`
	LagMS       *int64 `json:"lag_ms" doc:"How long the latest commits took to reach its disk."`
}

// Astray names the centres that neither write nor follow the writer.
func (h Health) Astray() (names []Name) {
	for _, center := range h.Centers {
		if center.LagBytes == nil {
			names = append(names, center.Name)
		}
	}
	return names
}
