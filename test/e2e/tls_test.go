package e2e

import (
	"crypto/tls"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
)

// visit makes a request on a new connection. Its status is 0 if the handshake failed.
func visit(t *testing.T, serve extraServe, path string, trusted issued, shown *issued) (status int, serial string) {
	t.Helper()
	config := &tls.Config{RootCAs: trusted.pool()}
	if shown != nil {
		// Go's client would keep back a certificate from an authority that the server has not named.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &shown.Certificate, nil }
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.Replace(serve.url, "http:", "https:", 1)+path, nil)
	check.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+box.Merchants[0].APIKey)
	response, err := (&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	return response.StatusCode, response.TLS.PeerCertificates[0].SerialNumber.String()
}

func expectVisit(t *testing.T, serve extraServe, path string, trusted issued, shown *issued, want int) {
	t.Helper()
	status, _ := visit(t, serve, path, trusted, shown)
	check.Equal(t, "status of "+path, status, want)
}

func awaitVisit(t *testing.T, serve extraServe, trusted issued, shown *issued, presented issued) {
	t.Helper()
	check.Eventually(t, patience, "an answer under the expected certificate", func() bool {
		status, serial := visit(t, serve, "/healthz", trusted, shown)
		return status == http.StatusOK && serial == presented.Leaf.SerialNumber.String()
	})
}

func TestHTTPSWithACertificateThatIsRenewed(t *testing.T) {
	t.Parallel()
	authority := newAuthority(t)
	first, second := authority.issue(t, "127.0.0.1"), authority.issue(t, "127.0.0.1")
	serve := runServe(t, box, "--role", "api", "--tls-cert", first.certFile, "--tls-key", first.keyFile)
	awaitVisit(t, serve, authority, nil, first)
	expectVisit(t, serve, "/v1/balance", authority, nil, http.StatusOK)
	check.Equal(t, "plain HTTP", send(t, client.Client{BaseURL: serve.url}, client.Request{Path: "/healthz"}).Status, http.StatusBadRequest)

	// Until the new key has arrived too, the old pair stays in use.
	check.NoError(t, os.Rename(second.certFile, first.certFile))
	check.Eventually(t, patience, "the warning", func() bool {
		_, serial := visit(t, serve, "/healthz", authority, nil)
		check.Equal(t, "certificate", serial, first.Leaf.SerialNumber.String())
		log, _ := os.ReadFile(filepath.Join(box.Dir, "serve-"+strings.TrimPrefix(serve.url, "http://")+".log"))
		return strings.Contains(string(log), "the previous one stays in use")
	})
	check.NoError(t, os.Rename(second.keyFile, first.keyFile))
	awaitVisit(t, serve, authority, nil, second)
}

func TestClientCertificates(t *testing.T) {
	t.Parallel()
	authority, members, successors := newAuthority(t), newAuthority(t), newAuthority(t)
	server, member, successor := authority.issue(t, "127.0.0.1"), members.issue(t, "member.test"), successors.issue(t, "member.test")
	flags := []string{"--role", "api", "--tls-cert", server.certFile, "--tls-key", server.keyFile, "--tls-client-ca", members.certFile}
	everywhere, somewhere := runServe(t, box, flags...), runServe(t, box, append(flags, "--tls-client-paths", "/v1/balance,/console")...)

	awaitVisit(t, everywhere, authority, &member, server)
	expectVisit(t, everywhere, "/healthz", authority, nil, 0)
	expectVisit(t, everywhere, "/healthz", authority, &successor, 0)

	awaitVisit(t, somewhere, authority, nil, server)
	expectVisit(t, somewhere, "/v1/payment-intents", authority, nil, http.StatusOK)
	expectVisit(t, somewhere, "/v1/balance", authority, &member, http.StatusOK)
	expectVisit(t, somewhere, "/v1/balance", authority, &successor, 0)
	for path, want := range map[string]int{
		"/v1/balance": http.StatusForbidden, "/v1/%62alance": http.StatusForbidden, "/console": http.StatusForbidden,
		"//v1/balance": http.StatusNotFound, "/v1/./balance": http.StatusNotFound,
	} {
		expectVisit(t, somewhere, path, authority, nil, want)
	}

	renew(t, members, successors)
	awaitVisit(t, everywhere, authority, &successor, server)
	expectVisit(t, everywhere, "/healthz", authority, &member, 0)

	// The sandbox's own serve has this address, so one that got past the check would end too.
	output, _ := box.Tallyline(t.Context(), append([]string{"serve", "--tls-client-paths", "/v1/rgts/"}, flags...)...).CombinedOutput()
	expectText(t, string(output), `"/v1/rgts/", but no route begins with that`)
}
