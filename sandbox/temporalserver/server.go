// Package temporalserver runs the Temporal server and its UI on the sandbox's PostgreSQL.
// It takes minutes to compile, so only tallyline-sandbox may import it.
package temporalserver

import (
	"context"
	"fmt"
	"net"
	"strconv"

	uiserver "github.com/temporalio/ui-server/v2/server"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	uioptions "github.com/temporalio/ui-server/v2/server/server_options"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/postgresql"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"

	"github.com/tallyline/tallyline/sandbox/postgres"
)

const (
	clusterName   = "active"
	historyShards = 4
)

// Options place the server. It uses four ports from Port on; the first is its frontend.
type Options struct {
	Port      int    `required:"" name:"frontend-port"`
	UIPort    int    `required:""`
	Namespace string `required:""`
	// With a database in each of several centres, the server joins those of the other centres, and uses four more ports for that.
	DatabasePorts    []int  `required:"" name:"database-port"`
	DatabaseUser     string `default:"tallyline"`
	DatabasePassword string `required:"" env:"PGPASSWORD"`
}

func (o Options) login() postgres.Login {
	return postgres.Login{User: o.DatabaseUser, Password: o.DatabasePassword, Ports: o.DatabasePorts}
}

var services = []primitives.ServiceName{
	primitives.FrontendService, primitives.HistoryService, primitives.MatchingService, primitives.WorkerService,
}

// Run serves until ctx ends. It does not wait for Temporal's slow shutdown: all state is in PostgreSQL.
func (o Options) Run(ctx context.Context) error {
	if err := ensureSchemas(ctx, o.login()); err != nil {
		return fmt.Errorf("set up Temporal's schema: %w", err)
	}
	settings := o.config()
	hosts := map[primitives.ServiceName]static.Hosts{}
	for i, service := range services {
		hosts[service] = static.SingleLocalHost(address(o.Port + i))
		settings.Services[string(service)] = config.Service{RPC: config.RPC{GRPCPort: o.Port + i, MembershipPort: o.Port + len(services) + i, BindOnIP: "127.0.0.1"}}
	}
	options := []temporal.ServerOption{
		temporal.WithConfig(settings),
		temporal.ForServices(temporal.DefaultServices),
		temporal.WithLogger(log.NewZapLogger(log.BuildZapLogger(log.Config{Level: "error"}))),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithDynamicConfigClient(dynamicconfig.StaticClient{
			// The list lags by up to half a second. A workflow that has closed by then is written to it once, not twice.
			dynamicconfig.VisibilityProcessorMaxPollRPS.Key(): 2,
			// By default it keeps 128,000 workflows, which under load takes gigabytes and slows everything down.
			dynamicconfig.HistoryCacheHostLevelMaxSize.Key():        8192,
			dynamicconfig.EnableServerVersionCheck.Key():            false,
			dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
			dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,
		}),
	}
	if len(o.DatabasePorts) == 1 {
		// Static membership spares a restart the wait for the previous process to time out of the ring.
		options = append(options, temporal.WithStaticHosts(hosts))
	}
	server, err := temporal.NewServer(options...)
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	uiFailed := make(chan error, 1)
	go func() { uiFailed <- o.ui().Start() }()
	select {
	case <-ctx.Done():
		return nil
	case err := <-uiFailed:
		return err
	}
}

func (o Options) config() *config.Config {
	store := func(database string, connections int) config.DataStore {
		return config.DataStore{SQL: &config.SQL{
			PluginName: postgresql.PluginNamePGX, DatabaseName: database,
			ConnectAddr: o.login().Hosts(), ConnectProtocol: "tcp", User: o.DatabaseUser, Password: o.DatabasePassword,
			ConnectAttributes: map[string]string{"target_session_attrs": "read-write", "connect_timeout": "2"},
			MaxConns:          connections, MaxIdleConns: connections,
		}}
	}
	return &config.Config{
		Global: config.Global{Membership: config.Membership{BroadcastAddress: "127.0.0.1"}},
		Persistence: config.Persistence{
			DefaultStore: mainDatabase, VisibilityStore: visibilityDatabase, NumHistoryShards: historyShards,
			DataStores: map[string]config.DataStore{mainDatabase: store(mainDatabase, 20), visibilityDatabase: store(visibilityDatabase, 4)},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10, MasterClusterName: clusterName, CurrentClusterName: clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: address(o.Port)},
			},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		PublicClient:        config.PublicClient{HostPort: address(o.Port)},
		Services:            map[string]config.Service{},
	}
}

func (o Options) ui() *uiserver.Server {
	return uiserver.NewServer(uioptions.WithConfigProvider(&uiconfig.Config{
		Host: "127.0.0.1", Port: o.UIPort, TemporalGRPCAddress: address(o.Port), DefaultNamespace: o.Namespace,
		EnableUI: true, DisableNewsFetch: true, HideLogs: true,
		CORS: uiconfig.CORS{CookieInsecure: true}, // It is served over plain HTTP on loopback.
	}))
}

func address(port int) string {
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
}
