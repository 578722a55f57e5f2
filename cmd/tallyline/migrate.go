package main

import (
	"context"
	"fmt"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/migrations"
)

type migrateCommand struct {
	databaseFlags
}

func (c *migrateCommand) Run(ctx context.Context) error {
	db, err := database.Open(ctx, c.DatabaseURL)
	if err != nil {
		return err
	}
	defer db.Close()
	applied, err := migrations.Apply(ctx, db)
	if err != nil {
		return err
	}
	fmt.Printf("The schema is up to date (%d migrations applied).\n", applied)
	return nil
}
