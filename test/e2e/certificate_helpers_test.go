package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tallyline/tallyline/test/check"
)

// issued is a certificate and its key, in memory and in PEM files.
type issued struct {
	tls.Certificate
	certFile, keyFile string
}

func newAuthority(t *testing.T) issued {
	t.Helper()
	return sign(t, &x509.Certificate{Subject: pkix.Name{CommonName: rand.Text()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}, nil)
}

// issue signs a certificate for a host name or an IP address, which a server or a client may use.
func (authority issued) issue(t *testing.T, host string) issued {
	t.Helper()
	template := &x509.Certificate{Subject: pkix.Name{CommonName: host}, DNSNames: []string{host}}
	if address := net.ParseIP(host); address != nil {
		template.DNSNames, template.IPAddresses = nil, []net.IP{address}
	}
	return sign(t, template, &authority)
}

func (authority issued) pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(authority.Leaf)
	return pool
}

// sign makes a self-signed certificate if there is no authority.
func sign(t *testing.T, template *x509.Certificate, authority *issued) issued {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check.NoError(t, err)
	if authority == nil {
		authority = &issued{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	certificate, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey)
	check.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	check.NoError(t, err)

	dir := t.TempDir()
	made := issued{certFile: filepath.Join(dir, "cert.pem"), keyFile: filepath.Join(dir, "key.pem")}
	check.NoError(t, os.WriteFile(made.certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	check.NoError(t, os.WriteFile(made.keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	made.Certificate, err = tls.LoadX509KeyPair(made.certFile, made.keyFile)
	check.NoError(t, err)
	return made
}

// renew puts the fresh certificate and its key in the old one's files.
func renew(t *testing.T, old, fresh issued) {
	t.Helper()
	check.NoError(t, errors.Join(os.Rename(fresh.certFile, old.certFile), os.Rename(fresh.keyFile, old.keyFile)))
}
