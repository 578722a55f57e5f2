package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tallyline/tallyline/sandbox/client"
)

// roles are the centres of a whole cluster.
type roles struct{ writer, synchronous, other *center }

// roles asks Patroni, not the product. It fails unless each centre has one.
func (d *drill) roles(ctx context.Context) (r roles, err error) {
	for _, c := range d.centers {
		is := func(role string) bool {
			return c.at(patroniPort).Call(ctx, client.Request{Path: "/" + role}, nil) == nil
		}
		switch {
		case is("primary"):
			r.writer = c
		case is("synchronous"):
			r.synchronous = c
		case is("asynchronous"):
			r.other = c
		}
	}
	if r.writer == nil || r.synchronous == nil || r.other == nil {
		return r, errors.New("a centre has no role in Patroni")
	}
	return r, nil
}

// health is the answer of GET /v1/health/centers.
type health struct {
	Center, Quorum string
	Centers        []struct {
		Name, Role  string
		Synchronous bool
		LagBytes    *int64 `json:"lag_bytes"`
	}
}

func (c *center) health(ctx context.Context) (h health, err error) {
	err = c.at(servePort).Call(ctx, client.Request{Path: "/v1/health/centers"}, &h)
	return h, err
}

// awaitWhole waits until every serve is ready, and reports the roles that Patroni does.
func (d *drill) awaitWhole(ctx context.Context) error {
	return await(ctx, "three whole centres", func(ctx context.Context) error {
		r, err := d.roles(ctx)
		if err != nil {
			return err
		}
		for _, c := range d.centers {
			var ready struct{ Temporal bool }
			h, err := c.health(ctx)
			if err := errors.Join(err, c.at(servePort).Call(ctx, client.Request{Path: "/readyz"}, &ready)); err != nil {
				return err
			}
			right := ready.Temporal && h.Center == c.name && h.Quorum == "HELD" && len(h.Centers) == len(d.centers)
			for _, seen := range h.Centers {
				right = right && seen.LagBytes != nil && (seen.Role == "WRITER") == (seen.Name == r.writer.name) && seen.Synchronous == (seen.Name == r.synchronous.name)
			}
			if !right {
				return fmt.Errorf("%s writes and %s is synchronous, but %s reports %+v and %+v", r.writer.name, r.synchronous.name, c.name, h, ready)
			}
		}
		return nil
	})
}

// rejoin starts all of a centre's programs at once, as its hosts would when the power is back.
func (d *drill) rejoin(centers ...*center) (err error) {
	for _, c := range centers {
		err = errors.Join(err, d.startDatabase(c), d.startTemporal(c), d.startServe(c))
	}
	return err
}

func (d *drill) serving() []*center {
	return slices.DeleteFunc(slices.Clone(d.centers), func(c *center) bool { return !c.serving.Load() })
}

// anyCenter picks one that has not been taken away, as a load balancer with health checks would.
func (d *drill) anyCenter() *center {
	if serving := d.serving(); len(serving) > 0 {
		return serving[rand.IntN(len(serving))]
	}
	return d.centers[0]
}
