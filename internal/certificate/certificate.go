// Package certificate reads TLS certificates from PEM files, and notices when they are renewed.
package certificate

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// rereadAfter keeps a flood of handshakes from becoming a flood of reads.
const rereadAfter = time.Second

// Renewable is what some files hold at present.
type Renewable[Value any] struct {
	paths []string
	parse func(contents [][]byte) (Value, error)
	log   *slog.Logger

	mu       sync.Mutex
	readAt   time.Time
	contents [][]byte
	value    Value
	// failing keeps a broken renewal to one line of the log.
	failing bool
}

// KeyPair reads a certificate chain and its private key.
func KeyPair(certificateFile, keyFile string, log *slog.Logger) (*Renewable[*tls.Certificate], error) {
	return open([]string{certificateFile, keyFile}, log, func(contents [][]byte) (*tls.Certificate, error) {
		pair, err := tls.X509KeyPair(contents[0], contents[1])
		return &pair, err
	})
}

// Authorities reads the certificates of the authorities to trust.
func Authorities(file string, log *slog.Logger) (*Renewable[*x509.CertPool], error) {
	return open([]string{file}, log, func(contents [][]byte) (*x509.CertPool, error) {
		pool := x509.NewCertPool()
		if !pool.AppendCertsFromPEM(contents[0]) {
			return nil, errors.New("no certificate in PEM form")
		}
		return pool, nil
	})
}

func open[Value any](paths []string, log *slog.Logger, parse func([][]byte) (Value, error)) (*Renewable[Value], error) {
	r := &Renewable[Value]{paths: paths, parse: parse, log: log}
	_, err := r.read()
	return r, err
}

// Current returns the latest good value. A renewal that is half written, or broken, changes nothing.
func (r *Renewable[Value]) Current() Value {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.readAt) < rereadAfter {
		return r.value
	}
	changed, err := r.read()
	if changed {
		r.log.Info("read a renewed certificate", "file", r.paths[0])
	} else if err != nil && !r.failing {
		r.log.Warn("cannot read a renewed certificate, so the previous one stays in use", "error", err)
	}
	r.failing = err != nil
	return r.value
}

func (r *Renewable[Value]) read() (changed bool, err error) {
	r.readAt = time.Now()
	contents := make([][]byte, len(r.paths))
	for i, path := range r.paths {
		if contents[i], err = os.ReadFile(path); err != nil { //nolint:gosec // The operator named the file.
			return false, err
		}
	}
	if slices.EqualFunc(contents, r.contents, bytes.Equal) {
		return false, nil
	}
	value, err := r.parse(contents)
	if err != nil {
		return false, fmt.Errorf("%s: %w", strings.Join(r.paths, " and "), err)
	}
	r.contents, r.value = contents, value
	return true, nil
}
