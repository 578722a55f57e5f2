package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tallyline/tallyline/api/services"
	"github.com/tallyline/tallyline/internal/centers"
	"github.com/tallyline/tallyline/internal/database"
)

type centerNamesFlag struct {
	CenterNames []centers.Name `placeholder:"NAME" help:"The centres of the hosts in --database-url, in its order. By default DC1, DC2 and so on."`
}

type centerFlags struct {
	Center string `placeholder:"NAME" help:"The centre that this process runs in, such as DC1. The database must then commit to a quorum."`
	centerNamesFlag
}

// joinCenters needs a pool that has connected, and so knows how its server commits.
func (f centerFlags) joinCenters(url string, all *services.Services) error {
	sites, err := centers.Sites(url, f.CenterNames)
	if err != nil {
		return err
	}
	own := centers.Name(f.Center)
	all.Quorum = database.QuorumOf(all.DB)
	all.Centers = &centers.Monitor{Own: own, Sites: sites, Quorum: all.Quorum}
	switch {
	case own == "":
	case !all.Quorum.Required():
		return errors.New("--center needs a writer that commits to a quorum, but this database is a standby, or its synchronous_standby_names is empty")
	case len(sites) > 1 && !slices.ContainsFunc(sites, func(s centers.Site) bool { return s.Name == own }):
		return fmt.Errorf("--center %s is none of the database URL's centres: name them with --center-names", own)
	}
	return nil
}
