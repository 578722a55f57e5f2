package main

import (
	"errors"
	"log/slog"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/tallyline/tallyline/internal/approval"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/retention"
)

// serveCommand is the settings of `serve`. docs/configuration.md has a row for each.
type serveCommand struct {
	storeFlags

	PublicURL              string `group:"Network" required:"" placeholder:"URL" help:"Where payers and banks reach this server, such as https://pay.example."`
	listenerFlags          `group:"Network"`
	TrustedProxies         []string       `group:"Network" placeholder:"CIDR" help:"Proxies whose X-Forwarded-For is believed."`
	WebhookAllowedNetworks []netip.Prefix `group:"Network" placeholder:"CIDR" help:"Private networks that webhooks may go to, over HTTP too."`

	temporalFlags `group:"Temporal"`
	TemporalUIURL string `group:"Temporal" name:"temporal-ui-url" placeholder:"URL" help:"Where operators reach the Temporal UI, for links from the console."`

	MovementDeadline      time.Duration `group:"Movements" default:"30m" help:"How long a movement may wait for its payer or its bank before it is given up."`
	AuthorizationLifetime time.Duration `group:"Movements" default:"144h" help:"How long an authorized payment may wait for its capture."`
	ReviewAfter           time.Duration `group:"Movements" default:"1h" help:"How long a movement may be UNKNOWN before it becomes a review item."`
	MaxBacklog            int           `group:"Movements" default:"50000" help:"How many movements at one bank, or transactions of one participant, may be overdue before new ones are refused."`
	schemaFlags           `group:"Movements"`

	TokenLifetime      time.Duration       `group:"Callers and payers" default:"1h" help:"How long a login's access token lasts."`
	CallerRate         int                 `group:"Callers and payers" default:"100" help:"Requests per second for a caller that has no limit of its own."`
	AddressRate        int                 `group:"Callers and payers" default:"10" help:"Logins and bank callbacks per second from one address."`
	LinkRedirectURIs   []string            `group:"Callers and payers" name:"link-redirect-uris" placeholder:"URI" help:"Where a link session may send the payer afterwards. App schemes work too."`
	ConsentWarning     time.Duration       `group:"Callers and payers" default:"168h" help:"How long before a consent expires its platform is told."`
	AuthenticatorDelay time.Duration       `group:"Callers and payers" default:"24h" help:"How long after it is enrolled a payer's first authenticator counts as a step-up."`
	StepUpAmount       approval.Thresholds `group:"Callers and payers" default:"KRW=1000000,*=100000" mapsep:"," help:"Debits from this many minor units up need a step-up. * is any other currency; 0 is never."`
	StepUpDailyTotal   approval.Thresholds `group:"Callers and payers" default:"KRW=3000000,*=300000" mapsep:"," help:"The same for a payer's total in a UTC day."`
	StepUpNewPayee     approval.Thresholds `group:"Callers and payers" default:"KRW=300000,*=30000" mapsep:"," help:"The same for a payee who has been paid less than that so far."`

	retention.Periods `group:"Retention"`

	Role            string     `group:"Process" default:"all" enum:"all,api,worker" help:"What this process does: all, api or worker. Together they are fastest."`
	LogLevel        slog.Level `group:"Process" default:"info" help:"debug, info, warn or error."`
	monitoringFlags `group:"Process"`
	centerFlags     `group:"Process"`
	ProfileListen   string `group:"Process" placeholder:"ADDRESS" help:"Serve Go's profiler here, without authentication. Off by default."`
}

// Validate is called by kong.
func (c *serveCommand) Validate() error {
	c.PublicURL = strings.TrimSuffix(c.PublicURL, "/")
	if parsed, err := url.Parse(c.PublicURL); err != nil || !provider.Confidential(c.PublicURL) || parsed.RequestURI() != "/" {
		return errors.New("--public-url must be an https URL, or an http URL on a loopback address, without a path")
	}
	if c.CallerRate < 1 || c.AddressRate < 1 || c.TokenLifetime <= 0 || c.MovementDeadline <= 0 || c.AuthorizationLifetime <= 0 {
		return errors.New("rates, lifetimes and --movement-deadline must be above zero")
	}
	if c.MaxBacklog < 1 {
		return errors.New("--max-backlog must be above zero")
	}
	return errors.Join(c.validateListener(), c.Check(), c.policy().Validate())
}
