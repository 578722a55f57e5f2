package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/reconcile"
	"github.com/tallyline/tallyline/migrations"
	"github.com/tallyline/tallyline/worker"
	"github.com/tallyline/tallyline/workflows/launch"
)

const (
	reachTimeout = 5 * time.Second
	// setUpTimeout covers the time that Temporal's caches take to learn of a namespace and its attributes.
	setUpTimeout = 90 * time.Second
	retryPause   = 200 * time.Millisecond
)

type migrateCommand struct {
	databaseFlags
	temporalFlags      `group:"Temporal"`
	TemporalWait       time.Duration `group:"Temporal" placeholder:"DURATION" help:"Wait this long for Temporal to answer, and fail if it does not."`
	CreateNamespace    bool          `group:"Temporal" help:"Create the namespace if it is missing. Not for Temporal Cloud."`
	NamespaceRetention time.Duration `group:"Temporal" default:"168h" help:"How long a namespace made that way keeps closed workflows."`
}

// Help is called by kong.
func (*migrateCommand) Help() string {
	return "It applies the missing migrations, and then gives the namespace its search attributes and each institution its schedule. " +
		"If Temporal is out of reach, it leaves that to `serve`. Any number may run at once."
}

func (c *migrateCommand) Run(ctx context.Context) error {
	temporal, err := c.temporalClient(slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer temporal.Close()
	db, err := database.Open(ctx, c.DatabaseURL)
	if err != nil {
		return err
	}
	defer db.Close()
	applied, err := migrations.Apply(ctx, db)
	if err != nil {
		return err
	}
	// A schema that a newer build has made has nothing pending either.
	if err := migrations.Check(ctx, db); err != nil {
		return err
	}
	fmt.Printf("The schema is up to date (%d migrations applied).\n", applied)
	return c.migrateTemporal(ctx, db, launch.Namespace{Client: temporal, Name: c.TemporalNamespace})
}

func (c *migrateCommand) migrateTemporal(ctx context.Context, db *pgxpool.Pool, namespace launch.Namespace) error {
	switch err := persist(ctx, c.TemporalWait, reachTimeout, namespace.Reach); {
	case errors.Is(err, launch.ErrRefused) || ctx.Err() != nil:
		return err
	case err != nil && c.TemporalWait > 0:
		return fmt.Errorf("no answer from Temporal at %s within %s: %w", c.TemporalAddress, c.TemporalWait, err)
	case err != nil:
		// An outage of Temporal must not hold up a release, since `serve` takes requests without it.
		fmt.Fprintf(os.Stderr, "Temporal at %s is out of reach, so its namespace is left for `tallyline serve` to set up: %v\n", c.TemporalAddress, err)
		return nil
	}
	institutions, err := (&reconcile.Service{DB: db}).AllSettings(ctx)
	if err != nil {
		return err
	}
	err = persist(ctx, setUpTimeout, setUpTimeout, func(ctx context.Context) error { return c.setUp(ctx, namespace, institutions) })
	if err == nil {
		fmt.Printf("Temporal's namespace %s has its search attributes and %d schedules.\n", namespace.Name, len(institutions))
	}
	return err
}

func (c *migrateCommand) setUp(ctx context.Context, namespace launch.Namespace, institutions map[id.Institution]reconcile.ReconciliationSettings) error {
	if c.CreateNamespace {
		if err := namespace.Create(ctx, c.NamespaceRetention); err != nil {
			return err
		}
	}
	if err := namespace.EnsureSearchAttributes(ctx); err != nil {
		return err
	}
	for institution, settings := range institutions {
		if _, err := worker.CreateSchedule(ctx, namespace.Client, institution, settings.Calendar); err != nil {
			return fmt.Errorf("create the schedule of %s: %w", institution, namespace.Explain(err))
		}
	}
	return nil
}

// persist tries at least once, and again until Temporal agrees, refuses, or has had its time.
func persist(ctx context.Context, patience, eachTry time.Duration, try func(context.Context) error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(retryPause) {
		bounded, cancel := context.WithTimeout(ctx, eachTry)
		err := try(bounded)
		cancel()
		if err == nil || errors.Is(err, launch.ErrRefused) || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}
