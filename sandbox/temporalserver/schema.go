package temporalserver

import (
	"context"
	"fmt"
	"io/fs"

	"go.temporal.io/server/schema"
	versions "go.temporal.io/server/schema/postgresql/v12"

	deployed "github.com/tallyline/tallyline/deploy/temporal"
	"github.com/tallyline/tallyline/sandbox/postgres"
)

const (
	mainDatabase       = "temporal"
	visibilityDatabase = "temporal_visibility"
)

// recordVersion writes the row that the server checks when it starts.
const recordVersion = `;
	CREATE TABLE schema_version (
		version_partition integer, db_name text, creation_time timestamp, curr_version text, min_compatible_version text,
		PRIMARY KEY (version_partition, db_name));
	INSERT INTO schema_version VALUES (0, current_database(), now(), '%s', '%[1]s')`

func ensureSchemas(ctx context.Context, cluster postgres.Login) error {
	for _, database := range []struct{ name, folder, version, tuning string }{
		{mainDatabase, "temporal", versions.Version, ""},
		{visibilityDatabase, "visibility", versions.VisibilityVersion, deployed.VisibilityIndexes},
	} {
		if err := cluster.EnsureDatabase(ctx, database.name); err != nil {
			return err
		}
		if cluster.Exec(ctx, database.name, "SELECT FROM schema_version") == nil {
			continue
		}
		statements, err := fs.ReadFile(schema.Assets(), "postgresql/v12/"+database.folder+"/schema.sql")
		if err != nil {
			return err
		}
		// Statements sent together are one transaction, so the version row vouches for all of them.
		if err := cluster.Exec(ctx, database.name, string(statements)+database.tuning+fmt.Sprintf(recordVersion, database.version)); err != nil {
			return err
		}
	}
	return nil
}
