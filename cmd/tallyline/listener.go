package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"

	"github.com/tallyline/tallyline/internal/certificate"
)

type listenerFlags struct {
	Listen         string   `default:"127.0.0.1:8400" help:"Address of the HTTP API."`
	TLSCert        string   `placeholder:"FILE" help:"Serve HTTPS with this certificate chain. A renewed file needs no restart."`
	TLSKey         string   `placeholder:"FILE" help:"Its private key."`
	TLSClientCA    string   `placeholder:"FILE" help:"Require a client certificate that one of these authorities has signed."`
	TLSClientPaths []string `placeholder:"PREFIX" help:"Require it only under these paths, such as /v1/rtgs/ or /console."`
}

func (f listenerFlags) validateListener() error {
	switch {
	case (f.TLSCert == "") != (f.TLSKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case f.TLSClientCA != "" && f.TLSCert == "":
		return errors.New("--tls-client-ca needs --tls-cert and --tls-key")
	case len(f.TLSClientPaths) > 0 && f.TLSClientCA == "":
		return errors.New("--tls-client-paths needs --tls-client-ca")
	}
	return nil
}

func (f listenerFlags) listen(ctx context.Context, log *slog.Logger) (net.Listener, error) {
	security, err := f.listenerSecurity(log)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", f.Listen)
	if err != nil || security == nil {
		return listener, err
	}
	return tls.NewListener(listener, security), nil
}

// listenerSecurity returns nil for plain HTTP.
func (f listenerFlags) listenerSecurity(log *slog.Logger) (*tls.Config, error) {
	if f.TLSCert == "" {
		return nil, nil
	}
	pair, err := certificate.KeyPair(f.TLSCert, f.TLSKey, log)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	config := &tls.Config{
		MinVersion: tls.VersionTLS12,
		// The limits on slow clients assume one request at a time on a connection.
		NextProtos:     []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return pair.Current(), nil },
	}
	if f.TLSClientCA == "" {
		return config, nil
	}
	authorities, err := certificate.Authorities(f.TLSClientCA, log)
	if err != nil {
		return nil, fmt.Errorf("--tls-client-ca: %w", err)
	}
	config.ClientAuth = tls.RequireAndVerifyClientCert
	if len(f.TLSClientPaths) > 0 {
		config.ClientAuth = tls.VerifyClientCertIfGiven // The router turns away those without one.
	}
	config.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		current := config.Clone()
		current.ClientCAs = authorities.Current()
		return current, nil
	}
	return config, nil
}
