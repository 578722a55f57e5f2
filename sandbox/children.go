package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	temporal "go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/sandbox/process"
)

const workflowRetention = 7 * 24 * time.Hour

func (s *sandbox) supervise(ctx context.Context, name string, command func() *exec.Cmd, ready func() error) error {
	child, err := process.Supervise(process.Spec{
		Name: name, Command: command, StopSignal: syscall.SIGTERM, LogFile: s.path(name + ".log"), PIDFile: s.path(name + ".pid"),
	})
	if err != nil {
		return err
	}
	s.onExit(child.Stop)
	return child.Await(ctx.Done(), startTimeout, ready)
}

// startTemporal runs this same program again, so that Temporal can be crashed by itself.
func (s *sandbox) startTemporal(ctx context.Context) error {
	command := func() *exec.Cmd {
		server := exec.Command(s.self, "temporal", "--namespace", namespace, //nolint:noctx // The supervisor ends it.
			"--frontend-port", strconv.Itoa(s.Port+temporalPort), "--ui-port", strconv.Itoa(s.Port+temporalUIPort),
			"--database-port", strconv.Itoa(s.cluster.Port))
		server.Env = append(os.Environ(), "PGPASSWORD="+s.cluster.Password)
		return server
	}
	return s.supervise(ctx, "temporal", command, func() error {
		// The UI starts last.
		if err := (client.Client{BaseURL: s.manifest.TemporalUIURL}).Call(ctx, client.Request{Path: "/healthz"}, nil); err != nil {
			return err
		}
		return s.ensureNamespace(ctx)
	})
}

func (s *sandbox) ensureNamespace(ctx context.Context) error {
	namespaces, err := temporal.NewNamespaceClient(temporal.Options{
		HostPort: s.manifest.TemporalAddress, Logger: temporallog.NewStructuredLogger(slog.New(slog.DiscardHandler)),
	})
	if err != nil {
		return err
	}
	defer namespaces.Close()
	err = namespaces.Register(ctx, &workflowservice.RegisterNamespaceRequest{
		Namespace: namespace, WorkflowExecutionRetentionPeriod: durationpb.New(workflowRetention),
	})
	if _, exists := errors.AsType[*serviceerror.NamespaceAlreadyExists](err); exists {
		return nil
	}
	return err
}

func (s *sandbox) serveEnv() map[string]string {
	return map[string]string{
		"TALLYLINE_DATABASE_URL":             s.cluster.URL(databaseName),
		"TALLYLINE_ENCRYPTION_KEYS":          s.state.derive("encryption"),
		"TALLYLINE_LISTEN":                   s.address(apiPort),
		"TALLYLINE_PUBLIC_URL":               s.url(apiPort),
		"TALLYLINE_LINK_REDIRECT_URIS":       client.AppRedirect + ",http://127.0.0.1/,http://127.0.0.1/callback",
		"TALLYLINE_TOKEN_LIFETIME":           "720h",
		"TALLYLINE_AUTHENTICATOR_DELAY":      "0",
		"TALLYLINE_ADDRESS_RATE":             "10000",
		"TALLYLINE_STEP_UP_DAILY_TOTAL":      "*=0",
		"TALLYLINE_STEP_UP_NEW_PAYEE":        "*=0",
		"TALLYLINE_TEMPORAL_ADDRESS":         s.address(temporalPort),
		"TALLYLINE_TEMPORAL_UI_URL":          s.url(temporalUIPort),
		"TALLYLINE_TEMPORAL_NAMESPACE":       namespace,
		"TALLYLINE_WEBHOOK_ALLOWED_NETWORKS": "127.0.0.0/8,::1/128",
	}
}

func (s *sandbox) tallyline(args ...string) *exec.Cmd {
	command := exec.Command(s.Tallyline, args...) //nolint:noctx // It is short, or the supervisor ends it.
	command.Env = s.manifest.Environ()
	return command
}

// run runs a tallyline command, and reads the JSON that it prints into result unless that is nil.
func (s *sandbox) run(result any, args ...string) error {
	var complaint strings.Builder
	command := s.tallyline(args...)
	command.Stderr = &complaint
	output, err := command.Output()
	if err != nil {
		return fmt.Errorf("tallyline %s: %w\n%s", strings.Join(args[:min(2, len(args))], " "), err, complaint.String())
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(output, result)
}

func (s *sandbox) startServe(ctx context.Context) error {
	if err := errors.Join(s.run(nil, "migrate"), s.registerBanks()); err != nil {
		return err
	}
	// A flag, because a second process that shares the environment could not have the port.
	command := func() *exec.Cmd { return s.tallyline("serve", "--metrics-listen", s.address(metricsPort)) }
	return s.supervise(ctx, "serve", command, func() error {
		var ready struct{ Temporal bool }
		if err := (client.Client{BaseURL: s.manifest.APIURL}).Call(ctx, client.Request{Method: http.MethodGet, Path: "/readyz"}, &ready); err != nil {
			return err
		}
		if !ready.Temporal {
			return errors.New("it has not reached Temporal")
		}
		return nil
	})
}

// registerBanks runs at every start, because the ports may have changed.
func (s *sandbox) registerBanks() error {
	for _, b := range s.banks {
		args := []string{
			"admin", "set-institution", b.ID, "--name", b.Name, "--base-url", b.URL(), "--client-secret", b.ClientSecret,
			"--request-ttl", cmp.Or(s.RequestTTL, b.RequestTTL).String(),
		}
		if b.KFTC {
			args = append(args, "--protocol", "KFTC_OPEN_BANKING", "--kftc-code", bank.KFTCCode, "--kftc-name", "Tallyline", "--kftc-account", bank.KFTCAccount,
				"--kftc-pass-phrase", b.ClientSecret, "--kftc-declines", "412=ACCOUNT_NOT_FOUND,415=ACCOUNT_CLOSED")
		} else {
			args = append(args, "--webhook-secret", b.WebhookSecret, "--enforces-expiry", "--authorizes")
		}
		if b.StatementFormat != "" {
			args = append(args, "--statement-format", b.StatementFormat)
		}
		if b.ConfirmsWithPayer {
			args = append(args, "--confirms-with-payer")
		}
		if b.Deduplicates {
			args = append(args, "--deduplicates-for", "24h")
		}
		if err := s.run(nil, args...); err != nil {
			return err
		}
	}
	return nil
}
