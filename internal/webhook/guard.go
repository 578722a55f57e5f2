package webhook

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
	"time"

	"github.com/tallyline/tallyline/internal/refusal"
)

// notPublic are the ranges that IANA sets aside, beyond those that netip knows, and the ones that
// embed an IPv4 address.
var notPublic = prefixes(
	"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15",
	"198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4",
	"2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20",
)

var globalIPv6 = netip.MustParsePrefix("2000::/3")

func prefixes(texts ...string) []netip.Prefix {
	parsed := make([]netip.Prefix, len(texts))
	for i, text := range texts {
		parsed[i] = netip.MustParsePrefix(text)
	}
	return parsed
}

// Guard keeps deliveries from reaching into our own network. By default it permits only HTTPS to
// public addresses.
type Guard struct {
	// Allowed are networks that an operator has opened, for HTTP as well.
	Allowed []netip.Prefix
}

// Permits reports whether a delivery may go to address.
func (g Guard) Permits(address netip.Addr, encrypted bool) bool {
	address = address.Unmap().WithZone("")
	contains := func(network netip.Prefix) bool { return network.Contains(address) }
	public := address.IsGlobalUnicast() && !address.IsPrivate() && !slices.ContainsFunc(notPublic, contains) &&
		(address.Is4() || globalIPv6.Contains(address))
	return (encrypted && public) || slices.ContainsFunc(g.Allowed, contains)
}

// CheckURL refuses a URL that could never be delivered to. A name is judged later, at each dial.
func (g Guard) CheckURL(rawURL string) error {
	parsed, err := url.Parse(rawURL)
	if err != nil || parsed.Hostname() == "" || (parsed.Scheme != "https" && parsed.Scheme != "http") {
		return refusal.Invalid("url", "must be an absolute https URL")
	}
	if parsed.User != nil {
		return refusal.Invalid("url", "must not contain a password; verify the signature instead")
	}
	encrypted := parsed.Scheme == "https"
	address, err := netip.ParseAddr(parsed.Hostname())
	if (err == nil && !g.Permits(address, encrypted)) || (!encrypted && len(g.Allowed) == 0) {
		return refusal.Invalid("url", "must be https and on a public address, unless an operator has allowed its network")
	}
	return nil
}

// client checks the address that it really connects to, so that DNS cannot change after the check.
func (g Guard) client() *http.Client {
	dialer := func(encrypted bool) *net.Dialer {
		return &net.Dialer{Timeout: deliveryTimeout, Control: func(_, address string, _ syscall.RawConn) error {
			target, err := netip.ParseAddrPort(address)
			if err != nil || !g.Permits(target.Addr(), encrypted) {
				return fmt.Errorf("deliveries to %s are not allowed", address)
			}
			return nil
		}}
	}
	return &http.Client{
		Timeout:       deliveryTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext:            dialer(false).DialContext,
			DialTLSContext:         (&tls.Dialer{NetDialer: dialer(true)}).DialContext,
			MaxIdleConns:           maxInFlight,
			MaxIdleConnsPerHost:    maxInFlightPerEndpoint,
			IdleConnTimeout:        30 * time.Second,
			DisableCompression:     true,
			MaxResponseHeaderBytes: maxResponseBytes,
		},
	}
}
