package sandbox

import (
	"context"

	"github.com/tallyline/tallyline/sandbox/manifest"
	"github.com/tallyline/tallyline/sandbox/postgres"
)

// Around runs only the simulated banks and the demo data, for a caller who has a database and runs the rest. start must
// make the product answer at the manifest's API URL. Call stop even after an error.
func (o Options) Around(ctx context.Context, database postgres.Login, start func(manifest.Manifest) error) (_ manifest.Manifest, stop func(), err error) {
	s := &sandbox{Options: o, cluster: &postgres.Cluster{Login: database}}
	for _, step := range []func(context.Context) error{
		s.prepare,
		func(context.Context) error {
			s.manifest = manifest.Manifest{APIURL: s.url(apiPort), BankURL: s.url(controlPort), DatabaseURL: database.URL(databaseName), ServeEnv: s.serveEnv()}
			return s.run(nil, "migrate")
		},
		s.startBanks,
		func(context.Context) error { return s.registerBanks() },
		func(context.Context) error { return start(s.manifest) },
		s.seed,
	} {
		if err = step(ctx); err != nil {
			break
		}
	}
	return s.manifest, s.cleanUp, err
}
