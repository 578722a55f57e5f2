package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"

	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"
	"google.golang.org/grpc"

	"github.com/tallyline/tallyline/internal/certificate"
	"github.com/tallyline/tallyline/internal/secret"
)

type temporalFlags struct {
	TemporalAddress    string      `default:"127.0.0.1:7233" help:"Temporal's frontend, as HOST:PORT."`
	TemporalNamespace  string      `default:"tallyline" help:"Our namespace. On Temporal Cloud, with its account: NAME.ACCOUNT."`
	TemporalTLS        bool        `name:"temporal-tls" help:"Connect over TLS. An API key, authority, certificate or server name turns it on too."`
	TemporalAPIKey     secret.Text `placeholder:"KEY" help:"Sent as a bearer token with every call."`
	TemporalCA         string      `placeholder:"FILE" help:"The authorities that sign Temporal's certificate, in place of the system's."`
	TemporalCert       string      `placeholder:"FILE" help:"Our client certificate."`
	TemporalKey        string      `placeholder:"FILE" help:"Its private key."`
	TemporalServerName string      `placeholder:"NAME" help:"The name in Temporal's certificate, if that is not the address's host."`
}

// temporalClient connects on first use, so that we start and take requests while Temporal is down.
func (f temporalFlags) temporalClient(log *slog.Logger, dialing ...grpc.DialOption) (client.Client, error) {
	// gRPC would take a URL for a host that is down.
	if _, _, err := net.SplitHostPort(f.TemporalAddress); err != nil || strings.Contains(f.TemporalAddress, "/") {
		return nil, errors.New("--temporal-address must be HOST:PORT, such as temporal.internal:7233")
	}
	security, err := f.temporalSecurity(log)
	if err != nil {
		return nil, err
	}
	options := client.Options{
		HostPort: f.TemporalAddress, Namespace: f.TemporalNamespace, Logger: temporallog.NewStructuredLogger(log),
		// Our messages are a few ids. Compressing them costs both ends more than it saves.
		ConnectionOptions: client.ConnectionOptions{TLS: security, GrpcCompression: &client.GrpcCompressionNone{}, DialOptions: dialing},
	}
	if f.TemporalAPIKey != "" {
		// A key that was read from a file often ends in a newline, which no header may have.
		options.Credentials = client.NewAPIKeyStaticCredentials(strings.TrimSpace(string(f.TemporalAPIKey)))
	}
	return client.NewLazyClient(options)
}

// temporalSecurity returns nil for a plain connection, over which no API key ever goes.
func (f temporalFlags) temporalSecurity(log *slog.Logger) (*tls.Config, error) {
	if (f.TemporalCert == "") != (f.TemporalKey == "") {
		return nil, errors.New("--temporal-cert and --temporal-key go together")
	}
	if !f.TemporalTLS && f.TemporalAPIKey == "" && f.TemporalCA == "" && f.TemporalCert == "" && f.TemporalServerName == "" {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: f.TemporalServerName}
	if f.TemporalCA != "" {
		authorities, err := certificate.Authorities(f.TemporalCA, log)
		if err != nil {
			return nil, fmt.Errorf("--temporal-ca: %w", err)
		}
		config.RootCAs = authorities.Current()
	}
	if f.TemporalCert != "" {
		pair, err := certificate.KeyPair(f.TemporalCert, f.TemporalKey, log)
		if err != nil {
			return nil, fmt.Errorf("--temporal-cert and --temporal-key: %w", err)
		}
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return pair.Current(), nil }
	}
	return config, nil
}
