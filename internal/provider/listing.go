package provider

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
)

// Availability is what a payer can expect of a bank now.
type Availability string

// A movement to a bank that is not available is accepted, and waits.
const (
	Available     Availability = "AVAILABLE"
	Delayed       Availability = "DELAYED"
	InMaintenance Availability = "MAINTENANCE"
)

// Listing is what anyone may know of an institution.
type Listing struct {
	ID     id.Institution `json:"id"`
	Name   string         `json:"name"`
	Status Availability   `json:"status" enum:"AVAILABLE,DELAYED,MAINTENANCE"`
	Capabilities
}

// Listings are in order of name.
type Listings []Listing

// Get returns an institution's listing, or the zero value.
func (l Listings) Get(institution id.Institution) Listing {
	if i := slices.IndexFunc(l, func(listing Listing) bool { return listing.ID == institution }); i >= 0 {
		return l[i]
	}
	return Listing{}
}

// List returns every institution.
func (r *Registry) List(ctx context.Context) (Listings, error) {
	rows, _ := r.db.Query(ctx, `
		SELECT id, name, capabilities, settings, delayed_until > now(), EXISTS (SELECT FROM restore_pauses WHERE scope = id AND lifted_at IS NULL)
		FROM institutions ORDER BY name`)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (Listing, error) {
		listing := Listing{Status: Available}
		var settings Settings
		var delayed, restoring bool
		err := row.Scan(&listing.ID, &listing.Name, &listing.Capabilities, &settings, &delayed, &restoring)
		if restoring || settings.closedAt()(time.Now()) {
			listing.Status = InMaintenance
		} else if delayed {
			listing.Status = Delayed
		}
		return listing, err
	})
}
