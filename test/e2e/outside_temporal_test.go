package e2e

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/proxy"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/workflows"
)

// guardTemporal puts a proxy before the sandbox's Temporal, and returns its address. It wants TLS, a client
// certificate and an API key. Like Temporal Cloud, it refuses the operator service and gRPC's health check.
func guardTemporal(t *testing.T, authority issued, serverName, apiKey string) string {
	t.Helper()
	upstream, err := grpc.NewClient(box.TemporalAddress, grpc.WithTransportCredentials(insecure.NewCredentials()))
	check.NoError(t, err)
	forward, err := proxy.NewWorkflowServiceProxyServer(proxy.WorkflowServiceProxyOptions{Client: workflowservice.NewWorkflowServiceClient(upstream)})
	check.NoError(t, err)
	server := grpc.NewServer(
		grpc.Creds(credentials.NewTLS(&tls.Config{
			Certificates: []tls.Certificate{authority.issue(t, serverName).Certificate}, ClientCAs: authority.pool(), ClientAuth: tls.RequireAndVerifyClientCert,
		})),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
			if !slices.Contains(metadata.ValueFromIncomingContext(ctx, "authorization"), "Bearer "+apiKey) {
				return nil, status.Error(codes.Unauthenticated, "bad key")
			}
			return next(ctx, request)
		}),
		grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error { return status.Error(codes.PermissionDenied, "not offered") }),
	)
	workflowservice.RegisterWorkflowServiceServer(server, forward)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check.NoError(t, err)
	go server.Serve(listener) //nolint:errcheck // It ends only by Stop.
	t.Cleanup(func() {
		server.Stop()
		check.NoError(t, upstream.Close())
	})
	return listener.Addr().String()
}

func registerNamespace(t *testing.T, name string) {
	t.Helper()
	_, err := temporal.WorkflowService().RegisterNamespace(t.Context(),
		&workflowservice.RegisterNamespaceRequest{Namespace: name, WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour)})
	check.NoError(t, err)
}

func TestATemporalBehindTLSAndAnAPIKey(t *testing.T) {
	t.Parallel()
	own, authority, apiKey := newInstallation(t), newAuthority(t), rand.Text()
	remember(apiKey)
	ours := authority.issue(t, "tallyline.test")
	own.env["TALLYLINE_TEMPORAL_ADDRESS"] = guardTemporal(t, authority, "temporal.test", apiKey)
	own.env["TALLYLINE_TEMPORAL_SERVER_NAME"], own.env["TALLYLINE_TEMPORAL_CA"] = "temporal.test", authority.certFile
	own.env["TALLYLINE_TEMPORAL_CERT"], own.env["TALLYLINE_TEMPORAL_KEY"] = ours.certFile, ours.keyFile
	own.env["TALLYLINE_TEMPORAL_API_KEY"] = apiKey + "\n"
	registerNamespace(t, own.name)

	for want, flags := range map[string][]string{
		"gives no access to namespace":      {"--temporal-api-key=wrong-" + apiKey},
		"signed by unknown authority":       {"--temporal-ca=" + newAuthority(t).certFile},
		"not other.test":                    {"--temporal-server-name=other.test"},
		"no answer from Temporal":           {"--temporal-cert=", "--temporal-key="},
		"go together":                       {"--temporal-key="},
		"private key does not match public": {"--temporal-key=" + authority.keyFile},
		"no certificate in PEM form":        {"--temporal-ca=" + ours.keyFile},
	} {
		output := own.fails(t, append([]string{"migrate", "--temporal-wait=1ms"}, flags...)...)
		expectText(t, output, want)
		check.Equal(t, "the key is printed", strings.Contains(output, apiKey), false)
	}

	// Do as the message says, past the proxy, as tcld would.
	_, advice, _ := strings.Cut(own.fails(t, "migrate"), "tcld namespace search-attributes add --namespace "+own.name+" --search-attribute ")
	advice, _, _ = strings.Cut(advice, "\n")
	attributes := map[string]enums.IndexedValueType{}
	for attribute := range strings.SplitSeq(advice, " --search-attribute ") {
		name, kind, _ := strings.Cut(attribute, "=")
		check.Equal(t, "type of "+name, kind, "Keyword")
		attributes[name] = enums.INDEXED_VALUE_TYPE_KEYWORD
	}
	_, err := temporal.OperatorService().AddSearchAttributes(t.Context(), &operatorservice.AddSearchAttributesRequest{Namespace: own.name, SearchAttributes: attributes})
	check.NoError(t, err)

	own.start(t, banksStarted, "tallyline-sandbox", "banks", "--data", t.TempDir(), "--port", strconv.Itoa(own.port))
	check.Eventually(t, patience, "migrate to find the attributes", func() bool {
		_, err := own.try(t, "migrate")
		return err == nil
	})
	// No worker has run yet, so these are migrate's.
	for _, profile := range bank.Profiles {
		check.Eventually(t, patience, "the schedule of "+profile.ID, func() bool {
			_, err := temporal.WorkflowService().DescribeSchedule(t.Context(),
				&workflowservice.DescribeScheduleRequest{Namespace: own.name, ScheduleId: workflows.ScheduleID(id.Institution(profile.ID))})
			return err == nil
		})
	}

	// It starts with a certificate that the proxy refuses, and connects once that is renewed.
	stale := newAuthority(t).issue(t, "tallyline.test")
	own.start(t, "Temporal is unavailable", "tallyline", "serve", "--temporal-cert", stale.certFile, "--temporal-key", stale.keyFile)
	renew(t, stale, authority.issue(t, "tallyline.test"))
	own.expectAPayment(t)
}
