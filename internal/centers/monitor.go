package centers

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/database"
)

const (
	// freshFor bounds what callers without a credential can cost the databases.
	freshFor     = time.Second
	probeTimeout = 1500 * time.Millisecond
	// onlyHost names the host of a URL that lists no other. It may be a proxy for any centre.
	onlyHost Name = "primary"
)

// Site is a centre's copy of the database.
type Site struct {
	Name Name
	database.Copy
}

// Sites names the hosts of a URL in order: by default DC1, DC2 and so on.
func Sites(url string, names []Name) ([]Site, error) {
	copies, err := database.Copies(url)
	if err != nil {
		return nil, err
	}
	if len(names) > 0 && len(names) != len(copies) {
		return nil, fmt.Errorf("there are %d names of centres for the %d hosts of the database URL", len(names), len(copies))
	}
	sites := make([]Site, len(copies))
	for i, host := range copies {
		name := Name(fmt.Sprint("DC", i+1))
		if len(names) > 0 {
			name = names[i]
		} else if len(copies) == 1 {
			name = onlyHost
		}
		if name == "" || slices.ContainsFunc(sites[:i], func(s Site) bool { return s.Name == name }) {
			return nil, fmt.Errorf("each centre needs a name of its own, which %q is not", name)
		}
		sites[i] = Site{name, host}
	}
	return sites, nil
}

// Monitor asks each site what it is, when someone wants to know.
type Monitor struct {
	// Own may be empty.
	Own    Name
	Sites  []Site
	Quorum *database.Quorum

	mu       sync.Mutex
	seen     []Center
	probedAt time.Time
}

// Health needs no writer.
func (m *Monitor) Health(ctx context.Context) Health {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.probedAt) > freshFor {
		m.seen = m.survey(context.WithoutCancel(ctx)) // Others get the same answer.
		m.probedAt = time.Now()
	}
	health := Health{Center: m.Own, Quorum: NotConfigured, Centers: m.seen, CheckedAt: m.probedAt.UTC()}
	if m.Quorum.Lost() {
		health.Quorum = Lost
	} else if m.Quorum.Required() {
		health.Quorum = Held
	}
	return health
}

func (m *Monitor) survey(ctx context.Context) []Center {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	all, followers := make([]Center, len(m.Sites)), make([][]Center, len(m.Sites))
	var probes sync.WaitGroup
	for i, site := range m.Sites {
		probes.Go(func() {
			all[i].Name = site.Name
			all[i].Role, followers[i] = probe(ctx, site)
		})
	}
	probes.Wait()

	// A writer that was replaced may not know it yet. The real one has the standbys.
	writer := -1
	for i, center := range all {
		if center.Role == Writer && (writer < 0 || len(followers[i]) > len(followers[writer])) {
			writer = i
		}
	}
	if writer < 0 {
		return all
	}
	all[writer].LagBytes, all[writer].LagMS = new(int64), new(int64)
	for _, follower := range followers[writer] {
		if i := slices.IndexFunc(all, func(c Center) bool { return c.Name == follower.Name }); i >= 0 && i != writer {
			all[i] = follower
		} else if len(m.Sites) == 1 {
			all = append(all, follower)
		}
	}
	return all
}

// probe returns a site's role, and the standbys that follow it if it writes.
func probe(ctx context.Context, site Site) (Role, []Center) {
	session, err := database.Connect(ctx, site.Config, nil)
	if err != nil {
		return Unreachable, nil
	}
	defer session.End(ctx)
	var standby bool
	if err := session.QueryRow(ctx, `SELECT pg_is_in_recovery()`).Scan(&standby); err != nil {
		return Unreachable, nil
	}
	if standby {
		return Standby, nil
	}
	// The lag in time is null while a standby has had all for a while.
	rows, _ := session.Query(ctx, `
		SELECT application_name, $1::text, sync_state IN ('sync', 'quorum'), greatest(pg_current_wal_flush_lsn() - flush_lsn, 0)::bigint,
		       coalesce(extract(epoch FROM flush_lag) * 1000, 0)::bigint
		FROM pg_stat_replication WHERE flush_lsn IS NOT NULL ORDER BY application_name`, Standby)
	followers, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Center])
	if err != nil {
		return Unreachable, nil
	}
	return Writer, followers
}
